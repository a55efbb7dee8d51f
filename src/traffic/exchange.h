#pragma once

#include "base/units.h"
#include "traffic/lane.h"

/* How one side of a ping-pong learns that the other's message has come. */

#define FIRST_PATIENCE_NS NS_PER_MS
#define MAX_PATIENCE_NS (100 * NS_PER_MS)
#define LOOKS_PER_POLL 4096

enum answer {
	ANSWER_COMPLETION, /* of a read or an atomic */
	ANSWER_RECEIVE,
	ANSWER_TAG, /* a new value in the last byte of a write */
};

enum outcome {
	FAILED = -1,
	ARRIVED,
	STOPPED,
	LOST,
	PENDING
};

struct exchange {
	struct lane *lane;
	struct send_queue *queue;
	const struct connection *connection;
	uint8_t *tag_out; /* nullptr, as is the next, where the CPU must not touch the buffer */
	const uint8_t *tag_in;
	uint8_t tag_sent, tag_seen;
	uint32_t probes_before_ping;
	uint64_t round_trip_ticks;
	uint64_t sent;	      /* kept only with validation */
	uint64_t left;	      /* of the count, when the loop ended */
	enum outcome outcome; /* of its last wait */

	struct pacer schedule;
};

static inline uint64_t ticks_from_ns(const struct lane *lane, uint64_t ns)
{
	return (uint64_t)((double)ns * lane->job.ticks_per_ns);
}

static inline int copy_failed(struct lane *lane)
{
	return fault_set(&lane->fault, (struct fault){ .kind = FAULT_RECORDED });
}

ALWAYS_INLINE enum outcome await_completion(struct lane *lane)
{
	struct completions *completions = &lane->sender.completions;
	int count;

	while (!(count = completions_poll(completions))) {
		if (SAMPLE(lane->stop) == STOP_ALL)
			return STOPPED;
		if (lane->endpoint->channel &&
		    completions_sleep(lane->endpoint, NO_DEADLINE, &lane->fault))
			return FAILED;
	}
	if (UNLIKELY(count < 0))
		return FAILED;
	if (UNLIKELY(completions->entries->status))
		return fault_in_completion(&lane->fault, FAULT_SEND, completions->entries);
	return ARRIVED;
}

/*
 * On a lossy transport, a late answer must not pass for the next one's. So an overdue ping is not
 * sent again, but followed by a probe, an empty send that the peer echoes. Messages keep their
 * order: an echo without the answer proves the loss, and an answer before it is a true sample.
 */

enum outcome exchange_send_probe(struct lane *lane, uint32_t number);
enum outcome exchange_take_probe(struct exchange *exchange, const struct ibv_wc *entry);

static inline bool is_probe(const struct lane *lane, const struct ibv_wc *entry)
{
	return lane->endpoint->plan.probes && !entry->status && entry->opcode == IBV_WC_RECV &&
	       entry->byte_len == lane->layout->header_bytes;
}

/* With validation, checks the data of the message that has just come. */
int exchange_check_answer(struct exchange *exchange, enum answer answer);

ALWAYS_INLINE enum outcome look_at_tag(struct exchange *exchange, const bool general)
{
	const struct buffer *sink = &exchange->connection->sink;
	uint8_t tag;

	if (!general || exchange->tag_in)
		tag = __atomic_load_n(exchange->tag_in, __ATOMIC_ACQUIRE);
	else if (region_read(sink->region, sink->address + exchange->lane->job.size_bytes - 1, &tag,
			     1))
		return copy_failed(exchange->lane);
	if (tag == exchange->tag_seen)
		return PENDING;
	exchange->tag_seen = tag;
	return ARRIVED;
}

ALWAYS_INLINE enum outcome look_for_message(struct exchange *exchange, const enum answer answer,
					    const bool general)
{
	struct lane *lane = exchange->lane;
	struct receiver *receiver = &lane->receiver;
	const struct ibv_wc *entry = receiver->completions.entries;
	int count = 0;

	if (answer == ANSWER_RECEIVE || (general && lane->endpoint->plan.probes))
		count = completions_poll(&receiver->completions);
	if (count < 0)
		return FAILED;
	if (answer == ANSWER_TAG) {
		/* After the poll, so that a write is seen before the probe that followed it. */
		enum outcome outcome = look_at_tag(exchange, general);

		if (!general || !count || outcome == FAILED)
			return outcome;
		if (outcome == ARRIVED && !entry->status)
			return receiver_repost(receiver, entry->wr_id, 1) ? FAILED : ARRIVED;
	}
	if (!count)
		return PENDING;
	if (general && is_probe(lane, entry))
		return exchange_take_probe(exchange, entry);
	if (receiver_inspect(receiver, entry) ||
	    (general && receiver->checker && receiver_check(receiver, 0, entry)) ||
	    receiver_repost(receiver, entry->wr_id, 1))
		return FAILED;
	return ARRIVED;
}

ALWAYS_INLINE enum outcome await_message(struct exchange *exchange, const enum answer answer,
					 const bool general)
{
	struct lane *lane = exchange->lane;
	bool probes = general && lane->endpoint->plan.probes && lane->initiates;
	uint64_t patience = 0, overdue_ticks = 0;
	enum outcome outcome;

	if (probes) {
		patience = ticks_from_ns(lane, FIRST_PATIENCE_NS) + 2 * exchange->round_trip_ticks;
		overdue_ticks = clock_ticks() + patience;
		exchange->probes_before_ping = lane->probes_sent;
	}
	while ((outcome = look_for_message(exchange, answer, general)) == PENDING) {
		/* A write that lands during a poll for probes would be seen late. */
		for (int i = 0;
		     general && answer == ANSWER_TAG && exchange->tag_in && i < LOOKS_PER_POLL; i++)
			if (look_at_tag(exchange, false) == ARRIVED)
				return ARRIVED;
		if (SAMPLE(lane->stop) >= STOP_WAITING)
			return STOPPED;
		if (probes && clock_ticks() > overdue_ticks) {
			outcome = exchange_send_probe(lane, ++lane->probes_sent);
			if (outcome != PENDING)
				break;
			patience = MIN(2 * patience, ticks_from_ns(lane, MAX_PATIENCE_NS));
			overdue_ticks = clock_ticks() + patience;
		} else if (answer == ANSWER_RECEIVE && lane->endpoint->channel &&
			   completions_sleep(lane->endpoint,
					     probes ? FIRST_PATIENCE_NS : NO_DEADLINE,
					     &lane->fault)) {
			return FAILED;
		}
	}
	return outcome;
}
