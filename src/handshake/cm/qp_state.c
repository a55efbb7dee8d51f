#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "base/wait.h"
#include "handshake/cm/qps.h"
#include "resources/path.h"
#include "trace/recorder.h"

#include <errno.h>
#include <string.h>

/* As without rdma_cm, whose own choice stalls a sender for 655 ms whenever receives run out. */
#define MIN_RNR_TIMER 12

#define INTRODUCTION_BYTES 4
#define INTRODUCTION_POLL_NS (50 * NS_PER_US)

static int modify(const struct link *link, struct ibv_qp_attr *attr, int mask)
{
	errno = ibv_modify_qp(link->connection->qp, attr, mask);
	if (!errno && mask & IBV_QP_STATE)
		trace_qp_state(link->connection->qp->qp_num, attr->qp_state);
	return errno ? cm_fail_to("change the state of a QP") : 0;
}

static int prescribe(const struct link *link, enum ibv_qp_state state, struct ibv_qp_attr *attr,
		     int *mask)
{
	*attr = (struct ibv_qp_attr){ .qp_state = state };
	return rdma_init_qp_attr(link->id, attr, mask) ? cm_fail_to("get a QP's attributes") : 0;
}

/* Stock's QPs take the route's MTU whatever was agreed, and the two ends must match. */
static void keep_to_stock_mtu(const struct peer *peer, struct port *port, enum ibv_mtu mtu)
{
	if (peer->native || mtu <= port->mtu)
		return;
	if (peer->config->device.mtu_bytes)
		log_warning("with -R stock perftest keeps to the route's MTU, %u: -m has no effect",
			    mtu_to_bytes(mtu));
	port->mtu = mtu;
}

static int move(const struct peer *peer, const struct link *link, enum ibv_qp_state state)
{
	struct connection *connection = link->connection;
	struct ibv_qp_attr attr;
	int mask;

	if (prescribe(link, state, &attr, &mask))
		return -1;
	/* On iWARP the driver makes the last step, and there is no path to set. */
	if (cm_is_iwarp(link->id))
		return mask ? modify(link, &attr, mask) : 0;
	if (state == IBV_QPS_RTR) {
		keep_to_stock_mtu(peer, connection->port, attr.path_mtu);
		attr.min_rnr_timer = MIN_RNR_TIMER;
		connection->remote.psn = attr.rq_psn;
	} else if (state == IBV_QPS_RTS) {
		connection->local.psn = connection->local.target_psn = attr.sq_psn;
	}
	path_overlay(&attr, link->endpoint, connection);
	return modify(link, &attr, mask);
}

int cm_qp_make_ready(const struct peer *peer, struct link *link,
		     const struct rdma_conn_param *offered)
{
	link->remote_qpn = offered->qp_num;
	if (offered->initiator_depth)
		link->connection->remote.outstanding_reads = offered->initiator_depth;
	if (move(peer, link, IBV_QPS_INIT) || move(peer, link, IBV_QPS_RTR))
		return -1;
	return move(peer, link, IBV_QPS_RTS);
}

int cm_qp_make_ready_for_datagrams(const struct peer *peer, struct link *link,
				   const struct ibv_ah_attr *path)
{
	struct connection *connection = link->connection;
	struct ibv_ah_attr address = *path;
	struct ibv_qp_attr attr;
	int mask;

	if (prescribe(link, IBV_QPS_INIT, &attr, &mask) || modify(link, &attr, mask))
		return -1;
	connection->remote_qkey = attr.qkey;
	attr.qp_state = IBV_QPS_RTR;
	if (modify(link, &attr, IBV_QP_STATE))
		return -1;
	attr.qp_state = IBV_QPS_RTS;
	attr.sq_psn = connection->local.psn;
	if (modify(link, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN))
		return -1;
	if (peer->config->path.tos != UNSET)
		address.grh.traffic_class = (uint8_t)peer->config->path.tos;
	path_overlay_address(&address, link->endpoint, connection);
	connection->ah = trace_allocated(TRACE_AH, ibv_create_ah(link->endpoint->pd, &address));
	return connection->ah ? 0 : cm_fail_to("create an address handle");
}

int cm_qp_introduce(const struct peer *peer, const struct link *link, uint32_t remote_qpn)
{
	const struct connection *connection = link->connection;
	uint64_t deadline_ns = monotonic_ns() + peer->config->control.timeout_ns;
	struct ibv_sge anything = { connection->source.address, INTRODUCTION_BYTES,
				    connection->source.lkey };
	struct ibv_send_wr request = {
		.sg_list = &anything,
		.num_sge = 1,
		.opcode = IBV_WR_SEND_WITH_IMM,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = htobe32(connection->qp->qp_num),
		.wr.ud = { connection->ah, remote_qpn, connection->remote_qkey },
	};
	struct ibv_send_wr *refused;
	struct ibv_wc completion;
	int count;

	errno = ibv_post_send(connection->qp, &request, &refused);
	if (errno)
		return cm_fail_to("send the first datagram");
	while (!(count = ibv_poll_cq(connection->qp->send_cq, 1, &completion)) &&
	       monotonic_ns() < deadline_ns)
		if (wait_for(nullptr, 0, monotonic_ns() + INTRODUCTION_POLL_NS) < 0)
			return -1;
	if (count == 1 && completion.status == IBV_WC_SUCCESS)
		return 0;
	return fail(STATUS_SETUP, "rdma_cm: cannot send the first datagram: %s",
		    count == 1 ? ibv_wc_status_str(completion.status) : "it never completed");
}
