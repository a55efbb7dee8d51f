#include "tools/fabric/spread.h"

#include "options/config.h"

#define NO_DEVICE UINT32_MAX

struct devices {
	const int *nodes;
	uint32_t count;
	uint32_t users[MAX_DEVICES];
};

static bool is_near(const struct devices *devices, uint32_t device, int node)
{
	return node >= 0 && devices->nodes[device] == node;
}

/* Being in use counts most, then being on another node, then how many use it. */
static uint64_t cost(const struct devices *devices, uint32_t device, int node)
{
	uint64_t users = devices->users[device];

	return (uint64_t)(users > 0) << 33 | (uint64_t)!is_near(devices, device, node) << 32 |
	       users;
}

static uint32_t cheapest(const struct devices *devices, int node)
{
	uint32_t best = 0;

	for (uint32_t device = 1; device < devices->count; device++)
		if (cost(devices, device, node) < cost(devices, best, node))
			best = device;
	return best;
}

void spread_ranks(struct spread_rank *ranks, uint32_t rank_count, const int *device_nodes,
		  uint32_t device_count)
{
	struct devices devices = { .nodes = device_nodes, .count = device_count };

	/* First those that find a free device near them, so that no other takes it. */
	for (struct spread_rank *rank = ranks; rank < ranks + rank_count; rank++) {
		rank->device = cheapest(&devices, rank->node);
		if (cost(&devices, rank->device, rank->node))
			rank->device = NO_DEVICE;
		else
			devices.users[rank->device]++;
	}
	for (struct spread_rank *rank = ranks; rank < ranks + rank_count; rank++) {
		if (rank->device != NO_DEVICE)
			continue;
		rank->device = cheapest(&devices, rank->node);
		devices.users[rank->device]++;
	}
}
