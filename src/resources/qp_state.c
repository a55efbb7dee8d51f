#include "resources/endpoint_parts.h"

#include "base/failure.h"
#include "base/log.h"
#include "resources/gid.h"
#include "resources/path.h"
#include "resources/vendor.h"
#include "trace/recorder.h"

#include <errno.h>
#include <string.h>

/* Stock's values. Seven retries for a receiver that is not ready means without end. */
#define DEFAULT_TIMEOUT 14
#define MIN_RNR_TIMER 12
#define RNR_RETRY 7

#define ON_PORT (IBV_QP_PORT | IBV_QP_PKEY_INDEX)
#define TO_PEER (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define RESPONDER (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define REQUESTER                                                                                  \
	(IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |                    \
	 IBV_QP_MAX_QP_RD_ATOMIC)

/* The attributes that each step takes. The kernel refuses one too many as it does one too few. */
struct steps {
	int init, rtr, rts;
};

static const struct steps qp_steps[] = {
	[TRANSPORT_RC] = { ON_PORT | IBV_QP_ACCESS_FLAGS, TO_PEER | RESPONDER, REQUESTER },
	[TRANSPORT_UC] = { ON_PORT | IBV_QP_ACCESS_FLAGS, TO_PEER, IBV_QP_SQ_PSN },
	[TRANSPORT_UD] = { ON_PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN },
	[TRANSPORT_RAW] = { IBV_QP_PORT, 0, 0 },
	[TRANSPORT_XRC] = { ON_PORT | IBV_QP_ACCESS_FLAGS, TO_PEER, REQUESTER },
	[TRANSPORT_DC] = { ON_PORT, IBV_QP_AV | IBV_QP_PATH_MTU, REQUESTER },
	[TRANSPORT_SRD] = { ON_PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN },
};

static const struct steps xrc_target_steps = {
	ON_PORT | IBV_QP_ACCESS_FLAGS,
	TO_PEER | RESPONDER,
	IBV_QP_SQ_PSN | IBV_QP_TIMEOUT,
};

static const struct steps dc_target_steps = {
	.init = ON_PORT | IBV_QP_ACCESS_FLAGS,
	.rtr = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER,
};

static struct ibv_qp_attr attributes(const struct endpoint *endpoint,
				     const struct connection *connection,
				     const struct qp_address *remote)
{
	struct ibv_qp_attr attr = {
		.port_num = connection->port->number,
		.pkey_index = connection->port->pkey_index,
		.qkey = DATAGRAM_QKEY,
		.dest_qp_num = remote->qpn,
		.rq_psn = remote->psn,
		.sq_psn = connection->local.psn,
		.timeout = DEFAULT_TIMEOUT,
		.min_rnr_timer = MIN_RNR_TIMER,
		.rnr_retry = RNR_RETRY,
	};

	path_address(&attr.ah_attr, endpoint, connection, remote);
	path_overlay(&attr, endpoint, connection);
	return attr;
}

static int move(const struct connection *connection, struct ibv_qp *qp, struct ibv_qp_attr *attr,
		enum ibv_qp_state state, int mask)
{
	static const char *const names[] = {
		[IBV_QPS_INIT] = "INIT",
		[IBV_QPS_RTR] = "RTR",
		[IBV_QPS_RTS] = "RTS",
	};
	const struct device *device = connection->port->device;
	int err;

	attr->qp_state = state;
	err = ibv_modify_qp(qp, attr, IBV_QP_STATE | mask);
	if (!err) {
		trace_qp_state(qp->qp_num, state);
		return 0;
	}

	err = err > 0 ? err : errno;
	fail(STATUS_SETUP, "cannot bring QP %#06x of %s to %s: %s", qp->qp_num, device->name,
	     names[state], strerror(err));
	if (device->iwarp && state != IBV_QPS_INIT)
		log_hint("an iWARP device connects only through rdma_cm: give both sides -R");
	else if ((mask & IBV_QP_DEST_QPN) && err != ENOMEM)
		gid_explain(connection->port, &connection->remote);
	return -1;
}

int connection_init_qps(const struct endpoint *endpoint, struct connection *connection)
{
	enum transport transport = endpoint->plan.workload->transport;
	struct ibv_qp_attr attr = attributes(endpoint, connection, &connection->local);
	struct ibv_qp *target = connection->target;

	if (connection->qp &&
	    move(connection, connection->qp, &attr, IBV_QPS_INIT, qp_steps[transport].init))
		return -1;
	if (!target)
		return 0;
	if (transport == TRANSPORT_XRC)
		return move(connection, target, &attr, IBV_QPS_INIT, xrc_target_steps.init);

	/* A DC target answers anyone, and has no number until it is in RTR. */
	if (move(connection, target, &attr, IBV_QPS_INIT, dc_target_steps.init))
		return -1;
	return move(connection, target, &attr, IBV_QPS_RTR, dc_target_steps.rtr);
}

static int make_ready(const struct connection *connection, struct ibv_qp *qp,
		      struct ibv_qp_attr *attr, struct steps steps)
{
	if (move(connection, qp, attr, IBV_QPS_RTR, steps.rtr))
		return -1;
	return move(connection, qp, attr, IBV_QPS_RTS, steps.rts);
}

int connection_connect_qps(const struct endpoint *endpoint, struct connection *connection)
{
	enum transport transport = endpoint->plan.workload->transport;
	struct ibv_qp_attr attr = attributes(endpoint, connection, &connection->remote);
	struct steps steps = qp_steps[transport];

	if (transport == TRANSPORT_XRC && connection->target) {
		attr.sq_psn = connection->local.target_psn;
		if (make_ready(connection, connection->target, &attr, xrc_target_steps))
			return -1;
	}
	if (!connection->qp)
		return 0;
	if (transport == TRANSPORT_XRC) {
		attr.dest_qp_num = connection->remote.target_qpn;
		attr.rq_psn = connection->remote.target_psn;
		attr.sq_psn = connection->local.psn;
	}
	if (transport == TRANSPORT_SRD && efa_ops.retries_unready(endpoint->plan.device))
		steps.rts |= IBV_QP_RNR_RETRY;
	return make_ready(connection, connection->qp, &attr, steps);
}
