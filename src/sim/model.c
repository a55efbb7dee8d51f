#include "common.h"

enum {
	STANDARD = BIT(RC) | BIT(UC) | BIT(UD) | BIT(RAW) | BIT(XRC_SEND) | BIT(XRC_RECV),
	EXTENDED_VERBS = HAS_BUILDER | HAS_EXTENDED_CQS | HAS_THREAD_DOMAINS,
};

#define ROOMY_LIMITS                                                                               \
	.max_cqe = 4194303, .max_qp_wr = 32768, .max_rd_atom = 16, .max_inline_bytes = 828,        \
	.max_send_bytes = MAX_MESSAGE_BYTES

const struct model models[] = {
	[MODEL_GENERIC] = {
		.vendor_id = 0xffffff,
		.part_id = 0xfffe,
		.transports = STANDARD,
		.features = HAS_SRQS | HAS_ATOMICS | HAS_PAGING,
		ROOMY_LIMITS,
	},
	[MODEL_CONNECTX] = {
		.vendor_id = 0x02c9,
		.part_id = 4123, /* ConnectX-6 */
		.transports = STANDARD | BIT(DC_SEND) | BIT(DC_RECV),
		.features = EXTENDED_VERBS | HAS_SRQS | HAS_ATOMICS | HAS_PAGING,
		ROOMY_LIMITS,
	},
	[MODEL_EFA] = {
		.vendor_id = 0x1d0f,
		.part_id = 0xefa1,
		.transports = BIT(UD) | BIT(SRD),
		.features = EXTENDED_VERBS | ROUTES_BY_GID | NEEDS_SIGNALS | NEEDS_RETURN_ADDRESS |
			    DROPS_EMPTY_RECEIVES,
		.max_cqe = 1048576,
		.max_qp_wr = 4096,
		.max_inline_bytes = 32,
		.max_send_bytes = 8928,
	},
	[MODEL_BNXT_RE] = {
		.vendor_id = 0x14e4,
		.part_id = 0x1750, /* BCM57508 */
		.link = LINK_ROCE,
		.transports = BIT(RC) | BIT(UD) | BIT(RAW),
		.features = HAS_BUILDER | HAS_SRQS | HAS_ATOMICS | REFUSES_QPS_SILENTLY |
			    BUILDS_ONE_PLAIN_REQUEST | OVERSTATES_SRQ_LIMIT,
		.max_cqe = 1048575,
		.max_qp_wr = 65407,
		.max_rd_atom = 126,
		.max_inline_bytes = 96,
		.max_send_bytes = MAX_MESSAGE_BYTES,
	},
	[MODEL_IRDMA] = {
		.vendor_id = 0x8086,
		.part_id = 0x1592, /* E810 */
		.link = LINK_ROCE,
		.transports = BIT(RC) | BIT(UD),
		.features = HAS_EXTENDED_CQS | HAS_IWARP_IMMEDIATE | HIDES_ADDRESS | DOUBLES_CQS,
		.max_cqe = 1048574,
		.max_qp_wr = 4063,
		.max_rd_atom = 256,
		.max_init_rd_atom = 128,
		.max_inline_bytes = 101,
		.max_send_bytes = MAX_MESSAGE_BYTES,
	},
};

static void limit_default(uint64_t *limit, uint64_t value)
{
	if (*limit == LIMIT_UNSET)
		*limit = value;
}

void model_apply(struct device_settings *device)
{
	const struct model *model = model_of(device);

	if (!device->vendor_id) {
		device->vendor_id = model->vendor_id;
		device->part_id = model->part_id;
	}
	if (device->link == LINK_UNSET)
		device->link = model->link;
	device->require_grh |= device->link == LINK_ROCE;
	device->no_odp |= !model_has(device, HAS_PAGING);
	device->no_thread_domains |= !model_has(device, HAS_THREAD_DOMAINS);
	limit_default(&device->max_cqe, model->max_cqe);
	limit_default(&device->max_qp_wr, model->max_qp_wr);
	limit_default(&device->max_rd_atom, model->max_rd_atom);
	limit_default(&device->max_inline_bytes, model->max_inline_bytes);
	device->max_init_rd_atom = MIN(device->max_rd_atom, model->max_init_rd_atom ?: UINT32_MAX);
}
