/* Receive queues, both a QP's own and shared ones. */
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

/* The table's entry matters only for an SRQ, whose limit event needs it. */
int rq_open(struct rq *rq, struct srq *owner, uint32_t pd, uint32_t depth, uint32_t max_sge)
{
	struct shared_rq *shared;

	*rq = (struct rq){ .index = table_add(&sim.rqs, owner ?: (void *)rq),
			   .depth = depth,
			   .max_sge = max_sge };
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
	sim.rqs.objects[rq->index] = NULL;
}

struct receive *rq_peek(struct node *node, struct shared_rq *rq)
{
	return rq->head == rq->tail ? NULL : rq_entry(node, rq, rq->tail);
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

/* Entries before `freed` may be used again. */
static int rq_post(struct rq *rq, uint32_t freed, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	for (; wr; wr = wr->next) {
		struct receive *receive = rq_entry(sim.node, rq->shared, rq->shared->head);
		bool full = rq->shared->head - freed >= rq->depth;

		if (full || (uint32_t)wr->num_sge > rq->max_sge) {
			*bad = wr;
			return full ? ENOMEM : EINVAL;
		}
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

static int srq_post_receive(struct ibv_srq *verbs, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	LOCKED;
	struct rq *rq = &((struct srq *)verbs)->rq;

	if (data_call_fails(CALL_POST_SRQ_RECV)) {
		*bad = wr;
		return errno;
	}
	return rq_post(rq, rq->shared->tail, wr, bad);
}

static struct ibv_srq *srq_create_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *init)
{
	LOCKED;
	const uint32_t xrc_needs =
		IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
	enum ibv_srq_type type =
		init->comp_mask & IBV_SRQ_INIT_ATTR_TYPE ? init->srq_type : IBV_SRQT_BASIC;
	uint32_t needs = type == IBV_SRQT_XRC ? xrc_needs : IBV_SRQ_INIT_ATTR_PD;
	struct srq *srq;

	if (type > IBV_SRQT_XRC || (init->comp_mask & needs) != needs || !init->attr.max_wr ||
	    init->attr.max_wr > device_of(context)->settings->max_qp_wr ||
	    init->attr.max_sge > MAX_SGE)
		return fail_with(EINVAL);
	srq = call_fails("ibv_create_srq") ? NULL : object_new(OBJECT_SRQ, sizeof(*srq));
	if (!srq)
		return NULL;
	if (rq_open(&srq->rq, srq, init->pd->handle, init->attr.max_wr,
		    MAX(init->attr.max_sge, 1))) {
		rq_close(&srq->rq);
		object_free(OBJECT_SRQ, srq);
		return fail_with(ENOMEM);
	}
	srq->verbs = (struct ibv_srq){ .context = context,
				       .srq_context = init->srq_context,
				       .pd = init->pd,
				       .handle = srq->rq.index };
	((struct pd *)init->pd)->users++;
	if (type == IBV_SRQT_XRC) {
		srq->cq = (struct cq *)init->cq;
		srq->cq->users++;
		srq->xrcd = (struct xrcd *)init->xrcd;
		srq->xrcd->users++;
		srq->rq.shared->cq = init->cq->handle;
		srq->rq.shared->xrcd = srq->xrcd->id;
	}
	return &srq->verbs;
}

EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	return srq_create_ex(pd->context,
			     &(struct ibv_srq_init_attr_ex){ .srq_context = init->srq_context,
							     .attr = init->attr,
							     .comp_mask = IBV_SRQ_INIT_ATTR_PD,
							     .pd = pd });
}

EXPORT int ibv_modify_srq(struct ibv_srq *verbs, struct ibv_srq_attr *attr, int mask)
{
	struct rq *rq = &((struct srq *)verbs)->rq;

	if (call_fails(__func__))
		return errno;
	if (mask != IBV_SRQ_LIMIT || attr->srq_limit > rq->depth)
		return errno = EINVAL;
	rq->shared->limit = attr->srq_limit;
	return 0;
}

EXPORT int ibv_query_srq(struct ibv_srq *verbs, struct ibv_srq_attr *attr)
{
	struct rq *rq = &((struct srq *)verbs)->rq;

	*attr = (struct ibv_srq_attr){ rq->depth, rq->max_sge, rq->shared->limit };
	return call_fails(__func__);
}

static int srq_get_number(struct ibv_srq *srq, uint32_t *number)
{
	*number = srq->handle;
	return call_fails("ibv_get_srq_num");
}

EXPORT int ibv_destroy_srq(struct ibv_srq *verbs)
{
	LOCKED;
	struct srq *srq = (struct srq *)verbs;

	if (srq->users || events_retire(verbs->context, NULL, srq, &srq->unacked))
		return errno = EBUSY;
	if (srq->xrcd) {
		srq->rq.shared->xrcd = 0;
		node_quiesce(sim.node);
		srq->xrcd->users--;
		srq->cq->users--;
	}
	((struct pd *)verbs->pd)->users--;
	rq_close(&srq->rq);
	object_free(OBJECT_SRQ, srq);
	return call_fails(__func__);
}

void rq_ops_install(struct context *context)
{
	context->verbs.context.ops.post_recv = qp_post_receive;
	context->verbs.context.ops.post_srq_recv = srq_post_receive;
	context->verbs.create_srq_ex = srq_create_ex;
	context->verbs.get_srq_num = srq_get_number;
}
