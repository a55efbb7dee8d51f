/* Shared receive queues. */
#include "sim.h"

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
	const struct device_settings *device = settings_of(context);
	struct srq *srq;

	if (!model_has(device, HAS_SRQS))
		return fail_with(EOPNOTSUPP);
	if (type > IBV_SRQT_XRC || (init->comp_mask & needs) != needs || !init->attr.max_wr ||
	    init->attr.max_wr > device->max_qp_wr - model_has(device, OVERSTATES_SRQ_LIMIT) ||
	    init->attr.max_sge > MAX_SGE)
		return fail_with(EINVAL);
	srq = call_fails("ibv_create_srq") ? nullptr : object_new(OBJECT_SRQ, sizeof(*srq));
	if (!srq)
		return nullptr;
	if (rq_open(&srq->rq, init->pd->handle, init->attr.max_wr, MAX(init->attr.max_sge, 1))) {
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

/* No benchmark arms or resizes an SRQ. These keep the real library's versions off our objects. */
EXPORT int ibv_modify_srq(struct ibv_srq *, struct ibv_srq_attr *, int)
{
	return errno = EOPNOTSUPP;
}

EXPORT int ibv_query_srq(struct ibv_srq *, struct ibv_srq_attr *)
{
	return errno = EOPNOTSUPP;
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

	if (srq->users)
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

void srq_ops_install(struct context *context)
{
	context->verbs.context.ops.post_srq_recv = srq_post_receive;
	context->verbs.create_srq_ex = srq_create_ex;
	context->verbs.get_srq_num = srq_get_number;
}
