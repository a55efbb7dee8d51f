#include "resources/vendor.h"

#ifdef HAVE_MLX5DV

#include "base/failure.h"

#include <infiniband/mlx5dv.h>

/* No record carries it, so both ends must know it. It is stock's. */
#define DC_ACCESS_KEY 0xffeeddcc

static bool is_mlx5(const struct device *device)
{
	return device_is_mellanox(device) && mlx5dv_is_supported(device->context->device);
}

#if HAVE_DECL_MLX5DV_QP_CREATE_OOO_DP

#define REORDER_FLAG MLX5DV_QP_CREATE_OOO_DP
#define REORDER_DEPTH reorder_depth

static uint32_t reorder_depth(const struct device *device, enum transport transport)
{
	struct mlx5dv_context abilities = { .comp_mask = MLX5DV_CONTEXT_MASK_OOO_RECV_WRS };

	if (!is_mlx5(device) || mlx5dv_query_device(device->context, &abilities) ||
	    !(abilities.comp_mask & MLX5DV_CONTEXT_MASK_OOO_RECV_WRS))
		return 0;
	switch (transport) {
	case TRANSPORT_RC:
		return abilities.ooo_recv_wrs_caps.max_rc;
	case TRANSPORT_UC:
		return abilities.ooo_recv_wrs_caps.max_uc;
	case TRANSPORT_UD:
		return abilities.ooo_recv_wrs_caps.max_ud;
	case TRANSPORT_XRC:
		return abilities.ooo_recv_wrs_caps.max_xrc;
	case TRANSPORT_DC:
		return abilities.ooo_recv_wrs_caps.max_dct;
	default:
		return 0;
	}
}

#else

#define REORDER_FLAG 0
#define REORDER_DEPTH nullptr

#endif

static int check_dc(const struct device *device, const struct config *)
{
	if (!is_mlx5(device))
		return fail(STATUS_UNSUPPORTED, "-c DC needs an mlx5 device, and %s is not one",
			    device->name);
	return 0;
}

static struct ibv_qp *create_qp(const struct endpoint *endpoint, struct connection *connection,
				struct ibv_qp_init_attr_ex *attr)
{
	bool dc = attr->qp_type == IBV_QPT_DRIVER;
	bool initiator = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	struct mlx5dv_qp_init_attr own = {};
	struct ibv_qp *qp;

	if (endpoint->reorders) {
		own.comp_mask |= MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
		own.create_flags = REORDER_FLAG;
	}
	if (dc) {
		own.comp_mask |= MLX5DV_QP_INIT_ATTR_MASK_DC;
		own.dc_init_attr.dc_type = initiator ? MLX5DV_DCTYPE_DCI : MLX5DV_DCTYPE_DCT;
		if (!initiator)
			own.dc_init_attr.dct_access_key = DC_ACCESS_KEY;
	}
	qp = mlx5dv_create_qp(endpoint->plan.device->context, attr, &own);
	if (qp && dc && initiator)
		connection->dc_qp = mlx5dv_qp_ex_from_ibv_qp_ex(ibv_qp_to_qp_ex(qp));
	return qp;
}

static void set_dc_destination(const struct connection *connection)
{
	mlx5dv_wr_set_dc_addr(connection->dc_qp, connection->ah, connection->remote.target_qpn,
			      DC_ACCESS_KEY);
}

const struct vendor_ops mlx5_ops = {
	.check = check_dc,
	.create_qp = create_qp,
	.set_destination = set_dc_destination,
	.reorder_depth = REORDER_DEPTH,
};

#else

const struct vendor_ops mlx5_ops;

#endif
