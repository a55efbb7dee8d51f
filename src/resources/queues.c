#include "resources/endpoint_parts.h"

#include "base/allocate.h"
#include "base/failure.h"
#include "base/log.h"
#include "resources/vendor.h"
#include "trace/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>

/* The connections that send are the first so many, and those that receive are the last. */
static uint32_t sending_count(const struct endpoint_plan *plan)
{
	return plan_control_sends(plan) ? plan->connection_count : plan->sender_count;
}

static uint32_t receiving_count(const struct endpoint_plan *plan)
{
	if (plan->probes)
		return plan->connection_count;
	return workload_is_two_sided(plan->workload) ? plan->target_count : 0;
}

/* XRC and DC targets need one whatever the verb. */
static bool needs_srq(const struct endpoint_plan *plan)
{
	if (transport_is_split(plan->workload->transport))
		return plan->target_count || plan_control_sends(plan);
	return plan->queue->srq && receiving_count(plan);
}

/* In each receive queue, or in the shared one. */
static uint32_t probe_receives(const struct endpoint_plan *plan)
{
	if (!plan->probes)
		return 0;
	return CONTROL_SENDS * (needs_srq(plan) ? plan->connection_count : 1);
}

static uint32_t send_depth(const struct endpoint *endpoint, uint32_t index)
{
	return (index < endpoint->plan.sender_count ? endpoint->tx_depth : 0) +
	       plan_control_sends(&endpoint->plan);
}

static uint32_t receive_depth(const struct endpoint *endpoint)
{
	return endpoint->rx_depth + probe_receives(&endpoint->plan);
}

struct queue_need connection_send_queue(const struct endpoint *endpoint, uint32_t index)
{
	const struct cq_set *set = &endpoint->send_cqs;

	if (index >= sending_count(&endpoint->plan))
		return (struct queue_need){ .cq = endpoint->idle_cq };
	return (struct queue_need){ send_depth(endpoint, index),
				    set->cqs[index / set->queues_per_cq] };
}

struct queue_need connection_receive_queue(const struct endpoint *endpoint, uint32_t index)
{
	const struct cq_set *set = &endpoint->recv_cqs;
	uint32_t first = endpoint->plan.connection_count - receiving_count(&endpoint->plan);

	if (index < first)
		return (struct queue_need){ .cq = endpoint->idle_cq };
	return (struct queue_need){
		receive_depth(endpoint),
		set->cqs[endpoint->srq ? 0 : (index - first) / set->queues_per_cq],
	};
}

static void fit_receive_depth(struct endpoint *endpoint)
{
	const struct endpoint_plan *plan = &endpoint->plan;
	uint32_t limit = MIN(needs_srq(plan) ? device_srq_limit(plan->device)
					     : (uint32_t)plan->device->attr.orig_attr.max_qp_wr,
			     device_cq_limit(plan->device));

	if (!transport_is_lossy(plan->workload->transport) || receive_depth(endpoint) <= limit ||
	    limit <= probe_receives(plan))
		return;
	endpoint->rx_depth = limit - probe_receives(plan);
	if (!plan->first_index && plan->target_count && workload_is_two_sided(plan->workload))
		log_warning("keeping %u receives posted, not %u: a queue of %s holds no more",
			    endpoint->rx_depth, plan->queue->rx_depth, plan->device->name);
}

static int open_thread_domain(struct endpoint *endpoint)
{
	const struct endpoint_plan *plan = &endpoint->plan;
	struct ibv_td_init_attr thread_attr = {};
	struct ibv_parent_domain_init_attr parent_attr = { .pd = endpoint->pd };

	if (!plan->queue->no_lock && !plan->own_thread_domain)
		return 0;
	errno = 0;
	parent_attr.td = endpoint->thread_domain = trace_allocated(
		TRACE_THREAD_DOMAIN, ibv_alloc_td(plan->device->context, &thread_attr));
	if (parent_attr.td)
		endpoint->parent_domain = trace_allocated(
			TRACE_PD, ibv_alloc_parent_domain(plan->device->context, &parent_attr));
	if (endpoint->parent_domain)
		return 0;
	if (plan->queue->no_lock)
		return fail_to_create(plan->device, "a thread domain for --no_lock");
	return errno_is_refusal() ? 0 : fail_to_create(plan->device, "a thread domain");
}

static struct ibv_cq *create_cq(const struct endpoint *endpoint, uint32_t entries)
{
	struct ibv_context *context = endpoint->plan.device->context;
	struct ibv_cq_init_attr_ex attr = {
		.cqe = entries,
		.channel = endpoint->channel,
		.comp_vector = endpoint->plan.queue->vector,
		.wc_flags = IBV_WC_STANDARD_FLAGS,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = endpoint->parent_domain,
	};
	struct ibv_cq *cq = nullptr;

	errno = 0;
	if (endpoint->parent_domain)
		cq = trace_allocated(TRACE_CQ, ibv_cq_ex_to_cq(ibv_create_cq_ex(context, &attr)));
	if (!cq && errno_is_refusal())
		cq = trace_allocated(TRACE_CQ, ibv_create_cq(context, (int)entries, nullptr,
							     attr.channel, (int)attr.comp_vector));
	if (!cq)
		fail_to_create(endpoint->plan.device, "a completion queue");
	return cq;
}

/* A QP that fails completes every request that it holds, signalled or not. */
static int open_cq_set(const struct endpoint *endpoint, struct cq_set *set, uint32_t queue_count,
		       uint32_t depth)
{
	const struct device *device = endpoint->plan.device;
	uint32_t limit = device_cq_limit(device);

	if (!queue_count)
		return 0;
	if (depth > limit)
		return fail(STATUS_SETUP, "a depth of %u is above the limit of %s, %u (max_cqe)",
			    depth, device->name, limit);
	set->queues_per_cq = limit / depth;
	set->cqs = allocate(howmany(queue_count, set->queues_per_cq), sizeof(struct ibv_cq *),
			    "the completion queues");
	if (!set->cqs)
		return -1;
	while (queue_count) {
		uint32_t sharing = MIN(queue_count, set->queues_per_cq);

		set->cqs[set->count] = create_cq(endpoint, sharing * depth);
		if (!set->cqs[set->count])
			return -1;
		set->count++;
		queue_count -= sharing;
	}
	return 0;
}

static int open_cqs(struct endpoint *endpoint)
{
	const struct endpoint_plan *plan = &endpoint->plan;
	uint32_t senders = sending_count(plan), receivers = receiving_count(plan);

	if (plan->queue->events) {
		endpoint->channel = trace_allocated(TRACE_CHANNEL,
						    ibv_create_comp_channel(plan->device->context));
		if (!endpoint->channel)
			return fail_to_create(plan->device, "a completion channel");
	}
	if (MIN(senders, receivers) < plan->connection_count) {
		endpoint->idle_cq = create_cq(endpoint, 1);
		if (!endpoint->idle_cq)
			return -1;
	}
	if (open_cq_set(endpoint, &endpoint->send_cqs, senders, send_depth(endpoint, 0)))
		return -1;
	return open_cq_set(endpoint, &endpoint->recv_cqs,
			   needs_srq(plan) ? MIN(receivers, 1) : receivers,
			   receive_depth(endpoint));
}

static int open_xrc_srq(struct endpoint *endpoint, struct ibv_srq_attr size)
{
	const struct device *device = endpoint->plan.device;
	struct ibv_xrcd_init_attr domain_attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1, /* shared with no other process */
		.oflags = O_CREAT,
	};
	struct ibv_srq_init_attr_ex attr = {
		.attr = size,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = endpoint_queue_pd(endpoint),
		.cq = endpoint->recv_cqs.count ? endpoint->recv_cqs.cqs[0] : endpoint->idle_cq,
	};

	attr.xrcd = endpoint->xrc_domain =
		trace_allocated(TRACE_XRC_DOMAIN, ibv_open_xrcd(device->context, &domain_attr));
	if (!attr.xrcd)
		return fail_to_create(device, "an XRC domain");
	endpoint->srq = trace_allocated(TRACE_SRQ, ibv_create_srq_ex(device->context, &attr));
	return endpoint->srq ? 0 : fail_to_create(device, "an XRC shared receive queue");
}

static int open_srq(struct endpoint *endpoint)
{
	struct ibv_srq_init_attr attr = {
		.attr = { .max_wr = MAX(receive_depth(endpoint), 1), .max_sge = 1 },
	};

	if (endpoint->plan.workload->transport == TRANSPORT_XRC)
		return open_xrc_srq(endpoint, attr.attr);
	endpoint->srq =
		trace_allocated(TRACE_SRQ, ibv_create_srq(endpoint_queue_pd(endpoint), &attr));
	return endpoint->srq ? 0 : fail_to_create(endpoint->plan.device, "a shared receive queue");
}

int queues_open(struct endpoint *endpoint)
{
	fit_receive_depth(endpoint);
	if (open_thread_domain(endpoint) || open_cqs(endpoint))
		return -1;
	return needs_srq(&endpoint->plan) ? open_srq(endpoint) : 0;
}

static void close_cq_set(struct cq_set *set)
{
	for (uint32_t i = 0; i < set->count; i++)
		warn_unless_released(TRACE_RELEASE_WITH(ibv_destroy_cq, TRACE_CQ, set->cqs[i]),
				     "a completion queue");
	free(set->cqs);
}

void queues_close(struct endpoint *endpoint)
{
	if (endpoint->srq)
		warn_unless_released(TRACE_RELEASE_WITH(ibv_destroy_srq, TRACE_SRQ, endpoint->srq),
				     "the shared receive queue");
	if (endpoint->xrc_domain)
		warn_unless_released(
			TRACE_RELEASE_WITH(ibv_close_xrcd, TRACE_XRC_DOMAIN, endpoint->xrc_domain),
			"the XRC domain");
	close_cq_set(&endpoint->send_cqs);
	close_cq_set(&endpoint->recv_cqs);
	if (endpoint->idle_cq)
		warn_unless_released(
			TRACE_RELEASE_WITH(ibv_destroy_cq, TRACE_CQ, endpoint->idle_cq),
			"a completion queue");
	if (endpoint->channel)
		warn_unless_released(TRACE_RELEASE_WITH(ibv_destroy_comp_channel, TRACE_CHANNEL,
							endpoint->channel),
				     "the completion channel");
	if (endpoint->parent_domain)
		warn_unless_released(
			TRACE_RELEASE_WITH(ibv_dealloc_pd, TRACE_PD, endpoint->parent_domain),
			"the parent domain");
	if (endpoint->thread_domain)
		warn_unless_released(TRACE_RELEASE_WITH(ibv_dealloc_td, TRACE_THREAD_DOMAIN,
							endpoint->thread_domain),
				     "the thread domain");
}
