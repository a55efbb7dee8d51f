#include "resources/endpoint_parts.h"

#include "base/allocate.h"
#include "base/failure.h"
#include "base/log.h"
#include "resources/gid.h"
#include "resources/path.h"
#include "resources/rate_limit.h"
#include "resources/vendor.h"
#include "trace/recorder.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#define PSN_MASK 0xffffff

/*
 * One figure serves both roles: stock starts as many reads as we advertise, and bnxt_re holds the
 * reads that a QP serves to the limit for those that it starts.
 */
static uint32_t reads_to_advertise(const struct endpoint_plan *plan)
{
	const struct ibv_device_attr *limits = &plan->device->attr.orig_attr;
	uint32_t limit =
		(uint32_t)MIN(MIN(limits->max_qp_rd_atom, limits->max_qp_init_rd_atom), UINT8_MAX);
	int asked = plan->queue->outstanding_reads;

	if (!workload_reads(plan->workload))
		return MIN(limit, 1);
	if (plan->peer_max_reads && plan->workload->transport != TRANSPORT_DC)
		limit = MIN(limit, plan->peer_max_reads);
	if (asked > (int)limit && !plan->first_index)
		log_warning(
			"--outs %d is reduced to %u, the most that both devices allow (max_qp_rd_atom)",
			asked, limit);
	return asked > 0 ? MIN(limit, (uint32_t)asked) : limit;
}

static int open_connections(struct endpoint *endpoint)
{
	const struct endpoint_plan *plan = &endpoint->plan;
	uint32_t reads = reads_to_advertise(plan);
	unsigned short seed[3];

	if (getrandom(seed, sizeof(seed), 0) < 0)
		return fail(STATUS_SETUP, "cannot draw packet sequence numbers: %s",
			    strerror(errno));
	endpoint->connections =
		allocate(plan->connection_count, sizeof(struct connection), "the connections");
	if (!endpoint->connections)
		return -1;

	for (uint32_t i = 0; i < plan->connection_count; i++) {
		struct connection *connection = &endpoint->connections[i];
		/* As in stock, the second half of the QPs is on the second port. */
		bool second = plan->device->port_count > 1 &&
			      plan->first_index + i >= plan->config->workload.qps / 2;
		struct port *port = &plan->device->ports[second];

		connection->port = port;
		connection->sends = i < plan->sender_count;
		connection->is_target = i >= plan->connection_count - plan->target_count;
		connection->remote_qkey = DATAGRAM_QKEY;
		connection->local.lid = port->attr.lid;
		connection->local.has_gid = port->gid_index >= 0;
		if (connection->local.has_gid)
			memcpy(connection->local.gid, port->gid.raw, sizeof(port->gid.raw));
		connection->local.outstanding_reads = reads;
		connection->local.psn = (uint32_t)nrand48(seed) & PSN_MASK;
		connection->local.target_psn = connection->local.psn;
	}
	return 0;
}

static int open_qps(struct endpoint *endpoint, struct connection *connection)
{
	struct qp_address *local = &connection->local;
	int err = 0;

	if (connection_create_qps(endpoint, connection) ||
	    connection_init_qps(endpoint, connection))
		return -1;
	/* A stock peer connects to both numbers, even where it will use only one. */
	local->qpn = (connection->qp ? connection->qp : connection->target)->qp_num;
	local->target_qpn = connection->target ? connection->target->qp_num : local->qpn;
	if (endpoint->xrc_domain && endpoint->srq)
		err = ibv_get_srq_num(endpoint->srq, &local->srqn);
	if (err)
		return fail(STATUS_SETUP, "cannot read the number of the shared receive queue: %s",
			    strerror(err));
	return 0;
}

static void set_datagram_destination(const struct connection *connection)
{
	ibv_wr_set_ud_addr(connection->qp_ex, connection->ah, connection->remote.qpn,
			   connection->remote_qkey);
}

static void set_xrc_destination(const struct connection *connection)
{
	ibv_wr_set_xrc_srqn(connection->qp_ex, connection->remote.srqn);
}

static void choose_destination_setter(struct endpoint *endpoint)
{
	enum transport transport = endpoint->plan.workload->transport;

	if (!endpoint->wr_api)
		return;
	if (transport == TRANSPORT_DC)
		endpoint->set_destination = mlx5_ops.set_destination;
	else if (transport == TRANSPORT_XRC)
		endpoint->set_destination = set_xrc_destination;
	else if (transport_is_addressed(transport))
		endpoint->set_destination = set_datagram_destination;
}

/* Once, though a run may open an endpoint for each thread, stream and round. */
static void warn_of_options(const struct endpoint *endpoint)
{
	static atomic_flag warned = ATOMIC_FLAG_INIT;

	if (atomic_flag_test_and_set(&warned))
		return;
	path_warn_of_unused(&endpoint->plan.device->ports[0], endpoint->plan.config);
	rate_limit_explain(endpoint->plan.device, endpoint->plan.config,
			   endpoint->paced_by_hardware);
}

int endpoint_open(struct endpoint *endpoint, const struct endpoint_plan *plan)
{
	*endpoint = (struct endpoint){
		.plan = *plan,
		.tx_depth = plan->queue->tx_depth,
		.rx_depth = plan->queue->rx_depth,
		.paced_by_hardware =
			plan->config->pacing.kind == PACING_PACKET ||
			rate_limit_static_rate(plan->device, plan->config) != IBV_RATE_MAX,
		.wr_api = !plan->queue->old_post_send,
		/* A mailbox must not overtake the data that it announces. */
		.reorders = plan->peer_reorders && !plan->mailboxes && mlx5_ops.reorder_depth,
	};
	warn_of_options(endpoint);
	endpoint->pd = trace_allocated(TRACE_PD, ibv_alloc_pd(plan->device->context));
	if (!endpoint->pd)
		return fail_to_create(plan->device, "a protection domain");
	if (open_connections(endpoint) || buffers_open(endpoint) || queues_open(endpoint))
		return -1;
	for (uint32_t i = 0; i < plan->connection_count; i++)
		if (failure_status() || open_qps(endpoint, &endpoint->connections[i]))
			return -1;
	choose_destination_setter(endpoint);
	if (plan->workload->multicast && plan->target_count)
		return membership_receive(endpoint);
	return 0;
}

static int check_reachable(const struct connection *connection)
{
	const struct port *port = connection->port;

	if (port->gid_index < 0 || connection->remote.has_gid)
		return 0;
	fail(STATUS_SETUP, "port %u of %s needs the peer's GID, and the peer sent none",
	     port->number, port->device->name);
	log_hint("give both sides -x %d", port->gid_index);
	return -1;
}

static bool same_address(const struct ibv_ah_attr *a, const struct ibv_ah_attr *b)
{
	return a->port_num == b->port_num && a->dlid == b->dlid &&
	       a->grh.flow_label == b->grh.flow_label &&
	       !memcmp(a->grh.dgid.raw, b->grh.dgid.raw, sizeof(a->grh.dgid.raw));
}

/* On RoCE each handle costs a neighbour look-up, so neighbouring connections share theirs. */
static int open_address_handle(const struct endpoint *endpoint, struct connection *connection)
{
	struct ibv_ah_attr attr, previous;

	path_address(&attr, endpoint, connection, &connection->remote);
	if (connection > endpoint->connections && connection[-1].ah) {
		path_address(&previous, endpoint, connection - 1, &connection[-1].remote);
		if (same_address(&attr, &previous)) {
			connection->ah = connection[-1].ah;
			return 0;
		}
	}
	connection->ah = trace_allocated(TRACE_AH, ibv_create_ah(endpoint->pd, &attr));
	if (connection->ah)
		return 0;
	fail_to_create(endpoint->plan.device, "an address handle for the peer");
	if (errno != ENOMEM)
		gid_explain(connection->port, &connection->remote);
	return -1;
}

/* EFA serves reads and writes only to a peer for which it holds an address handle. */
static bool answers_by_handle(const struct workload *workload)
{
	return workload->transport == TRANSPORT_SRD && workload->verb != VERB_SEND;
}

int endpoint_connect(struct endpoint *endpoint)
{
	const struct endpoint_plan *plan = &endpoint->plan;
	bool addressed = transport_is_addressed(plan->workload->transport);

	if (plan->workload->multicast && membership_send(endpoint))
		return -1;
	for (uint32_t i = 0; i < plan->connection_count; i++) {
		struct connection *connection = &endpoint->connections[i];
		bool posts = connection->sends || plan_control_sends(plan);
		bool needs_handle = addressed && (posts || answers_by_handle(plan->workload));

		if (failure_status() ||
		    ((needs_handle || !addressed) && check_reachable(connection)) ||
		    connection_connect_qps(endpoint, connection))
			return -1;
		if (needs_handle && open_address_handle(endpoint, connection))
			return -1;
		if (posts && plan->config->pacing.kind == PACING_PACKET &&
		    rate_limit_pace_packets(connection->qp, plan->config))
			return -1;
	}
	return 0;
}

/* A device may round what it was given, and rdma_cm may have chosen otherwise than we did. */
static void read_back_path(const struct endpoint *endpoint, struct queue_facts *facts)
{
	const struct connection *connection = &endpoint->connections[0];
	enum transport transport = endpoint->plan.workload->transport;
	int mask = IBV_QP_STATE | IBV_QP_PATH_MTU | IBV_QP_AV | IBV_QP_MAX_QP_RD_ATOMIC |
		   IBV_QP_MAX_DEST_RD_ATOMIC;
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr = {};

	if (transport_is_addressed(transport) || transport == TRANSPORT_RAW || !connection->qp ||
	    endpoint->plan.device->iwarp || ibv_query_qp(connection->qp, &attr, mask, &init_attr) ||
	    attr.qp_state != IBV_QPS_RTS)
		return;
	facts->mtu_bytes = mtu_to_bytes(attr.path_mtu);
	/* irdma does not give the address back, but no Ethernet path is without a GID. */
	if (attr.ah_attr.is_global || !facts->ethernet)
		facts->gid_index[0] = attr.ah_attr.is_global ? attr.ah_attr.grh.sgid_index : -1;
	if (workload_reads(endpoint->plan.workload))
		facts->outstanding_reads =
			connection->sends ? attr.max_rd_atomic : attr.max_dest_rd_atomic;
}

void endpoint_describe(const struct endpoint *endpoint, struct queue_facts *facts)
{
	const struct endpoint_plan *plan = &endpoint->plan;
	const struct workload *workload = plan->workload;
	const struct port *ports = plan->device->ports;
	bool doubled = transport_is_split(workload->transport) &&
		       (workload->bidirectional || workload->latency);

	*facts = (struct queue_facts){
		.iwarp = plan->device->iwarp,
		.ethernet = ports[0].ethernet,
		.relaxed_ordering = endpoint->regions[0].relaxed_ordering,
		.lock_free = endpoint->parent_domain,
		.wr_api = endpoint->wr_api,
		.enhanced_reorder = endpoint->reorders,
		.srq = plan->queue->srq || transport_is_split(workload->transport),
		.qp_count = workload->qps * (doubled ? 2 : 1),
		.mtu_bytes = mtu_to_bytes(ports[0].mtu),
		.gid_index = { ports[0].gid_index,
			       plan->device->port_count > 1 ? ports[1].gid_index : -1 },
		.inline_bytes = endpoint->inline_bytes,
		.outstanding_reads = endpoint->connections[0].local.outstanding_reads,
		.tx_depth = endpoint->tx_depth,
		.rx_depth = endpoint->rx_depth,
		.numa_node = -1,
		.memory_method = endpoint->regions[0].method,
		.buffer_address = endpoint->regions[0].address,
	};
	for (uint32_t i = 0; i < endpoint->region_count; i++)
		facts->buffer_bytes += endpoint->regions[i].bytes;
	read_back_path(endpoint, facts);
}

static void close_connections(struct endpoint *endpoint)
{
	struct connection *first = endpoint->connections;
	struct connection *end = first + endpoint->plan.connection_count;

	for (struct connection *connection = first; connection < end; connection++) {
		if (connection->qp)
			warn_unless_released(
				TRACE_RELEASE_WITH(ibv_destroy_qp, TRACE_QP, connection->qp),
				"a QP");
		if (connection->target)
			warn_unless_released(
				TRACE_RELEASE_WITH(ibv_destroy_qp, TRACE_QP, connection->target),
				"a QP");
	}
	for (struct connection *connection = first; connection < end; connection++)
		if (connection->ah && (connection == first || connection->ah != connection[-1].ah))
			warn_unless_released(
				TRACE_RELEASE_WITH(ibv_destroy_ah, TRACE_AH, connection->ah),
				"an address handle");
	free(endpoint->connections);
}

void endpoint_close(struct endpoint *endpoint)
{
	membership_close(endpoint);
	if (endpoint->connections)
		close_connections(endpoint);
	queues_close(endpoint);
	buffers_close(endpoint);
	if (endpoint->pd)
		warn_unless_released(TRACE_RELEASE_WITH(ibv_dealloc_pd, TRACE_PD, endpoint->pd),
				     "the protection domain");
	*endpoint = (struct endpoint){};
}
