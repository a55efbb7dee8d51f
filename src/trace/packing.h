#pragma once

#include "base/compiler.h"
#include "trace/events.h"

/*
 * A queue's events come with every message, and what they cost a traffic thread is mostly the
 * words that it stores. So in a ring their positions take one word, a post stands also for the
 * stop that follows it, and a completion for the wake.
 */

#define PACKED_BITS 21 /* far more than the deepest queue needs */

/* Places in a packed completion's `values`. The other types have only the word of positions. */
enum {
	PACKED_LATENCY = TRACE_SPAN,
	PACKED_POSITIONS,
	PACKED_STOPPED_SINCE, /* 0 unless it wakes the queue */
};

ALWAYS_INLINE uint64_t trace_pack(uint64_t count, uint64_t in_flight, uint64_t depth, bool stops)
{
	return count | in_flight << PACKED_BITS | depth << 2 * PACKED_BITS |
	       (uint64_t)stops << 3 * PACKED_BITS;
}

/*
 * Restores the declared fields of any event. True if it also stands for a stop, or for a wake, in
 * which case `stopped_ticks` is set to how long the queue was stopped.
 */
bool trace_unpack(struct trace_event *event, uint64_t *stopped_ticks);
