#pragma once

#include "handshake/channel/carrier.h"
#include "handshake/cm/events.h"

/*
 * A channel's bytes as SENDs on an RC QP. Stock keeps to turns, so each of its messages is one SEND
 * and needs no flow control. Two of ours cut their frames into chunks, of which so many may be
 * unanswered; an empty SEND gives half of them back. (iWARP has no "receiver not ready".)
 */

#define CM_CHUNK_BYTES 512
#define CM_WINDOW 16
#define CM_DEPTH (CM_WINDOW + 2)

struct cm_stream {
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_pd *pd;
	struct ibv_comp_channel *completions;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	int epoll_fd; /* over both kinds of event */

	uint32_t posted, completed;	 /* requests on the send queue */
	uint32_t unanswered, uncredited; /* chunks: ours, and the peer's */
	uint64_t posted_ns, timeout_ns;
	bool probed; /* the last request was a keepalive */
	struct cm_chunks {
		uint8_t out[CM_DEPTH][CM_CHUNK_BYTES], in[CM_DEPTH][CM_CHUNK_BYTES];
	} chunks;
};

/* The control QP only sends, and tries as long as it can. */
#define CM_CONTROL_PARAMETERS { .retry_count = 7, .rnr_retry_count = 7 }

/* Gives the channel a stream that has only its `events`. */
int cm_stream_open(struct channel *channel);

/* Besides 0 and -1, the next two may give this, which is no failure of ours. */
#define CM_PEER_WITHDREW 1

/* Once `id` has a device: creates the QP, and posts its receives. */
int cm_stream_equip(struct cm_stream *stream, const struct control_config *control);

/* Once the path is known: fills the channel's addresses and route. */
int cm_stream_describe(struct channel *channel);

int cm_stream_post_receive(struct cm_stream *stream, uint64_t slot);
int cm_stream_arm(struct cm_stream *stream);
void cm_stream_release(struct cm_stream *stream);

int cm_dial(struct channel *channel, struct dialling *dialling);
