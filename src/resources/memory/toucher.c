#include "resources/memory/toucher.h"

#include "base/allocate.h"
#include "base/failure.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/*
 * An endless kernel would block every call that waits for the device, and trip a display's
 * watchdog. So a thread launches finite ones, long enough that it seldom wakes.
 */
#define READS_PER_LAUNCH (UINT32_C(1) << 24)
#define MAX_PASSES (UINT32_C(1) << 16)

struct toucher {
	struct region region; /* a copy, as the owner's may move */
	uint32_t words;
	bool stop;
	pthread_t thread;
};

static void *toucher_run(void *argument)
{
	struct toucher *toucher = argument;
	uint32_t passes = MIN(READS_PER_LAUNCH / toucher->words + 1, MAX_PASSES);
	cpu_set_t cpus;

	/* The creator may be pinned to the core that carries the traffic. */
	if (!sched_getaffinity(getpid(), sizeof(cpus), &cpus))
		sched_setaffinity(0, sizeof(cpus), &cpus);
	while (!SAMPLE(toucher->stop))
		if (toucher->region.ops->touch(&toucher->region, toucher->words, passes))
			break;
	return nullptr;
}

int toucher_start(struct region *region, bool keep_on)
{
	uint32_t words =
		(uint32_t)(round_up(region->bytes, TOUCH_STRIDE_BYTES) / TOUCH_STRIDE_BYTES);
	struct toucher *toucher;
	int error;

	if (region->ops->touch(region, words, 1))
		return -1;
	if (!keep_on)
		return 0;
	toucher = allocate(1, sizeof(*toucher), "--gpu_touch");
	if (!toucher)
		return -1;
	*toucher = (struct toucher){ .region = *region, .words = words };
	error = pthread_create(&toucher->thread, nullptr, toucher_run, toucher);
	if (error) {
		free(toucher);
		return fail(STATUS_SETUP, "--gpu_touch: cannot start a thread: %s",
			    strerror(error));
	}
	region->toucher = toucher;
	return 0;
}

void toucher_stop(struct region *region)
{
	if (!region->toucher)
		return;
	PUBLISH(region->toucher->stop, true);
	pthread_join(region->toucher->thread, nullptr);
	free(region->toucher);
	region->toucher = nullptr;
}
