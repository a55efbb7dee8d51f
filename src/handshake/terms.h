#pragma once

#include "handshake/peer.h"

/* What both protocols settle besides the workload. */
struct terms {
	uint32_t cycle_bytes, cache_line_bytes;
	uint32_t mtu; /* enum ibv_mtu */
	uint32_t largest_message_bytes;
	uint32_t max_reads;
	bool reorders;
};

/* What this host and all its ports in use can do. */
struct terms terms_ours(const struct adapters *adapters, const struct config *config);

/* Checks the peer's terms, and applies what both can do to `peer`, the ports and the sizes. */
int terms_settle(struct peer *peer, struct config *config, struct adapters *adapters,
		 const struct terms *theirs);
