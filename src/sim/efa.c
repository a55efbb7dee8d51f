/* The efadv calls that benchmarks make: capabilities and the SRD transport. */
#include "sim.h"

#include <infiniband/efadv.h>

/* EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE, which older headers lack. */
enum {
	CAPS_RDMA_WRITE = 1 << 3
};

EXPORT int efadv_query_device(struct ibv_context *context, struct efadv_device_attr *attr,
			      uint32_t size)
{
	const struct device_settings *settings = settings_of(context);
	struct efadv_device_attr full = {
		.max_sq_wr = settings->max_qp_wr,
		.max_rq_wr = settings->max_qp_wr,
		.max_sq_sge = MAX_SGE,
		.max_rq_sge = MAX_SGE,
		.inline_buf_size = settings->max_inline_bytes,
		.device_caps = EFADV_DEVICE_ATTR_CAPS_RDMA_READ | EFADV_DEVICE_ATTR_CAPS_RNR_RETRY |
			       CAPS_RDMA_WRITE,
		.max_rdma_size = MAX_MESSAGE_BYTES,
	};

	if (settings->model != MODEL_EFA)
		return EOPNOTSUPP;
	answer_copy(attr, size, &full, sizeof(full));
	return call_fails(__func__);
}

EXPORT struct ibv_qp *efadv_create_qp_ex(struct ibv_context *context,
					 struct ibv_qp_init_attr_ex *init,
					 struct efadv_qp_init_attr *vendor, uint32_t)
{
	LOCKED;
	struct qp *qp;

	if (init->qp_type != IBV_QPT_DRIVER || vendor->driver_qp_type != EFADV_QP_DRIVER_TYPE_SRD)
		return fail_with(EINVAL);
	qp = (struct qp *)qp_create(context, init, SRD);
	if (!qp)
		return nullptr;
	/* SRD has no attributes for its retransmissions, so it gets RC's usual ones. */
	qp->shared->attr.timeout = 14;
	qp->shared->attr.retry_cnt = qp->shared->attr.rnr_retry = 7;
	return &qp->verbs;
}
