/* The mlx5dv calls that benchmarks make: capabilities and the DC transport. */
#include "sim.h"

#include <infiniband/mlx5dv.h>

struct extension {
	struct mlx5dv_qp_ex verbs;
	struct qp *qp;
};

EXPORT bool mlx5dv_is_supported(struct ibv_device *device)
{
	return ((struct device *)device)->settings->model == MODEL_CONNECTX;
}

EXPORT struct ibv_context *mlx5dv_open_device(struct ibv_device *device,
					      struct mlx5dv_context_attr *)
{
	return mlx5dv_is_supported(device) ? ibv_open_device(device) : fail_with(EOPNOTSUPP);
}

/* Reports none of the optional capabilities. */
EXPORT int mlx5dv_query_device(struct ibv_context *context, struct mlx5dv_context *attr)
{
	if (!mlx5dv_is_supported(context->device))
		return EOPNOTSUPP;
	attr->version = 0;
	attr->flags = 0;
	attr->comp_mask = 0;
	return call_fails(__func__);
}

EXPORT int mlx5dv_devx_general_cmd(struct ibv_context *, const void *, size_t, void *, size_t)
{
	return EOPNOTSUPP;
}

/* Newer than the oldest headers that we build against. Data direct is an ordinary dma-buf here. */
EXPORT struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
					   uint64_t iova, int fd, int access, int vendor_access);

struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
				    uint64_t iova, int fd, int access, int)
{
	if (!mlx5dv_is_supported(pd->context->device))
		return fail_with(EOPNOTSUPP);
	return ibv_reg_dmabuf_mr(pd, offset, length, iova, fd, access);
}

static void set_dc_address(struct mlx5dv_qp_ex *verbs, struct ibv_ah *ah, uint32_t dctn,
			   uint64_t key)
{
	struct qp *qp = ((struct extension *)verbs)->qp;

	if (sim.settings.null)
		ibv_wr_set_ud_addr(&qp->ex, ah, dctn, 0);
	else
		builder_set_address(&qp->ex, ah, dctn, key);
}

static void set_dc_address_stream(struct mlx5dv_qp_ex *verbs, struct ibv_ah *ah, uint32_t dctn,
				  uint64_t key, uint16_t)
{
	set_dc_address(verbs, ah, dctn, key);
}

static struct qp *dc_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *init,
			    const struct mlx5dv_dc_init_attr *dc)
{
	LOCKED;
	bool is_target = dc->dc_type == MLX5DV_DCTYPE_DCT;
	struct qp *qp = (struct qp *)qp_create(context, init, is_target ? DC_RECV : DC_SEND);

	if (qp && is_target)
		qp->shared->dc_key = dc->dct_access_key;
	return qp;
}

EXPORT struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context,
				       struct ibv_qp_init_attr_ex *init,
				       struct mlx5dv_qp_init_attr *vendor)
{
	bool is_dc = vendor && vendor->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_DC;
	struct extension *extension;
	struct qp *qp;

	if (!mlx5dv_is_supported(context->device))
		return fail_with(EOPNOTSUPP);
	if (is_dc != (init->qp_type == IBV_QPT_DRIVER))
		return fail_with(EINVAL);
	extension = calloc(1, sizeof(*extension));
	if (!extension)
		return nullptr;
	qp = is_dc ? dc_create(context, init, &vendor->dc_init_attr)
		   : (struct qp *)ibv_create_qp_ex(context, init);
	if (!qp) {
		free(extension);
		return nullptr;
	}
	extension->verbs.wr_set_dc_addr = set_dc_address;
	extension->verbs.wr_set_dc_addr_stream = set_dc_address_stream;
	extension->qp = qp;
	qp->vendor = extension;
	return &qp->verbs;
}

EXPORT struct mlx5dv_qp_ex *mlx5dv_qp_ex_from_ibv_qp_ex(struct ibv_qp_ex *qp)
{
	return qp ? ((struct qp *)qp)->vendor : nullptr;
}
