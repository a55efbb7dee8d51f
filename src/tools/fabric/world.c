#include "tools/fabric/world.h"

#include "base/failure.h"
#include "base/units.h"
#include "base/wait.h"

#include <sched.h>
#include <sys/param.h>

#define EAGER_NS (2 * NS_PER_MS)
#define LONGEST_NAP_NS (2 * NS_PER_MS)
#define BEATS_PER_TIMEOUT 8

enum {
	GOODBYE,
	ALIVE
};

static int previous_rank(const struct world *world)
{
	return (int)((world->rank + world->size - 1) % world->size);
}

static void listen_for_heartbeat(struct world *world)
{
	MPI_Irecv(&world->beat, 1, MPI_INT, previous_rank(world), TAG_HEARTBEAT, MPI_COMM_WORLD,
		  &world->heartbeat);
}

static void send_heartbeat(struct world *world, const int *beat)
{
	MPI_Request request;

	MPI_Isend(beat, 1, MPI_INT, (int)((world->rank + 1) % world->size), TAG_HEARTBEAT,
		  MPI_COMM_WORLD, &request);
	MPI_Request_free(&request);
	world->spoke_ns = monotonic_ns();
}

void world_open(struct world *world, int *argc, char ***argv)
{
	int provided, rank, size;

	MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	*world = (struct world){ .rank = (uint32_t)rank,
				 .size = (uint32_t)size,
				 .timeout_ns = 60 * NS_PER_S,
				 .heard_ns = monotonic_ns() };
	listen_for_heartbeat(world);
}

static int keep_alive(struct world *world)
{
	static const int alive = ALIVE;
	uint64_t now_ns = monotonic_ns();
	int heard = true;

	while (heard && world->heartbeat != MPI_REQUEST_NULL) {
		MPI_Test(&world->heartbeat, &heard, MPI_STATUS_IGNORE);
		if (heard)
			world->heard_ns = now_ns;
		if (heard && world->beat == ALIVE)
			listen_for_heartbeat(world);
	}
	if (now_ns - world->spoke_ns >= world->timeout_ns / BEATS_PER_TIMEOUT)
		send_heartbeat(world, &alive);
	if (world->heartbeat == MPI_REQUEST_NULL || now_ns - world->heard_ns <= world->timeout_ns)
		return 0;
	return fail(STATUS_TRAFFIC,
		    "rank %d has been silent for %.1f s (--timeout): it has died or stopped",
		    previous_rank(world), seconds_from_ns(now_ns - world->heard_ns));
}

int world_pause(struct world *world, int fd, uint64_t until_ns)
{
	struct pollfd watched = { .fd = fd, .events = POLLIN };

	world->broken = world->broken || keep_alive(world) ||
			wait_for(&watched, 1,
				 MIN(until_ns,
				     world->spoke_ns + world->timeout_ns / BEATS_PER_TIMEOUT)) < 0;
	return world->broken ? -1 : 0;
}

int world_wait(struct world *world, MPI_Request *requests, uint32_t count)
{
	uint64_t began_ns = monotonic_ns();

	for (uint32_t next = 0; next < count;) {
		uint64_t now_ns = monotonic_ns(), waited_ns = now_ns - began_ns;
		int done;

		MPI_Test(&requests[next], &done, MPI_STATUS_IGNORE);
		if (done)
			next++;
		else if (waited_ns < EAGER_NS)
			sched_yield();
		else if (world_pause(world, -1, now_ns + MIN(waited_ns / 16, LONGEST_NAP_NS)))
			return -1;
	}
	return world_pause(world, -1, 0);
}

int world_align(struct world *world)
{
	MPI_Request request;

	/* Some leave the first from a nap, so it only gathers them for the second. */
	for (int pass = 0; pass < 2; pass++) {
		MPI_Ibarrier(MPI_COMM_WORLD, &request);
		if (world_wait(world, &request, 1))
			return -1;
	}
	return 0;
}

int world_highest(struct world *world, int *value)
{
	MPI_Request request;

	MPI_Iallreduce(MPI_IN_PLACE, value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
	return world_wait(world, &request, 1);
}

int world_share(struct world *world, const void *ours, void *all, size_t bytes_each)
{
	MPI_Request request;

	MPI_Iallgather(ours, (int)bytes_each, MPI_BYTE, all, (int)bytes_each, MPI_BYTE,
		       MPI_COMM_WORLD, &request);
	return world_wait(world, &request, 1);
}

int world_broadcast(struct world *world, void *data, size_t bytes, uint32_t from)
{
	MPI_Request request;

	MPI_Ibcast(data, (int)bytes, MPI_BYTE, (int)from, MPI_COMM_WORLD, &request);
	return world_wait(world, &request, 1);
}

int world_gather(struct world *world, const void *ours, void *all, size_t bytes_each)
{
	MPI_Request request;

	MPI_Igather(ours, (int)bytes_each, MPI_BYTE, all, (int)bytes_each, MPI_BYTE, 0,
		    MPI_COMM_WORLD, &request);
	return world_wait(world, &request, 1);
}

int world_close(struct world *world, int status)
{
	static const int goodbye = GOODBYE;

	if (world->broken || world_highest(world, &status)) {
		MPI_Abort(MPI_COMM_WORLD, failure_status());
		return failure_status();
	}
	/* MPI wants every message received before it ends. */
	send_heartbeat(world, &goodbye);
	while (world->heartbeat != MPI_REQUEST_NULL) {
		MPI_Wait(&world->heartbeat, MPI_STATUS_IGNORE);
		if (world->beat == ALIVE)
			listen_for_heartbeat(world);
	}
	MPI_Finalize();
	return status;
}
