/* QP states and attributes, with the masks that the InfiniBand specification gives each step. */
#include "sim.h"

enum step {
	TO_INIT,
	TO_RTR,
	TO_RTS,
	STEPS
};

enum {
	PORT = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
	ACCESS = IBV_QP_ACCESS_FLAGS,
	PATH = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
	RESPONDER = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	REQUESTER = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		    IBV_QP_MAX_QP_RD_ATOMIC,
	REACCESS = ACCESS | IBV_QP_PKEY_INDEX,
	ANY = ~0,
};

static const struct masks {
	int required[STEPS], optional[STEPS];
} masks[] = {
	[RC] = { { PORT | ACCESS, PATH | RESPONDER, REQUESTER },
		 { 0, REACCESS, ACCESS | IBV_QP_MIN_RNR_TIMER } },
	[UC] = { { PORT | ACCESS, PATH, IBV_QP_SQ_PSN }, { 0, REACCESS, ACCESS } },
	[UD] = { { PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN },
		 { 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY, IBV_QP_QKEY } },
	[RAW] = { { IBV_QP_PORT, 0, 0 }, { 0, 0, IBV_QP_RATE_LIMIT } },
	/* The kernel ignores the other half's attributes on an XRC QP. */
	[XRC_SEND] = { { PORT | ACCESS, PATH, REQUESTER },
		       { 0, REACCESS | RESPONDER, ACCESS | RESPONDER } },
	[XRC_RECV] = { { PORT | ACCESS, PATH | RESPONDER, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT },
		       { 0, REACCESS, ACCESS | IBV_QP_MIN_RNR_TIMER | REQUESTER } },
	[DC_SEND] = { { PORT, IBV_QP_PATH_MTU, REQUESTER },
		      { 0, IBV_QP_PKEY_INDEX | IBV_QP_AV, IBV_QP_MIN_RNR_TIMER } },
	[DC_RECV] = { { PORT | ACCESS, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER, ANY },
		      {} },
	[SRD] = { { PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN },
		  { 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY, IBV_QP_QKEY | IBV_QP_RNR_RETRY } },
};

static bool step_is_valid(const struct qp *qp, int from, int to, int mask)
{
	const struct masks *own = &masks[qp->transport];
	int step = to - IBV_QPS_INIT;

	mask &= ~(IBV_QP_STATE | IBV_QP_CUR_STATE);
	if (to == IBV_QPS_RESET || to == IBV_QPS_ERR)
		return !mask;
	if (step < 0 || step >= STEPS)
		return false;
	if (to == from)
		return step != TO_RTR &&
		       !(mask & ~(step == TO_INIT ? own->required : own->optional)[step]);
	return to == from + 1 && !(own->required[step] & ~mask) &&
	       !(mask & ~(own->required[step] | own->optional[step]));
}

static bool values_are_valid(const struct qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	const struct device_settings *limits = qp->device->settings;
	const struct {
		int bit;
		uint64_t value, min, max;
	} ranges[] = {
		{ IBV_QP_PORT, attr->port_num, 1, PORTS },
		{ IBV_QP_PKEY_INDEX, attr->pkey_index, 0, PKEY_TABLE_SIZE - 1 },
		{ IBV_QP_PATH_MTU, attr->path_mtu, IBV_MTU_256, IBV_MTU_4096 },
		{ IBV_QP_DEST_QPN, attr->dest_qp_num, 0, MULTICAST_QPN },
		{ IBV_QP_TIMEOUT, attr->timeout, 0, 31 },
		{ IBV_QP_MIN_RNR_TIMER, attr->min_rnr_timer, 0, 31 },
		{ IBV_QP_RETRY_CNT, attr->retry_cnt, 0, 7 },
		{ IBV_QP_RNR_RETRY, attr->rnr_retry, 0, 7 },
		{ IBV_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic, 0, limits->max_init_rd_atom },
		{ IBV_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic, 0, limits->max_rd_atom },
		{ IBV_QP_RATE_LIMIT, attr->rate_limit, 0, MAX_PACING_KBPS },
	};

	for (size_t i = 0; i < sizeof(ranges) / sizeof(*ranges); i++)
		if (mask & ranges[i].bit &&
		    (ranges[i].value < ranges[i].min || ranges[i].value > ranges[i].max))
			return false;
	if (!(mask & IBV_QP_AV) || !transport_is_connected(qp->transport))
		return true;
	return attr->ah_attr.port_num == qp->shared->attr.port_num &&
	       path_is_valid(qp->device, &attr->ah_attr);
}

static void attributes_store(struct qp *qp, const struct ibv_qp_attr *attr, int mask)
{
#define STORE(bit, field)                                                                          \
	(void)(mask & (bit) && memcpy(&qp->shared->attr.field, &attr->field, sizeof(attr->field)))
	STORE(IBV_QP_ACCESS_FLAGS, qp_access_flags);
	STORE(IBV_QP_PKEY_INDEX, pkey_index);
	STORE(IBV_QP_PORT, port_num);
	STORE(IBV_QP_QKEY, qkey);
	STORE(IBV_QP_AV, ah_attr);
	STORE(IBV_QP_PATH_MTU, path_mtu);
	STORE(IBV_QP_TIMEOUT, timeout);
	STORE(IBV_QP_RETRY_CNT, retry_cnt);
	STORE(IBV_QP_RNR_RETRY, rnr_retry);
	STORE(IBV_QP_RQ_PSN, rq_psn);
	STORE(IBV_QP_SQ_PSN, sq_psn);
	STORE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
	STORE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
	STORE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
	STORE(IBV_QP_DEST_QPN, dest_qp_num);
	STORE(IBV_QP_RATE_LIMIT, rate_limit);
#undef STORE
	if (mask & IBV_QP_RQ_PSN)
		qp->shared->expected_psn = attr->rq_psn & PSN_MASK;
	if (mask & IBV_QP_SQ_PSN)
		qp->sq.psn = attr->sq_psn & PSN_MASK;
	if (mask & IBV_QP_DEST_QPN)
		qp->peer = node_find(attr->dest_qp_num >> INDEX_BITS);
}

void qp_enter_error(struct qp *qp)
{
	bool was_working = atomic_exchange(&qp->shared->state, IBV_QPS_ERR) != IBV_QPS_ERR;

	node_quiesce(sim.node);
	schedule_cancel(qp);
	send_flush(qp);
	rq_flush(qp);
	if (was_working && qp->verbs.srq)
		event_raise(qp->verbs.context, IBV_EVENT_QP_LAST_WQE_REACHED, qp, &qp->unacked);
}

static void qp_reset(struct qp *qp)
{
	struct rq *rq = &qp->own_rq;

	qp->shared->state = IBV_QPS_RESET;
	node_quiesce(sim.node);
	schedule_cancel(qp);
	qp->shared->serial = ++sim.serial;
	qp->sq.executed = qp->sq.retired = qp->sq.posted;
	qp->sq.retries = qp->sq.rnr_retries = 0;
	qp->sq.awaits_nak = false;
	if (rq->index) {
		rq->polled = rq->shared->head;
		rq->shared->tail = rq->polled;
	}
}

static void link_timer_start(struct device *device)
{
	if (!device->settings->down_after_ns || device->down_at_ns)
		return;
	device->down_at_ns = now_ns() + device->settings->down_after_ns;
	thread_wake_by(device->down_at_ns);
}

EXPORT int ibv_modify_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask)
{
	LOCKED;
	struct qp *qp = (struct qp *)verbs;
	int from = qp->shared->state;
	int to = mask & IBV_QP_STATE ? (int)attr->qp_state : from;

	if (call_fails(__func__))
		return errno;
	if (!step_is_valid(qp, from, to, mask) || !values_are_valid(qp, attr, mask))
		return errno = EINVAL;
	attributes_store(qp, attr, mask);
	if (to == IBV_QPS_ERR)
		qp_enter_error(qp);
	else if (to == IBV_QPS_RESET)
		qp_reset(qp);
	else /* A sender may just have put it in error. */
		atomic_compare_exchange_strong(&qp->shared->state, &from, to);
	if (to == IBV_QPS_RTR) {
		verbs->qp_num = qpn_of(sim.node, verbs->handle);
		link_timer_start(qp->device);
	}
	verbs->state = to;
	if (sim.settings.null)
		null_qp_state_changed(qp);
	return 0;
}

int qp_set_rate_limit(struct ibv_qp *verbs, struct ibv_qp_rate_limit_attr *attr)
{
	LOCKED;
	struct qp *qp = (struct qp *)verbs;

	if (call_fails("ibv_modify_qp_rate_limit"))
		return errno;
	if (qp->transport != RAW || qp->shared->state != IBV_QPS_RTS ||
	    attr->rate_limit > MAX_PACING_KBPS)
		return errno = EINVAL;
	qp->shared->attr.rate_limit = attr->rate_limit;
	return 0;
}

EXPORT int ibv_query_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int,
			struct ibv_qp_init_attr *init)
{
	LOCKED;
	struct qp *qp = (struct qp *)verbs;

	if (call_fails(__func__))
		return errno;
	*attr = qp->shared->attr;
	attr->qp_state = attr->cur_qp_state = verbs->state = qp->shared->state;
	if (model_has(qp->device->settings, HIDES_ADDRESS))
		attr->ah_attr = (struct ibv_ah_attr){};
	attr->cap = qp->cap;
	*init = (struct ibv_qp_init_attr){ verbs->qp_context, verbs->send_cq, verbs->recv_cq,
					   verbs->srq,	      qp->cap,	      verbs->qp_type,
					   qp->signals_all };
	return 0;
}
