/* The space in our node for queues and windows, in blocks of a power of two. */
#include "sim.h"

static unsigned size_class(size_t bytes)
{
	return __builtin_ctzll(power_of_two_above(MAX(bytes, CACHE_LINE)));
}

uint64_t arena_alloc(size_t bytes)
{
	unsigned class = size_class(bytes);
	uint64_t offset = class < SIZE_CLASSES ? sim.node->free_blocks[class] : 0;

	if (offset) {
		memcpy(&sim.node->free_blocks[class], sim.node->arena + offset, sizeof(offset));
		return offset;
	}
	/* Aligned in the file, so that a block of pages can be mapped. */
	offset = roundup(ARENA_START + sim.node->arena_last + 1,
			 MIN(1ULL << class, MAX_PAGE_BYTES)) -
		 ARENA_START;
	if (offset + (1ULL << class) > ARENA_BYTES)
		return 0;
	sim.node->arena_last = offset + (1ULL << class) - 1;
	return offset;
}

void arena_free(uint64_t offset, size_t bytes)
{
	uint64_t *list = &sim.node->free_blocks[size_class(bytes)];

	if (!offset)
		return;
	memcpy(sim.node->arena + offset, list, sizeof(*list));
	*list = offset;
}
