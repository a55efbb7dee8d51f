/* --null: polling, receives and events. */
#include "null.h"

static LIST_HEAD(, cq) watched;

int null_cq_open(struct cq *cq)
{
	size_t bytes = (cq->shared->mask + 1) * sizeof(struct null_completion);

	cq->null.mask = cq->shared->mask;
	cq->null.entries = aligned_alloc(CACHE_LINE, roundup(bytes, CACHE_LINE));
	if (!cq->null.entries)
		return ENOMEM;
	if (cq->verbs.channel)
		LIST_INSERT_HEAD(&watched, cq, null.link);
	return 0;
}

void null_cq_close(struct cq *cq)
{
	if (cq->null.entries && cq->verbs.channel)
		LIST_REMOVE(cq, null.link);
	free(cq->null.entries);
}

void null_receiver_add(struct qp *qp)
{
	struct null_cq *cq = &((struct cq *)qp->verbs.recv_cq)->null;

	qp->null.receives = true;
	LIST_INSERT_HEAD(&cq->receivers, qp, null.link);
	cq->next_receiver = qp;
}

void null_qp_close(struct qp *qp)
{
	struct cq *send_cq = (struct cq *)qp->verbs.send_cq,
		  *recv_cq = (struct cq *)qp->verbs.recv_cq;

	if (qp->null.receives) {
		LIST_REMOVE(qp, null.link);
		recv_cq->null.next_receiver = LIST_FIRST(&recv_cq->null.receivers);
	}
	if (qp->null.posted != qp->null.retired) {
		struct null_cq *cq = &send_cq->null;
		uint32_t kept = cq->tail;

		for (uint32_t i = cq->tail; i != cq->head; i++)
			if (cq->entries[i & cq->mask].qp != qp)
				cq->entries[kept++ & cq->mask] = cq->entries[i & cq->mask];
		cq->head = kept;
	}
}

/* Finds the shape of the next message, and how many that have arrived share it. */
static void run_find(struct null_qp *null, uint64_t received, uint64_t arrived)
{
	struct null_inbox *inbox = null->inbox;
	uint32_t runs = LOAD(&inbox->runs);
	enum ibv_wr_opcode opcode;
	uint64_t shape;

	null->run_end = arrived;
	for (null->run = MAX(null->run, runs - MIN(runs, NULL_RUNS)); null->run + 1 < runs;
	     null->run++) {
		uint64_t next = LOAD(&inbox->run[(null->run + 1) % NULL_RUNS].first);

		if (next > received) {
			null->run_end = MIN(arrived, next);
			break;
		}
	}
	shape = LOAD(&inbox->run[null->run % NULL_RUNS].shape);
	opcode = (uint32_t)shape;
	null->wc.byte_len = (shape >> 32) + null->header_bytes;
	null->wc.opcode =
		opcode == IBV_WR_RDMA_WRITE_WITH_IMM ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV;
	null->wc.wc_flags = opcode == IBV_WR_SEND ? 0 : IBV_WC_WITH_IMM;
	null->wc.imm_data = LOAD(&inbox->imm_data);
}

static int receives_take(struct qp *qp, int count, struct ibv_wc *wcs)
{
	struct null_qp *null = &qp->null;
	struct null_rq *rq = &qp->rq->null;
	uint64_t received = LOAD(&null->received);
	uint32_t tail = rq->tail;

	if (received >= null->run_end) {
		uint64_t arrived = LOAD(&null->inbox->count);

		if (arrived <= received)
			return 0;
		run_find(null, received, arrived);
	}
	count = MIN(null->run_end - received, MIN((uint32_t)count, rq->head - tail));
	for (int i = 0; i < count; i++) {
		wcs[i] = null->wc;
		wcs[i].wr_id = rq->wr_ids[tail++ & rq->mask];
	}
	rq->tail = tail;
	STORE(&null->received, received + count);
	return count;
}

/* Takes turns among the QPs, and stops at the first that has anything. */
[[gnu::noinline]] static int receivers_poll(struct null_cq *cq, int count, struct ibv_wc *wcs,
					    int found)
{
	struct qp *first = cq->next_receiver, *qp = first;
	int taken;

	do {
		if (qp->null.sent != qp->null.announced)
			null_announce(&qp->null);
		taken = receives_take(qp, count - found, wcs + found);
		qp = LIST_NEXT(qp, null.link) ?: LIST_FIRST(&cq->receivers);
	} while (!taken && qp != first);
	cq->next_receiver = qp;
	return found + taken;
}

static int null_poll(struct ibv_cq *verbs, int count, struct ibv_wc *wcs)
{
	struct null_cq *cq = &((struct cq *)verbs)->null;
	uint32_t tail = cq->tail, waiting = cq->head - tail;
	uint32_t found = MIN(waiting, (uint32_t)count);

	if (UNLIKELY(waiting > (uint32_t)verbs->cqe))
		return -EOVERFLOW;
	cq->tail = tail + found;
	for (struct ibv_wc *wc = wcs; wc < wcs + found; wc++) {
		const struct null_completion *entry = &cq->entries[tail++ & cq->mask];
		struct qp *qp = entry->qp;

		qp->null.retired = entry->retires;
		wc->wr_id = entry->wr_id;
		wc->status = IBV_WC_SUCCESS;
		wc->opcode = entry->opcode;
		wc->byte_len = qp->null.length;
		wc->qp_num = qp->verbs.qp_num;
	}
	if (cq->next_receiver && found < (uint32_t)count)
		return receivers_poll(cq, count, wcs, found);
	return found;
}

static inline int receives_add(struct rq *rq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct null_rq *null = &rq->null;

	do {
		if (UNLIKELY(null->head - null->tail >= rq->depth)) {
			*bad = wr;
			return ENOMEM;
		}
		null->wr_ids[null->head++ & null->mask] = wr->wr_id;
		wr = wr->next;
	} while (wr);
	return 0;
}

[[gnu::noinline]] static int first_receives_add(struct qp *qp, struct ibv_recv_wr *wr,
						struct ibv_recv_wr **bad)
{
	LOCKED;

	if (!qp->own_rq.index) {
		*bad = wr;
		return EINVAL;
	}
	null_receiver_add(qp);
	return receives_add(&qp->own_rq, wr, bad);
}

static int null_post_receive(struct ibv_qp *verbs, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct qp *qp = (struct qp *)verbs;

	if (UNLIKELY(!qp->null.receives))
		return first_receives_add(qp, wr, bad);
	return receives_add(&qp->own_rq, wr, bad);
}

static int null_post_srq_receive(struct ibv_srq *srq, struct ibv_recv_wr *wr,
				 struct ibv_recv_wr **bad)
{
	return receives_add(&((struct srq *)srq)->rq, wr, bad);
}

void null_cq_fire(struct cq *cq)
{
	if (LOAD(&cq->shared->arming) && atomic_exchange(&cq->shared->arming, UNARMED)) {
		LOCKED;

		event_raise_completion(cq);
	}
}

static void receivers_check(struct cq *cq)
{
	struct qp *qp;

	LIST_FOREACH(qp, &cq->null.receivers, null.link)
	{
		if (qp->null.inbox->count > qp->null.received) {
			if (atomic_exchange(&cq->shared->arming, UNARMED))
				event_raise_completion(cq);
			return;
		}
	}
}

/* Senders raise no events, which would cost them a fence. The device thread looks instead. */
static int null_arm(struct ibv_cq *verbs, int)
{
	LOCKED;
	struct cq *cq = (struct cq *)verbs;

	cq->shared->arming = ARMED;
	receivers_check(cq);
	thread_wake_by(now_ns() + NULL_WATCH_NS);
	return 0;
}

bool null_watch(void)
{
	bool any_armed = false;
	struct cq *cq;

	LIST_FOREACH(cq, &watched, null.link)
	{
		if (cq->shared->arming) {
			receivers_check(cq);
			any_armed = true;
		}
	}
	return any_armed;
}

void null_forget(void)
{
	LIST_INIT(&watched);
}

void null_ops_install(struct context *context)
{
	struct ibv_context_ops *ops = &context->verbs.context.ops;

	ops->post_send = null_post_send;
	ops->post_recv = null_post_receive;
	ops->post_srq_recv = null_post_srq_receive;
	ops->poll_cq = null_poll;
	ops->req_notify_cq = null_arm;
}
