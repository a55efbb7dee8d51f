#pragma once

/* In quotes, as configure keeps the MPI's other headers behind the system's. */
#include "mpi.h"

#include <stddef.h>
#include <stdint.h>

/*
 * The MPI job. No call waits inside MPI, where neither a signal nor a dead rank would be seen:
 * every wait polls, and each rank sends the next a heartbeat meanwhile.
 */
struct world {
	uint32_t rank, size;
	bool broken; /* by a signal or a silent rank; only world_close() may follow */
	uint64_t timeout_ns;
	uint64_t heard_ns, spoke_ns;
	MPI_Request heartbeat;
	int beat;
};

enum tag {
	TAG_HEARTBEAT,
	TAG_SENDER_ADDRESSES,
	TAG_TARGET_ADDRESSES,
	TAG_SENDER_WORD,
	TAG_TARGET_WORD,
};

void world_open(struct world *world, int *argc, char ***argv);

/* Keeps the heartbeats going, and sleeps until then or until `fd` (or -1) is readable. */
int world_pause(struct world *world, int fd, uint64_t until_ns);

int world_wait(struct world *world, MPI_Request *requests, uint32_t count);

/* Returns when all have come, and at nearly the same time on each. */
int world_align(struct world *world);

int world_highest(struct world *world, int *value);
int world_share(struct world *world, const void *ours, void *all, size_t bytes_each);
int world_broadcast(struct world *world, void *data, size_t bytes, uint32_t from);

/* `all` matters only on rank 0. */
int world_gather(struct world *world, const void *ours, void *all, size_t bytes_each);

/* Gives the highest status to all, and leaves MPI. A broken world ends the whole job. */
int world_close(struct world *world, int status);
