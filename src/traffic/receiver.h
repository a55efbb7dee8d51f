#pragma once

#include "traffic/completions.h"
#include "traffic/credits.h"
#include "traffic/meter.h"

/* A receive's id names the connection whose buffer it uses, and with validation the slot. */
struct receive_queue {
	struct ibv_qp *qp;
	uint64_t address;
	uint32_t lkey;
	uint32_t offset;
	uint32_t owed;	   /* receives used up and not yet posted again */
	uint64_t sequence; /* of the next message; kept only with validation */
};

struct qp_index {
	uint32_t number;
	uint32_t connection;
};

/* Keeps the receive queues full, from one run to the next, and counts what arrives. */
struct receiver {
	struct completions completions;
	struct receive_queue *queues; /* one for each connection */
	struct ibv_srq *srq;
	struct ibv_recv_wr *requests;
	struct ibv_sge *sges;
	uint32_t list_length;
	uint32_t receives_each; /* that a connection has posted */
	struct cycle cycle;
	uint32_t expected_bytes; /* of a completion; 0 where that says nothing */
	uint64_t received;
	uint64_t empty_ticks; /* the last time at which the first message is known not to have come
			       */
	uint64_t frame_bytes; /* in all; kept for raw Ethernet, where any size may come */
	struct meter meter;

	const struct endpoint *endpoint;
	const struct layout *layout;
	struct checker *checker;
	struct credits *credits;
	struct fault *fault;
	struct qp_index *by_number; /* sorted; to tell which QP drew on an SRQ */
};

/* How many receives each of the endpoint's targets keeps posted; 0 if it needs none. */
uint32_t receiver_depth(const struct endpoint *endpoint, const struct layout *layout);

/* Posts the receives too. */
int receiver_open(struct receiver *receiver, const struct endpoint *endpoint,
		  const struct layout *layout, struct checker *checker, struct credits *credits,
		  struct fault *fault);
void receiver_close(struct receiver *receiver);

/* Also discards what came too late for the last run. */
int receiver_prepare(struct receiver *receiver, uint32_t size_bytes, bool first_run);

/* After a run: whether a further message has come. It is used up. */
bool receiver_has_more(struct receiver *receiver);

/* Posts `count` receives again that had this id. */
int receiver_repost(struct receiver *receiver, uint64_t id, uint32_t count);

/* Judges a completion's status and length. */
static inline int receiver_inspect(struct receiver *receiver, const struct ibv_wc *entry)
{
	if (UNLIKELY(entry->status))
		return fault_in_completion(receiver->fault, FAULT_RECEIVE, entry);
	if (LIKELY(entry->byte_len == receiver->expected_bytes || !receiver->expected_bytes))
		return 0;
	return fault_set(
		receiver->fault,
		(struct fault){
			.kind = FAULT_LENGTH,
			.connection = request_connection(entry->wr_id),
			.expected = receiver->expected_bytes - receiver->layout->header_bytes,
			.found = entry->byte_len - receiver->layout->header_bytes,
		});
}

/* Counts the first `count` entries polled. */
static inline void receiver_count(struct receiver *receiver, int count, uint64_t now)
{
	for (int i = 0; receiver->layout->trailer_bytes && i < count; i++)
		receiver->frame_bytes +=
			receiver->completions.entries[i].byte_len + receiver->layout->trailer_bytes;
	receiver->received += (uint64_t)count;
	meter_note(&receiver->meter, now, receiver->received, receiver->received);
}

/* Validates a message of this connection's. */
int receiver_check(struct receiver *receiver, uint32_t connection, const struct ibv_wc *entry);

/* Deals with the first `count` entries polled. */
int receiver_take(struct receiver *receiver, int count);
