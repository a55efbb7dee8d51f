#include "trace/ring.h"

#include "base/failure.h"

#include <string.h>
#include <sys/mman.h>

static size_t mapped_bytes(const struct trace_ring *ring)
{
	return (ring->mask + 1 + RING_PREFETCH_WORDS) * sizeof(uint64_t);
}

int ring_open(struct trace_ring *ring, size_t bytes)
{
	size_t words = bytes / sizeof(uint64_t);

	*ring = (struct trace_ring){ .room = words, .mask = words - 1 };

	void *memory = mmap(nullptr, mapped_bytes(ring), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return fail(STATUS_SETUP, "out of memory for the trace's events (%zu bytes)",
			    bytes);
	madvise(memory, mapped_bytes(ring), MADV_HUGEPAGE);
	ring->words = memset(memory, 0, mapped_bytes(ring));
	return 0;
}

void ring_close(struct trace_ring *ring)
{
	if (ring->words)
		munmap(ring->words, mapped_bytes(ring));
	*ring = (struct trace_ring){};
}

bool ring_find_room(struct trace_ring *ring, uint64_t ticks)
{
	uint64_t used = ring->head - __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
	uint64_t lost = ring->lost;

	ring->room = ring->mask + 1 - used;
	if (ring->room < 2 * RING_MAX_EVENT_WORDS) {
		ring->room = 0;
		ring_lose(ring, 1);
		return false;
	}
	if (lost) {
		PUBLISH(ring->lost, 0);
		RING_PUSH(ring, TRACE_LOST, 0, ticks, 0, lost);
	}
	return true;
}
