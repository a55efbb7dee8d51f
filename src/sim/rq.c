/* Receive queues, and posting to a QP's own. */
#include "sim.h"

static size_t rq_bytes(const struct shared_rq *rq)
{
	return (size_t)(rq->mask + 1) * rq->stride;
}

static struct receive *rq_entry(struct node *node, const struct shared_rq *rq, uint32_t position)
{
	return (struct receive *)(node->arena + rq->entries +
				  (size_t)(position & rq->mask) * rq->stride);
}

int rq_open(struct rq *rq, uint32_t pd, uint32_t depth, uint32_t max_sge)
{
	struct shared_rq *shared;

	*rq = (struct rq){ .index = table_add(&sim.rqs, rq), .depth = depth, .max_sge = max_sge };
	if (!rq->index)
		return ENOMEM;
	shared = rq->shared = memset(&sim.node->rqs[rq->index], 0, sizeof(*shared));
	shared->pd = pd;
	shared->mask = power_of_two_above(depth) - 1;
	shared->stride = sim.settings.null
				 ? sizeof(uint64_t)
				 : sizeof(struct receive) + max_sge * sizeof(struct ibv_sge);
	shared->entries = arena_alloc(rq_bytes(shared));
	rq->null = (struct null_rq){ .wr_ids = (uint64_t *)rq_entry(sim.node, shared, 0),
				     .mask = shared->mask };
	return shared->entries ? 0 : ENOMEM;
}

void rq_close(struct rq *rq)
{
	if (!rq->index)
		return;
	arena_free(rq->shared->entries, rq_bytes(rq->shared));
	sim.rqs.objects[rq->index] = nullptr;
}

struct receive *rq_peek(struct node *node, struct shared_rq *rq)
{
	return rq->head == rq->tail ? nullptr : rq_entry(node, rq, rq->tail);
}

void rq_flush(struct qp *qp)
{
	struct shared_rq *rq = qp->own_rq.shared;

	for (struct receive *receive; rq && (receive = rq_peek(sim.node, rq)); rq->tail++)
		cq_push_local((struct cq *)qp->verbs.recv_cq,
			      &(struct completion){ .wc = { .wr_id = receive->wr_id,
							    .status = IBV_WC_WR_FLUSH_ERR,
							    .qp_num = qp->verbs.qp_num },
						    .qp_serial = qp->shared->serial });
}

int rq_post(struct rq *rq, uint32_t freed, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	for (; wr; wr = wr->next) {
		struct receive *receive = rq_entry(sim.node, rq->shared, rq->shared->head);
		bool full = rq->shared->head - freed >= rq->depth;

		if (full || (uint32_t)wr->num_sge > rq->max_sge) {
			*bad = wr;
			return full ? ENOMEM : EINVAL;
		}
		if (!wr->num_sge && rq->drops_empty)
			continue;
		receive->wr_id = wr->wr_id;
		receive->num_sge = wr->num_sge;
		for (int i = 0; i < wr->num_sge; i++)
			receive->sges[i] = wr->sg_list[i];
		rq->shared->head++;
	}
	return 0;
}

static int qp_post_receive(struct ibv_qp *verbs, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	LOCKED;
	struct qp *qp = (struct qp *)verbs;
	struct rq *rq = &qp->own_rq;
	int error = data_call_fails(CALL_POST_RECV);
	uint32_t head;

	if (error || !rq->index || qp->shared->state == IBV_QPS_RESET) {
		*bad = wr;
		return error ?: EINVAL;
	}
	head = rq->shared->head;
	error = rq_post(rq, rq->polled, wr, bad);
	qp->counts.receives_posted += rq->shared->head - head;
	if (qp->shared->state == IBV_QPS_ERR)
		qp_enter_error(qp);
	return error;
}

void rq_ops_install(struct context *context)
{
	context->verbs.context.ops.post_recv = qp_post_receive;
}
