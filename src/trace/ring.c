#include "trace/ring.h"

#include "base/allocate.h"

#include <stdlib.h>

int ring_open(struct trace_ring *ring, size_t bytes)
{
	size_t words = bytes / sizeof(uint64_t);

	*ring = (struct trace_ring){ .room = words, .mask = words - 1 };
	ring->words = allocate(words + RING_PREFETCH_WORDS, sizeof(uint64_t), "the trace's events");
	return ring->words ? 0 : -1;
}

void ring_close(struct trace_ring *ring)
{
	free(ring->words);
	*ring = (struct trace_ring){ 0 };
}

bool ring_find_room(struct trace_ring *ring, uint64_t ticks)
{
	uint64_t used = ring->head - __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
	uint64_t lost = ring->lost;

	ring->room = ring->mask + 1 - used;
	if (ring->room < 2 * RING_MAX_EVENT_WORDS) {
		ring->room = 0;
		PUBLISH(ring->lost, lost + 1);
		return false;
	}
	if (lost) {
		PUBLISH(ring->lost, 0);
		RING_PUSH(ring, TRACE_LOST, 0, ticks, 0, lost);
	}
	return true;
}
