/* What the options do to a request on its way. */
#include "sim.h"

#include <math.h>

/* Books time on a link that other processes may be booking too, and returns when it ends. */
static uint64_t link_book(_Atomic uint64_t *free_ns, double bits_per_ns, uint64_t start_ns,
			  uint64_t bytes)
{
	uint64_t seen, end_ns;

	if (!bits_per_ns)
		return start_ns;
	seen = *free_ns;
	do
		end_ns = MAX(seen, start_ns) + (uint64_t)ceil(8 * bytes / bits_per_ns);
	while (!atomic_compare_exchange_weak(free_ns, &seen, end_ns));
	return end_ns;
}

static uint64_t port_book(struct node *node, const struct shared_qp *qp, bool outward,
			  uint64_t start_ns, uint64_t bytes)
{
	struct shared_port *port = &node->ports[qp->device][qp->attr.port_num - 1];

	return link_book(outward ? &port->out_free_ns : &port->in_free_ns,
			 node->devices[qp->device].bits_per_ns, start_ns, bytes);
}

static double pace_bits_per_ns(const struct qp *qp, const struct request *request)
{
	if (qp->shared->attr.rate_limit)
		return qp->shared->attr.rate_limit / 1e6;
	return request->path.static_rate ? MAX(ibv_rate_to_mbps(request->path.static_rate), 0) / 1e3
					 : 0;
}

static uint64_t latency_ns(const struct device_settings *device, uint64_t ordinal)
{
	return device->latencies ? device->latency_ns[(ordinal - 1) % device->latencies] : 0;
}

void wire_book(struct qp *qp, struct request *request)
{
	const struct device_settings *own = qp->device->settings;
	uint64_t ordinal = ++qp->device->requests;
	struct node *node = request_node(qp, request);
	const struct shared_qp *target = node ? &node->qps[qpn_index(request->qpn)] : nullptr;
	bool has_target = target && target->state != IBV_QPS_RESET && target->attr.port_num;
	const struct device_settings *far = has_target ? &node->devices[target->device] : own;
	uint64_t delay_ns = MAX(latency_ns(own, ordinal), latency_ns(far, ordinal));
	double pace = pace_bits_per_ns(qp, request);
	bool outward = !opcode_fetches(request->opcode);
	uint64_t now, paced_ns, near_ns, far_ns;

	request->corrupt = ordinal == own->corrupt_request && own->corrupt_offset < request->length;
	request->ends_link = own->down_after_requests && ordinal > own->down_after_requests;
	if (ordinal == own->stall_request)
		delay_ns += own->stall_ns;
	if (!qp->shared->attr.port_num ||
	    (!delay_ns && !pace && !own->bits_per_ns && !far->bits_per_ns))
		return;
	now = now_ns();
	paced_ns = link_book(&qp->sq.paced_until_ns, pace, now, request->length);
	near_ns = port_book(sim.node, qp->shared, outward, now, request->length);
	far_ns = has_target ? port_book(node, target, !outward, now, request->length) : now;
	request->due_ns = MAX(paced_ns, MAX(near_ns, far_ns)) + delay_ns;
}

/* SplitMix64 of the seed and the message's number, so that a run can be repeated. */
static double random_share(uint64_t ordinal)
{
	uint64_t bits = ((sim.settings.seed << 32) + ordinal) * 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return ((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

bool wire_drops(struct device *device)
{
	const struct device_settings *settings = device->settings;
	uint64_t ordinal = ++device->messages;

	return (settings->drop_every && ordinal % settings->drop_every == 0) ||
	       (settings->drop_chance && random_share(ordinal) < settings->drop_chance);
}
