#pragma once

#include "stats/clock.h"
#include "trace/lane.h"
#include "traffic/completions.h"
#include "traffic/credits.h"
#include "traffic/meter.h"
#include "traffic/pacer.h"

#include <sys/param.h>

#define ENDLESS UINT64_MAX

/* What a loop is built for: a constant in each caller, so that what is off costs nothing. */
enum variant {
	VARIANT_PLAIN,
	VARIANT_UNTIMED, /* of a ping-pong whose caller reads the clock */
	VARIANT_TRACED,
	VARIANT_GENERAL, /* any of pacing, credits, validation and a trace */
};

/*
 * Keeps the send queues full. Only a queue that has just completed something is looked at, so the
 * cost of a message does not depend on the number of QPs.
 */
struct sender {
	struct poster poster;
	struct completions completions;
	struct send_queue *queues;
	uint32_t queue_count;
	uint32_t depth;
	struct send_queue *first_ready, **end_of_ready;
	uint64_t posted, completed, target;
	bool waited;
	uint64_t batches, batches_waited_for;
	struct meter meter;

	struct credits *credits;
	struct pacer pacer;
	uint64_t budget; /* messages that the pacer has released */
	bool signals_bursts;
	struct trace_lane *trace; /* the lane's */
	uint64_t reaped_ticks;	  /* with a trace, times a post that follows at once; else 0 */
};

int sender_open(struct sender *sender, const struct endpoint *endpoint, struct checker *checker,
		struct credits *credits, struct fault *fault);
void sender_close(struct sender *sender);

void sender_prepare(struct sender *sender, const struct layout *layout, uint32_t size_bytes);

/* Sets every queue to send `count` messages from now. */
void sender_load(struct sender *sender, uint64_t count);

/* Cuts each queue's target to what is posted, and a last signalled message where one is owed. */
void sender_wind_down(struct sender *sender);

int sender_refill_general(struct sender *sender);
int sender_check_returned(struct sender *sender, struct send_queue *queue);
void sender_snapshot(struct sender *sender, bool at_open);

ALWAYS_INLINE void sender_make_ready(struct sender *sender, struct send_queue *queue)
{
	if (queue->ready)
		return;
	queue->ready = true;
	queue->next_ready = nullptr;
	*sender->end_of_ready = queue;
	sender->end_of_ready = &queue->next_ready;
}

ALWAYS_INLINE int sender_post(struct sender *sender, struct send_queue *queue, uint32_t count,
			      bool signal_last)
{
	struct poster *poster = &sender->poster;

	signal_last |= queue->posted + count == queue->target;
	if (UNLIKELY(poster->list_length > 1) && !signal_last) {
		uint32_t whole = count - count % poster->list_length;

		/* Hold back a short list only if a completion will come to fill it up. */
		if (whole >= queue->until_signal ||
		    queue->posted - queue->completed > send_queue_unsignalled(queue))
			count = whole;
	}
	if (!count)
		return 0;
	queue->posted += count;
	sender->posted += count;
	return UNLIKELY(signal_last) ? poster_post_and_signal(poster, queue, count)
				     : poster->post(poster, queue, count);
}

/* As sender_post(), and tells the trace if there is one. */
ALWAYS_INLINE int sender_post_traced(struct sender *sender, struct send_queue *queue,
				     uint32_t count, bool signal_last)
{
	struct trace_lane *trace = count ? sender->trace : nullptr;
	uint64_t now = trace && !sender->reaped_ticks ? clock_ticks() : sender->reaped_ticks;
	uint64_t before = queue->posted;

	sender->reaped_ticks = 0;
	if (sender_post(sender, queue, count, signal_last))
		return -1;
	if (!trace || queue->posted == before)
		return 0;

	struct trace_queue *traced = &trace->sends[queue->index];
	uint32_t posted = (uint32_t)(queue->posted - before);
	bool full = trace_room(traced) - posted < sender->poster.list_length &&
		    queue->posted < queue->target;

	trace_posted(trace, traced, now, posted, send_queue_unsignalled(queue), full);
	return 0;
}

ALWAYS_INLINE int sender_refill(struct sender *sender, const enum variant variant)
{
	if (variant == VARIANT_GENERAL)
		return sender_refill_general(sender);
	for (struct send_queue *queue = sender->first_ready; queue; queue = queue->next_ready) {
		uint64_t limit = MIN(queue->completed + sender->depth, queue->target);
		uint32_t count = (uint32_t)(limit - queue->posted);

		queue->ready = false;
		if (variant == VARIANT_TRACED ? sender_post_traced(sender, queue, count, false)
					      : sender_post(sender, queue, count, false))
			return -1;
	}
	sender->first_ready = nullptr;
	sender->end_of_ready = &sender->first_ready;
	return 0;
}

/* Takes a batch of completions. Returns how many, or -1. */
ALWAYS_INLINE int sender_reap(struct sender *sender, const enum variant variant)
{
	const bool general = variant == VARIANT_GENERAL;
	int count = completions_poll(&sender->completions);

	if (count <= 0) {
		sender->waited = true;
		return count;
	}

	const struct ibv_wc *entry = sender->completions.entries, *end = entry + count;

	uint64_t now = clock_ticks(), completed = sender->completed;

	if (meter_opens(&sender->meter, now))
		sender_snapshot(sender, true);
	while (entry < end) {
		uint64_t id = entry->wr_id, messages = 0;

		do {
			if (UNLIKELY(entry->status))
				return fault_in_completion(sender->poster.fault, FAULT_SEND, entry);
			messages += request_number(id);
		} while (++entry < end && entry->wr_id == id);
		if (general && request_number(id) & CONTROL_REQUEST) {
			credits_note_sent(sender->credits, id);
			continue;
		}

		struct send_queue *queue = &sender->queues[request_connection(id)];

		queue->completed += messages;
		queue->last_ticks = now;
		completed += messages;
		if (variant != VARIANT_PLAIN && sender->trace) {
			trace_completed(sender->trace, &sender->trace->sends[queue->index], now,
					messages);
			sender->reaped_ticks = now;
		}
		if (general && sender_check_returned(sender, queue))
			return -1;
		sender_make_ready(sender, queue);
	}
	if (general && completed == sender->completed)
		return count;
	sender->completed = completed;
	sender->batches++;
	sender->batches_waited_for += sender->waited;
	sender->waited = false;
	if (UNLIKELY(meter_note(&sender->meter, now, sender->posted, completed)) &&
	    sender->meter.phase == METER_AFTER && sender->meter.closed.ticks == now)
		sender_snapshot(sender, false);
	return count;
}
