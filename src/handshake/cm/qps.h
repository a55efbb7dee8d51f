#pragma once

#include "handshake/cm/events.h"
#include "handshake/protocol.h"

/*
 * -R: connects the QPs that the endpoints made. rdma_cm is told only their numbers, and we make the
 * state changes that it prescribes, so that the same options apply as without it.
 */

struct cm_qps {
	struct rdma_event_channel *events;
	struct rdma_cm_id *listener;
	uint32_t started, connected;
};

/* A server is listening when this returns, on the port of the control connection. */
int cm_qps_open(struct peer *peer);

/* Brings every link's QP to RTS. Fails after `patience_ns` without progress. */
int cm_qps_connect(struct peer *peer, uint64_t patience_ns);

void cm_qps_close(struct peer *peer);

/* qp_state.c. `offered` is from the peer's request or reply. */
int cm_qp_make_ready(const struct peer *peer, struct link *link,
		     const struct rdma_conn_param *offered);
int cm_qp_make_ready_for_datagrams(const struct peer *peer, struct link *link,
				   const struct ibv_ah_attr *path);

/* Tells a stock server, by a datagram, where to send its own. */
int cm_qp_introduce(const struct peer *peer, const struct link *link, uint32_t remote_qpn);
