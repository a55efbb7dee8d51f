#pragma once

#include "trace/packing.h"
#include "trace/source.h"

/*
 * What one traffic thread calls. It keeps each queue's positions over all runs, and when each
 * request was posted, so that a completion tells its own latency whatever else was lost or left
 * out.
 */

struct trace_queue {
	uint32_t qp;
	uint32_t depth;
	uint64_t producer, consumer;
	uint64_t stopped_ticks; /* 0 unless it is stopped */

	/* Send queues only: the posts that are owed a completion. */
	struct trace_post {
		uint64_t last_signalled; /* as a position */
		uint64_t ticks;
	} *posts;
	uint32_t oldest_post, next_post, post_mask;
};

struct trace_lane {
	struct trace_ring *ring;
	uint64_t sample_due_ticks;
	struct trace_queue *sends, *receives; /* one of each for each connection */
	uint32_t connection_count;

	struct source *source;
	uint64_t sample_period_ticks;
	struct thread_usage {
		uint64_t ticks, off_cpu_ns, involuntary, voluntary;
	} usage;
};

/* `thread` counts from 1. The caller then sets each queue's `qp`, and the receive queues' depth. */
struct trace_lane *trace_lane_open(uint32_t thread, uint32_t connection_count, uint32_t send_depth);
void trace_lane_close(struct trace_lane *lane);

/* Every event lies between these two, which the running thread calls. */
void trace_lane_begin(struct trace_lane *lane, uint32_t size_bytes);
void trace_lane_end(struct trace_lane *lane);

void trace_lane_sample(struct trace_lane *lane, uint64_t now);

static inline uint64_t trace_room(const struct trace_queue *queue)
{
	return queue->depth - (queue->producer - queue->consumer);
}

ALWAYS_INLINE uint64_t trace_positions(const struct trace_queue *queue, uint64_t count, bool stops)
{
	return trace_pack(count, queue->producer - queue->consumer, queue->depth, stops);
}

/*
 * The last `unsignalled` requests on the queue will give no completion of their own. `full`: there
 * is more to send, and no room for it.
 */
ALWAYS_INLINE void trace_posted(struct trace_lane *lane, struct trace_queue *queue, uint64_t now,
				uint32_t count, uint32_t unsignalled, bool full)
{
	uint64_t first = queue->producer + 1;
	bool stops = full && !queue->stopped_ticks;

	queue->producer += count;
	if (stops)
		queue->stopped_ticks = now;

	uint64_t positions = trace_positions(queue, count, stops);

	if (count > unsignalled)
		queue->posts[queue->next_post++ & queue->post_mask] =
			(struct trace_post){ queue->producer - unsignalled, now };
	if (!RING_PUSH(lane->ring, TRACE_POST, queue->qp, now, first, positions))
		ring_lose(lane->ring, stops);
}

/* Tells of `count` requests from `first` on, whose oldest signalled one was posted at `since`. */
ALWAYS_INLINE void trace_waited(struct trace_lane *lane, struct trace_queue *queue,
				enum trace_type type, uint64_t now, uint64_t since, uint64_t first,
				uint64_t count)
{
	uint64_t stopped_ticks = queue->stopped_ticks;

	queue->stopped_ticks = 0;
	if (!RING_PUSH(lane->ring, type, queue->qp, now, first, now - since,
		       trace_positions(queue, count, false), stopped_ticks))
		ring_lose(lane->ring, stopped_ticks != 0);
}

static inline const struct trace_post *trace_oldest_post(const struct trace_queue *queue)
{
	return &queue->posts[queue->oldest_post & queue->post_mask];
}

ALWAYS_INLINE void trace_sample_if_due(struct trace_lane *lane, uint64_t now)
{
	if (UNLIKELY(now >= lane->sample_due_ticks))
		trace_lane_sample(lane, now);
}

/* The latency is that of the oldest signalled request among the `count`. */
ALWAYS_INLINE void trace_completed(struct trace_lane *lane, struct trace_queue *queue, uint64_t now,
				   uint64_t count)
{
	uint64_t first = queue->consumer + 1;
	uint64_t since = trace_oldest_post(queue)->ticks;

	queue->consumer += count;
	while (queue->oldest_post != queue->next_post &&
	       trace_oldest_post(queue)->last_signalled <= queue->consumer)
		queue->oldest_post++;
	trace_waited(lane, queue, TRACE_COMPLETE, now, since, first, count);
	trace_sample_if_due(lane, now);
}

/* The peer's answer to the request with this number, which was posted at `since`. */
ALWAYS_INLINE void trace_answered(struct trace_lane *lane, const struct trace_queue *queue,
				  uint64_t request, uint64_t now, uint64_t since)
{
	RING_PUSH(lane->ring, TRACE_ANSWER, queue->qp, now, request, now - since);
}

/* Likewise, where the wait for the answer is given up. */
void trace_unanswered(struct trace_lane *lane, const struct trace_queue *queue, uint64_t request,
		      uint64_t now, uint64_t since);

ALWAYS_INLINE void trace_receives_posted(struct trace_lane *lane, struct trace_queue *queue,
					 uint64_t now, uint32_t count)
{
	uint64_t first = queue->producer + 1;

	queue->producer += count;
	RING_PUSH(lane->ring, TRACE_RECEIVE_POST, queue->qp, now, first,
		  trace_positions(queue, count, false));
}

/* Several QPs may draw on one queue, hence `qp`. */
ALWAYS_INLINE void trace_received(struct trace_lane *lane, struct trace_queue *queue, uint32_t qp,
				  uint64_t now, uint32_t count)
{
	uint64_t first = queue->consumer + 1;

	queue->consumer += count;
	RING_PUSH(lane->ring, TRACE_RECEIVE, qp, now, first, trace_positions(queue, count, false));
	trace_sample_if_due(lane, now);
}
