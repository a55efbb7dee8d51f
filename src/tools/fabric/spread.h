#pragma once

#include <stdint.h>

/* Which of a host's devices each of its ranks takes. A NUMA node below 0 is unknown. */

struct spread_rank {
	int node;
	uint32_t device; /* the result */
};

/*
 * Devices are taken in order, by ranks on their own node where there are any. None is shared while
 * another has no rank, which would leave it untested. There are 1 to MAX_DEVICES.
 */
void spread_ranks(struct spread_rank *ranks, uint32_t rank_count, const int *device_nodes,
		  uint32_t device_count);
