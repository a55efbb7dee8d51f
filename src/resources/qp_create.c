#include "resources/endpoint_parts.h"

#include "base/failure.h"
#include "base/log.h"
#include "resources/vendor.h"
#include "trace/recorder.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>

static const enum ibv_qp_type qp_types[] = {
	[TRANSPORT_RC] = IBV_QPT_RC,	    [TRANSPORT_UC] = IBV_QPT_UC,
	[TRANSPORT_UD] = IBV_QPT_UD,	    [TRANSPORT_RAW] = IBV_QPT_RAW_PACKET,
	[TRANSPORT_XRC] = IBV_QPT_XRC_SEND, [TRANSPORT_DC] = IBV_QPT_DRIVER,
	[TRANSPORT_SRD] = IBV_QPT_DRIVER,
};

static uint64_t workload_operation(const struct workload *workload)
{
	switch (workload->verb) {
	case VERB_WRITE:
		return workload->immediate ? IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM
					   : IBV_QP_EX_WITH_RDMA_WRITE;
	case VERB_READ:
		return IBV_QP_EX_WITH_RDMA_READ;
	case VERB_SEND:
		return workload->immediate ? IBV_QP_EX_WITH_SEND_WITH_IMM : IBV_QP_EX_WITH_SEND;
	default:
		return workload->atomic_kind == ATOMIC_FETCH_ADD
			       ? IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD
			       : IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP;
	}
}

/* Providers size the send queue's entries by these, so the control sends count too. */
static uint64_t send_operations(const struct endpoint_plan *plan)
{
	return workload_operation(plan->workload) |
	       (plan->probes ? IBV_QP_EX_WITH_SEND_WITH_IMM : 0) |
	       (plan->mailboxes ? IBV_QP_EX_WITH_RDMA_WRITE : 0);
}

static bool needs_wr_api(const struct workload *workload)
{
	return workload->transport == TRANSPORT_DC ||
	       (workload->transport == TRANSPORT_SRD && workload->verb != VERB_SEND);
}

static struct ibv_qp *create(const struct endpoint *endpoint, struct connection *connection,
			     struct ibv_qp_init_attr_ex *attr)
{
	enum transport transport = endpoint->plan.workload->transport;

	errno = 0;
	if (transport == TRANSPORT_SRD)
		return efa_ops.create_qp(endpoint, connection, attr);
	if (transport == TRANSPORT_DC || endpoint->reorders)
		return mlx5_ops.create_qp(endpoint, connection, attr);
	return ibv_create_qp_ex(endpoint->plan.device->context, attr);
}

/* Creates connection->qp with the endpoint's present posting API and inline size. */
static bool try_qp(struct endpoint *endpoint, struct connection *connection)
{
	enum transport transport = endpoint->plan.workload->transport;
	uint32_t index = connection_index(endpoint, connection);
	struct queue_need send = connection_send_queue(endpoint, index);
	struct queue_need receive = connection_receive_queue(endpoint, index);
	/* Not every provider takes a queue of no entries. */
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = qp_types[transport],
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = endpoint_queue_pd(endpoint),
		.send_cq = send.cq,
		.recv_cq = receive.cq,
		.cap = { .max_send_wr = MAX(send.depth, 1),
			 .max_send_sge = 1,
			 .max_inline_data = endpoint->inline_bytes },
	};

	if (transport_is_split(transport)) {
		attr.recv_cq = transport == TRANSPORT_DC ? send.cq : nullptr;
	} else if (endpoint->srq && receive.depth) {
		attr.srq = endpoint->srq;
	} else {
		attr.cap.max_recv_wr = MAX(receive.depth, 1);
		attr.cap.max_recv_sge = 1;
	}
	if (endpoint->wr_api) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		attr.send_ops_flags = send_operations(&endpoint->plan);
	}

	connection->qp = trace_allocated(TRACE_QP, create(endpoint, connection, &attr));
	if (!connection->qp)
		return false;
	connection->qp_ex = endpoint->wr_api ? ibv_qp_to_qp_ex(connection->qp) : nullptr;
	endpoint->inline_bytes = MIN(endpoint->inline_bytes, attr.cap.max_inline_data);
	return true;
}

static void discard_qp(struct connection *connection)
{
	warn_unless_released(TRACE_RELEASE_WITH(ibv_destroy_qp, TRACE_QP, connection->qp), "a QP");
	connection->qp = nullptr;
}

static bool try_either_api(struct endpoint *endpoint, struct connection *connection,
			   uint32_t inline_bytes)
{
	const struct endpoint_plan *plan = &endpoint->plan;
	bool wanted =
		!plan->queue->old_post_send && device_builds_requests(plan->device, inline_bytes);

	endpoint->inline_bytes = inline_bytes;
	endpoint->wr_api = wanted || needs_wr_api(plan->workload);
	if (try_qp(endpoint, connection)) {
		/* A provider may ignore the request for ibv_wr_*, and give a plain QP. */
		endpoint->wr_api = connection->qp_ex;
		return true;
	}
	if (!endpoint->wr_api || needs_wr_api(plan->workload) || !errno_is_refusal())
		return false;
	endpoint->wr_api = false;
	return try_qp(endpoint, connection);
}

/* Verbs has no query for the inline limit, and most providers refuse a QP that asks for more. */
static bool try_smaller_inline(struct endpoint *endpoint, struct connection *connection,
			       uint32_t refused)
{
	uint32_t granted = 0;

	if (!try_either_api(endpoint, connection, 0))
		return false;
	discard_qp(connection);
	while (refused - granted > 1) {
		uint32_t middle = (granted + refused) / 2;

		if (try_either_api(endpoint, connection, middle)) {
			discard_qp(connection);
			granted = middle;
		} else if (errno_is_refusal()) {
			refused = middle;
		} else {
			return false;
		}
	}
	return try_either_api(endpoint, connection, granted);
}

static uint32_t inline_bytes_wanted(const struct endpoint_plan *plan)
{
	const struct workload *workload = plan->workload;
	/* EFA carries only sends inline. */
	bool possible = workload->verb == VERB_SEND ||
			(workload->verb == VERB_WRITE && workload->transport != TRANSPORT_SRD);

	if (!possible || !memory_is_host_visible(&plan->config->memory))
		return 0;
	if (plan->queue->inline_bytes != UNSET)
		return (uint32_t)plan->queue->inline_bytes;
	return device_default_inline_bytes(plan->device, workload);
}

static bool try_first_qp(struct endpoint *endpoint, struct connection *connection)
{
	const struct endpoint_plan *plan = &endpoint->plan;
	uint32_t wanted = inline_bytes_wanted(plan);

	if (!try_either_api(endpoint, connection, wanted) &&
	    !(wanted && errno_is_refusal() && try_smaller_inline(endpoint, connection, wanted)))
		return false;
	if (!plan->first_index && plan->queue->inline_bytes > (int)endpoint->inline_bytes)
		log_warning(
			"--inline_size %d is reduced to %u, the most that this test can send inline on %s",
			plan->queue->inline_bytes, endpoint->inline_bytes, plan->device->name);
	return true;
}

static bool try_target(const struct endpoint *endpoint, struct connection *connection)
{
	struct ibv_cq *cq =
		connection_receive_queue(endpoint, connection_index(endpoint, connection)).cq;
	struct ibv_qp_init_attr_ex xrc = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = endpoint->xrc_domain,
	};
	struct ibv_qp_init_attr_ex dc = {
		.qp_type = IBV_QPT_DRIVER,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = endpoint_queue_pd(endpoint),
		.send_cq = cq,
		.recv_cq = cq,
		.srq = endpoint->srq,
	};

	connection->target = trace_allocated(
		TRACE_QP, create(endpoint, connection, endpoint->xrc_domain ? &xrc : &dc));
	return connection->target;
}

static void hint_at_depths(const struct endpoint *endpoint, uint32_t index)
{
	const struct device *device = endpoint->plan.device;
	uint32_t sends = connection_send_queue(endpoint, index).depth;
	uint32_t receives = endpoint->srq ? 0 : connection_receive_queue(endpoint, index).depth;
	uint32_t limit = (uint32_t)device->attr.orig_attr.max_qp_wr;

	/* On mlx5 the limit counts 64-byte blocks, and a request may take several. */
	if (sends > limit / 4)
		log_hint(
			"it needs room for %u sends, and %s allows %u at best (max_qp_wr): lower --tx-depth",
			sends, device->name, limit);
	if (receives > limit)
		log_hint(
			"it needs room for %u receives, and %s allows %u (max_qp_wr): lower --rx-depth",
			receives, device->name, limit);
}

/* bnxt_re refuses a transport that it lacks just as it does a depth: with EINVAL, or no errno. */
static bool device_has_transport(const struct endpoint *endpoint, enum transport transport)
{
	struct ibv_cq *cq = connection_send_queue(endpoint, 0).cq;
	struct ibv_qp_init_attr smallest = {
		.qp_type = qp_types[transport],
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
	};
	struct ibv_qp *qp;

	/* adapters_check() has seen to these. */
	if (transport_is_split(transport) || transport == TRANSPORT_SRD)
		return true;
	errno = 0;
	qp = ibv_create_qp(endpoint->pd, &smallest);
	if (qp)
		warn_unless_released(ibv_destroy_qp(qp), "a QP");
	return qp || !errno_is_refusal();
}

static int fail_to_create_qp(const struct endpoint *endpoint, uint32_t index)
{
	const struct endpoint_plan *plan = &endpoint->plan;
	enum transport transport = plan->workload->transport;
	char what[64];

	if (!errno || errno == EINVAL)
		errno = index || device_has_transport(endpoint, transport) ? EINVAL : EOPNOTSUPP;
	snprintf(what, sizeof(what), "%s QP number %u", transport_name(transport),
		 plan->first_index + index + 1);
	fail_to_create(plan->device, what);
	if (transport == TRANSPORT_RAW && errno == EPERM) {
		log_hint("raw Ethernet needs root, or the capability CAP_NET_RAW");
	} else if (errno_is_refusal()) {
		if (!index && errno != EINVAL)
			log_hint("%s does not support %s for this test", plan->device->name,
				 transport_name(transport));
		hint_at_depths(endpoint, index);
		if (endpoint->reorders)
			log_hint(
				"enhanced reordering is on: try --no_enhanced_reorder on both sides");
	}
	return -1;
}

int connection_create_qps(struct endpoint *endpoint, struct connection *connection)
{
	uint32_t index = connection_index(endpoint, connection);
	bool split = transport_is_split(endpoint->plan.workload->transport);
	bool control = plan_control_sends(&endpoint->plan);

	if ((!split || connection->sends || control) &&
	    !(index ? try_qp(endpoint, connection) : try_first_qp(endpoint, connection)))
		return fail_to_create_qp(endpoint, index);
	if (split && (connection->is_target || control) && !try_target(endpoint, connection))
		return fail_to_create_qp(endpoint, index);
	return 0;
}
