#include "sim.h"

#include <endian.h>

EXPORT struct ibv_device **(ibv_get_device_list)(int *count)
{
	struct ibv_device **list;
	int listed;

	sim_init();
	if (call_fails(__func__))
		return nullptr;
	list = calloc(DEVICES + 1, sizeof(struct ibv_device *));
	listed = list && !sim.settings.no_devices ? DEVICES : 0;
	for (int i = 0; i < listed; i++)
		list[i] = &sim.devices[i].verbs;
	if (count)
		*count = listed;
	return list;
}

EXPORT void ibv_free_device_list(struct ibv_device **list)
{
	free(list);
}

EXPORT const char *ibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

EXPORT int ibv_get_device_index(struct ibv_device *device)
{
	return ((struct device *)device)->index;
}

EXPORT __be64 ibv_get_device_guid(struct ibv_device *device)
{
	return htobe64(GUID_BASE + port_lid(ibv_get_device_index(device), 1));
}

static void device_describe(struct device *device, struct ibv_device_attr *attr)
{
	const struct device_settings *settings = device->settings;

	*attr = (struct ibv_device_attr){
		.fw_ver = PACKAGE_VERSION,
		.node_guid = ibv_get_device_guid(&device->verbs),
		.sys_image_guid = ibv_get_device_guid(&device->verbs),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = ~0xfffULL,
		.vendor_id = settings->vendor_id,
		.vendor_part_id = settings->part_id,
		.max_qp = settings->max_qp,
		.max_qp_wr = settings->max_qp_wr,
		.device_cap_flags = IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_SYS_IMAGE_GUID |
				    IBV_DEVICE_MANAGED_FLOW_STEERING |
				    (transport_is_offered(settings, XRC_SEND) ? IBV_DEVICE_XRC : 0),
		.max_sge = MAX_SGE,
		.max_sge_rd = MAX_SGE,
		.max_cq = TABLE_SIZE - 1,
		.max_cqe = settings->max_cqe,
		.max_mr = TABLE_SIZE - 1,
		.max_pd = INT_MAX,
		.max_qp_rd_atom = settings->max_rd_atom,
		.max_qp_init_rd_atom = settings->max_init_rd_atom,
		.max_res_rd_atom = settings->max_rd_atom * settings->max_qp,
		.atomic_cap = send_opcodes(device, RC) & BIT(IBV_WR_ATOMIC_FETCH_AND_ADD)
				      ? IBV_ATOMIC_HCA
				      : IBV_ATOMIC_NONE,
		.max_mcast_grp = TABLE_SIZE - 1,
		.max_mcast_qp_attach = TABLE_SIZE - 1,
		.max_total_mcast_qp_attach = TABLE_SIZE - 1,
		.max_ah = INT_MAX,
		.max_srq = model_has(settings, HAS_SRQS) ? TABLE_SIZE - 1 : 0,
		.max_srq_wr = settings->max_qp_wr,
		.max_srq_sge = MAX_SGE,
		.max_pkeys = PKEY_TABLE_SIZE,
		.phys_port_cnt = PORTS,
	};
}

EXPORT int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	if (call_fails(__func__))
		return errno;
	device_describe(device_of(context), attr);
	return 0;
}

static int device_query_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *,
			   struct ibv_device_attr_ex *attr, size_t size)
{
	const uint32_t paged = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_WRITE |
			       IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC |
			       IBV_ODP_SUPPORT_SRQ_RECV;
	struct device *device = device_of(context);
	struct ibv_device_attr_ex full = {
		.packet_pacing_caps = { 1, MAX_PACING_KBPS, BIT(IBV_QPT_RAW_PACKET) },
		.max_dm_size = DM_BYTES,
		.phys_port_cnt_ex = PORTS,
	};

	if (call_fails("ibv_query_device_ex"))
		return errno;
	device_describe(device, &full.orig_attr);
	full.device_cap_flags_ex = full.orig_attr.device_cap_flags;
	if (!device->settings->no_odp) {
		full.odp_caps = (struct ibv_odp_caps){ IBV_ODP_SUPPORT, { paged, paged, paged } };
		full.xrc_odp_caps = paged;
	}
	answer_copy(attr, size, &full, sizeof(full));
	return 0;
}

static void context_init(struct context *context, struct device *device)
{
	struct ibv_context *verbs = &context->verbs.context;

	context->verbs.sz = sizeof(context->verbs);
	context->verbs.query_port = port_query;
	context->verbs.query_device_ex = device_query_ex;
	verbs->device = &device->verbs;
	verbs->cmd_fd = -1;
	verbs->async_fd = context->async.fd;
	verbs->num_comp_vectors = COMP_VECTORS;
	verbs->abi_compat = __VERBS_ABI_IS_EXTENDED;
	domain_ops_install(context);
	memory_ops_install(context);
	dm_ops_install(context);
	cq_ops_install(context);
	rq_ops_install(context);
	srq_ops_install(context);
	qp_ops_install(context);
	flow_ops_install(context);
	if (sim.settings.null)
		null_ops_install(context);
}

EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	LOCKED;
	struct context *context =
		call_fails(__func__) ? nullptr : object_new(OBJECT_CONTEXT, sizeof(*context));
	int error;

	if (!context)
		return nullptr;
	error = event_queue_open(&context->async);
	if (error) {
		object_free(OBJECT_CONTEXT, context);
		return fail_with(error);
	}
	context_init(context, (struct device *)device);
	LIST_INSERT_HEAD(&sim.contexts, context, link);
	return &context->verbs.context;
}

EXPORT int ibv_close_device(struct ibv_context *verbs)
{
	LOCKED;
	struct context *context = context_of(verbs);

	LIST_REMOVE(context, link);
	event_queue_close(&context->async);
	object_free(OBJECT_CONTEXT, context);
	return call_fails(__func__) ? -1 : 0;
}
