/* Creating and destroying QPs. */
#include "sim.h"

static bool transport_sends(enum transport transport)
{
	return transport != XRC_RECV && transport != DC_RECV;
}

static bool transport_receives(enum transport transport)
{
	return transport != XRC_SEND && transport != XRC_RECV && transport != DC_SEND;
}

bool transport_is_offered(const struct device_settings *device, enum transport transport)
{
	if (!(model_of(device)->transports & BIT(transport)))
		return false;
	if (device->link == LINK_IWARP)
		return transport == RC;
	return transport != RAW || device->link == LINK_ROCE;
}

static int init_check(const struct device *device, const struct ibv_qp_init_attr_ex *init,
		      enum transport transport)
{
	const uint32_t known = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD |
			       IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	const struct device_settings *limits = device->settings;
	const struct ibv_qp_cap *cap = &init->cap;

	if (init->comp_mask & ~known || !transport_is_offered(limits, transport))
		return EOPNOTSUPP;
	/* Each of the flags has its opcode's bit. */
	if (init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS &&
	    (!model_has(limits, HAS_BUILDER) ||
	     (transport_sends(transport) &&
	      init->send_ops_flags & ~(uint64_t)send_opcodes(device, transport))))
		return EOPNOTSUPP;
	if (transport == XRC_RECV ? !(init->comp_mask & IBV_QP_INIT_ATTR_XRCD) || !init->xrcd
				  : !(init->comp_mask & IBV_QP_INIT_ATTR_PD) || !init->pd)
		return EINVAL;
	if (transport_sends(transport) &&
	    (!init->send_cq || cap->max_send_wr > limits->max_qp_wr ||
	     cap->max_send_sge > MAX_SGE || cap->max_inline_data > limits->max_inline_bytes))
		return EINVAL;
	if (transport_receives(transport) &&
	    (!init->recv_cq ||
	     (!init->srq && (transport == DC_RECV || cap->max_recv_wr > limits->max_qp_wr ||
			     cap->max_recv_sge > MAX_SGE))))
		return EINVAL;
	return sim.alive[OBJECT_QP] < limits->max_qp ? 0 : ENOMEM;
}

static void users_add(struct qp *qp, int change)
{
	if (qp->verbs.pd)
		((struct pd *)qp->verbs.pd)->users += change;
	if (qp->verbs.send_cq)
		((struct cq *)qp->verbs.send_cq)->users += change;
	if (qp->verbs.recv_cq)
		((struct cq *)qp->verbs.recv_cq)->users += change;
	if (qp->verbs.srq)
		((struct srq *)qp->verbs.srq)->users += change;
	if (qp->xrcd)
		qp->xrcd->users += change;
}

static void qp_describe(struct qp *qp, struct ibv_context *context,
			const struct ibv_qp_init_attr_ex *init)
{
	bool receives = transport_receives(qp->transport);

	qp->verbs.context = context;
	qp->verbs.qp_context = init->qp_context;
	qp->verbs.qp_type = init->qp_type;
	qp->verbs.pd = qp->transport == XRC_RECV ? nullptr : init->pd;
	qp->verbs.send_cq = transport_sends(qp->transport) ? init->send_cq : nullptr;
	qp->verbs.recv_cq = receives ? init->recv_cq : nullptr;
	qp->verbs.srq = receives ? init->srq : nullptr;
	qp->xrcd = qp->transport == XRC_RECV ? (struct xrcd *)init->xrcd : nullptr;
	qp->device = device_of(context);
	qp->signals_all = init->sq_sig_all;
	qp->extended = init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	qp->send_ops = qp->extended ? init->send_ops_flags : 0;
	qp->cap = init->cap;
	qp->cap.max_send_sge = MAX(qp->cap.max_send_sge, 1);
	qp->cap.max_recv_sge = MAX(qp->cap.max_recv_sge, 1);
	if (!qp->verbs.send_cq)
		qp->cap.max_send_wr = 0;
	if (!receives || init->srq)
		qp->cap.max_recv_wr = qp->cap.max_recv_sge = 0;
}

static int queues_open(struct qp *qp)
{
	size_t data_bytes =
		MAX(qp->cap.max_send_sge * sizeof(struct ibv_sge), qp->cap.max_inline_data);

	if (qp->cap.max_send_wr && !sim.settings.null) {
		qp->sq.stride = sizeof(struct request) + roundup(data_bytes, sizeof(uint64_t));
		qp->sq.entries = malloc(qp->sq.stride * qp->cap.max_send_wr);
		if (!qp->sq.entries)
			return ENOMEM;
	}
	if (!qp->verbs.recv_cq)
		return 0;
	qp->rq = qp->verbs.srq ? &((struct srq *)qp->verbs.srq)->rq : &qp->own_rq;
	if (qp->verbs.srq)
		return 0;
	if (rq_open(qp->rq, qp->verbs.pd->handle, qp->cap.max_recv_wr, qp->cap.max_recv_sge))
		return ENOMEM;
	qp->rq->drops_empty = model_has(qp->device->settings, DROPS_EMPTY_RECEIVES);
	return 0;
}

static void qp_publish(struct qp *qp)
{
	struct shared_qp *shared = &sim.node->qps[qp->verbs.handle];

	/* As on ConnectX, a DC target has no number until it is ready to receive. */
	if (qp->transport != DC_RECV)
		qp->verbs.qp_num = qpn_of(sim.node, qp->verbs.handle);
	qp->shared = shared;
	shared->transport = qp->transport;
	shared->serial = ++sim.serial;
	shared->device = qp->device->index;
	shared->pd = qp->verbs.pd ? qp->verbs.pd->handle : 0;
	shared->xrcd = qp->xrcd ? qp->xrcd->id : 0;
	shared->rq = qp->rq ? qp->rq->index : 0;
	shared->recv_cq = qp->verbs.recv_cq ? qp->verbs.recv_cq->handle : 0;
	shared->attr = (struct ibv_qp_attr){};
}

static void qp_release(struct qp *qp)
{
	rq_close(&qp->own_rq);
	free(qp->sq.entries);
	free(qp->vendor);
	sim.qps.objects[qp->verbs.handle] = nullptr;
	object_free(OBJECT_QP, qp);
}

struct ibv_qp *qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *init,
			 enum transport transport)
{
	int error = init_check(device_of(context), init, transport);
	struct qp *qp;

	if (error && error != ENOMEM && model_has(settings_of(context), REFUSES_QPS_SILENTLY))
		return nullptr;
	if (error)
		return fail_with(error);
	qp = call_fails("ibv_create_qp") ? nullptr : object_new(OBJECT_QP, sizeof(*qp));
	if (!qp)
		return nullptr;
	qp->transport = transport;
	qp_describe(qp, context, init);
	qp->verbs.handle = table_add(&sim.qps, qp);
	if (!qp->verbs.handle || queues_open(qp)) {
		qp_release(qp);
		return fail_with(ENOMEM);
	}
	qp_publish(qp);
	users_add(qp, 1);
	if (sim.settings.null)
		null_qp_open(qp);
	else if (qp->extended)
		builder_install(qp);
	if (transport == RAW)
		listeners_discover();
	qp->sq.attended = true;
	init->cap = qp->cap;
	return &qp->verbs;
}

static struct ibv_qp *qp_create_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init)
{
	LOCKED;

	switch (init->qp_type) {
	case IBV_QPT_RC:
		return qp_create(context, init, RC);
	case IBV_QPT_UC:
		return qp_create(context, init, UC);
	case IBV_QPT_UD:
		return qp_create(context, init, UD);
	case IBV_QPT_RAW_PACKET:
		return qp_create(context, init, RAW);
	case IBV_QPT_XRC_SEND:
		return qp_create(context, init, XRC_SEND);
	case IBV_QPT_XRC_RECV:
		return qp_create(context, init, XRC_RECV);
	default:
		return fail_with(EINVAL);
	}
}

EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct ibv_qp_init_attr_ex full = {};
	struct ibv_qp *qp;

	memcpy(&full, init, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	full.comp_mask = IBV_QP_INIT_ATTR_PD;
	full.pd = pd;
	qp = qp_create_ex(pd->context, &full);
	init->cap = full.cap;
	return qp;
}

EXPORT struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *verbs)
{
	struct qp *qp = (struct qp *)verbs;

	return qp->extended ? &qp->ex : nullptr;
}

EXPORT int ibv_destroy_qp(struct ibv_qp *verbs)
{
	LOCKED;
	struct qp *qp = (struct qp *)verbs;

	if (qp->rules || events_retire(verbs->context, nullptr, qp, &qp->unacked))
		return errno = EBUSY;
	qp->shared->state = IBV_QPS_RESET;
	node_quiesce(sim.node);
	schedule_cancel(qp);
	stats_note_qp(qp);
	if (sim.settings.null)
		null_qp_close(qp);
	users_add(qp, -1);
	qp_release(qp);
	return call_fails(__func__);
}

EXPORT int ibv_query_qp_data_in_order(struct ibv_qp *, enum ibv_wr_opcode, uint32_t)
{
	return 0; /* only the last byte of a write is ordered */
}

void qp_ops_install(struct context *context)
{
	context->verbs.context.ops.post_send = send_post;
	context->verbs.create_qp_ex = qp_create_ex;
	context->verbs.modify_qp_rate_limit = qp_set_rate_limit;
}
