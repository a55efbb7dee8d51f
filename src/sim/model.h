/* What each --model offers and refuses. The rules are its provider's; most limits are typical. */
#ifndef SIM_MODEL_H
#define SIM_MODEL_H

#include "settings.h"

/* A bit mask. */
enum feature {
	HAS_BUILDER = 1 << 0, /* ibv_wr_* */
	HAS_EXTENDED_CQS = 1 << 1,
	HAS_THREAD_DOMAINS = 1 << 2,
	HAS_SRQS = 1 << 3,
	HAS_ATOMICS = 1 << 4,
	HAS_PAGING = 1 << 5,
	HAS_IWARP_IMMEDIATE = 1 << 6, /* on writes */

	/* efa */
	ROUTES_BY_GID = 1 << 8,
	NEEDS_SIGNALS = 1 << 9,
	NEEDS_RETURN_ADDRESS = 1 << 10, /* a handle for the peer, to serve its reads and writes */
	DROPS_EMPTY_RECEIVES = 1 << 11,

	/* bnxt_re */
	REFUSES_QPS_SILENTLY = 1 << 12,	    /* with errno unchanged */
	BUILDS_ONE_PLAIN_REQUEST = 1 << 13, /* and spoils a longer batch, or inline data */
	OVERSTATES_SRQ_LIMIT = 1 << 14,

	/* irdma */
	HIDES_ADDRESS = 1 << 15, /* from ibv_query_qp() */
	DOUBLES_CQS = 1 << 16,
};

struct model {
	uint32_t vendor_id, part_id;
	enum link_kind link;
	unsigned transports; /* a bit for each enum transport */
	unsigned features;
	uint64_t max_cqe, max_qp_wr, max_rd_atom, max_inline_bytes;
	uint32_t max_init_rd_atom; /* 0 for max_rd_atom */
	uint32_t max_send_bytes;
};

extern const struct model models[];

static inline const struct model *model_of(const struct device_settings *device)
{
	return &models[device->model];
}

static inline bool model_has(const struct device_settings *device, enum feature feature)
{
	return model_of(device)->features & feature;
}

/* Fills in what the options left unset. */
void model_apply(struct device_settings *device);

#endif
