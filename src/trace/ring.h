#pragma once

#include "base/compiler.h"
#include "trace/events.h"

#include <stddef.h>

/*
 * Carries events from one thread to one other. An event takes three words and its values, and one
 * that starts near the end runs on into some spare words. Positions count words, and never wrap.
 */

#define RING_HEAD_WORDS 3
#define RING_MAX_EVENT_WORDS (RING_HEAD_WORDS + TRACE_MAX_VALUES)
#define RING_PREFETCH_WORDS 256

/* The consumer's core may still hold the line, and compilers' x86 default only fetches a copy. */
#if defined(__x86_64__)
#define PREFETCH_TO_WRITE(word) __asm__ volatile("prefetchw %0" : : "m"(*(word)))
#else
#define PREFETCH_TO_WRITE(word) __builtin_prefetch(word, 1)
#endif

struct trace_ring {
	UNSHARED uint64_t head;
	uint64_t room; /* as far as the producer knows; 0 while `lost` is not */
	uint64_t lost; /* events dropped, and not yet told of */

	UNSHARED uint64_t tail;

	UNSHARED uint64_t *words;
	uint64_t mask;
};

/* `bytes` is a power of two. Every page is touched, so that a push never faults. */
int ring_open(struct trace_ring *ring, size_t bytes);
void ring_close(struct trace_ring *ring);

/* For the producer. */

/* Looks at the consumer's position. If there is room again, first tells of any loss. */
bool ring_find_room(struct trace_ring *ring, uint64_t ticks);

/* Adds to the count of lost events, after a push that failed. */
static inline void ring_lose(struct trace_ring *ring, uint64_t count)
{
	PUBLISH(ring->lost, ring->lost + count);
}

/* Never waits: false if the event does not fit, and is counted as lost. */
ALWAYS_INLINE bool ring_push(struct trace_ring *ring, enum trace_type type, uint32_t qp,
			     uint64_t ticks, uint64_t sequence, const uint64_t *values,
			     unsigned int count)
{
	uint64_t length = RING_HEAD_WORDS + count;

	if (UNLIKELY(ring->room < length) && !ring_find_room(ring, ticks))
		return false;

	uint64_t head = ring->head, room = ring->room;
	uint64_t *to = ring->words + (head & ring->mask);

	PREFETCH_TO_WRITE(to + RING_PREFETCH_WORDS);
	to[0] = (uint64_t)qp << 32 | count << 16 | type;
	to[1] = ticks;
	to[2] = sequence;
#pragma GCC unroll 5
	for (unsigned int i = 0; i < count; i++)
		to[RING_HEAD_WORDS + i] = values[i];
	ring->room = room - length;
	__atomic_store_n(&ring->head, head + length, __ATOMIC_RELEASE);
	return true;
}

#define RING_PUSH(ring, type, qp, ticks, sequence, ...)                                            \
	ring_push(ring, type, qp, ticks, sequence, (const uint64_t[]){ __VA_ARGS__ },              \
		  ARRAY_LENGTH(((const uint64_t[]){ __VA_ARGS__ })))

/* For the consumer, which may look at any event from its tail up to the head. */

static inline uint64_t ring_head(const struct trace_ring *ring)
{
	return __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
}

/* Returns the next event's position. Leaves `thread`, and the values that the event lacks. */
static inline uint64_t ring_peek(const struct trace_ring *ring, uint64_t position,
				 struct trace_event *event)
{
	const uint64_t *from = ring->words + (position & ring->mask);
	unsigned int count = (uint16_t)(from[0] >> 16);

	__builtin_prefetch(from + RING_PREFETCH_WORDS);
	event->type = (uint16_t)from[0];
	event->qp = (uint32_t)(from[0] >> 32);
	event->time = from[1];
	event->sequence = from[2];
#pragma GCC unroll 5
	for (unsigned int i = 0; i < TRACE_MAX_VALUES; i++)
		if (i < count)
			event->values[i] = from[RING_HEAD_WORDS + i];
	return position + RING_HEAD_WORDS + count;
}

/* Hands all before `position` back to the producer. */
static inline void ring_release(struct trace_ring *ring, uint64_t position)
{
	__atomic_store_n(&ring->tail, position, __ATOMIC_RELEASE);
}
