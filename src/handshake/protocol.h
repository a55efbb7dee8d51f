#pragma once

#include "handshake/peer.h"
#include "handshake/version_field.h"

/* What stock's protocol and the native one each provide. peer.h has the contracts. */
struct protocol {
	size_t session_bytes;
	int (*agree)(struct peer *peer, struct config *config, struct adapters *adapters,
		     const struct version_field *theirs);
	int (*exchange_addresses)(struct peer *peer);
	int (*confirm)(struct peer *peer);
	int (*begin_run)(struct peer *peer, uint32_t index);
	int (*attend)(struct peer *peer, struct peer_news *news);
	int (*end_run)(struct peer *peer, uint32_t index, const struct measurement *ours,
		       struct measurement *theirs, uint32_t *size_bytes);
	int (*finish)(struct peer *peer);
	void (*close)(struct peer *peer); /* may be nullptr */
};

extern const struct protocol stock_protocol, native_protocol;

struct link {
	struct endpoint *endpoint;
	struct connection *connection;
	struct rdma_cm_id *id; /* with -R */
	uint32_t remote_qpn;   /* with -R, where rdma_cm tells; else 0 */
};

static inline bool peer_is_server(const struct peer *peer)
{
	return peer->config->control.host != nullptr;
}

/* "the server at 192.0.2.1". Returned by value, for use as an argument: peer_name(peer).text */
struct peer_name {
	char text[96];
} peer_name(const struct peer *peer);

/* The status for a fault of the peer's or the channel's at this stage. */
int peer_fault_status(const struct peer *peer);
