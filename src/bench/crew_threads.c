#include "bench/crew.h"

#include "base/failure.h"
#include "base/units.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>

#define WAKE_SIGNAL SIGURG

static void interrupt_sleep(int)
{
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	sigset_t wake;

	sigemptyset(&wake);
	sigaddset(&wake, WAKE_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &wake, nullptr);
	__atomic_store_n(&worker->state, worker->task(worker) ? WORKER_FAILED : WORKER_IDLE,
			 __ATOMIC_RELEASE);
	eventfd_write(worker->notice_fd, 1);
	return nullptr;
}

int worker_start(struct worker *worker, int (*task)(struct worker *worker))
{
	const struct sigaction wake = { .sa_handler = interrupt_sleep };
	pthread_attr_t attributes;
	cpu_set_t cpus;
	int error = 0;

	sigaction(WAKE_SIGNAL, &wake, nullptr);
	pthread_attr_init(&attributes);
	if (worker->cpu >= 0) {
		CPU_ZERO(&cpus);
		CPU_SET((size_t)worker->cpu, &cpus);
		error = pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);
	}
	worker->task = task;
	worker->state = WORKER_BUSY;
	if (!error)
		error = pthread_create(&worker->thread, &attributes, work, worker);
	pthread_attr_destroy(&attributes);
	worker->started = !error;
	if (!error)
		return 0;
	worker->state = WORKER_IDLE;
	return fail(STATUS_SETUP, "cannot start a thread: %s", strerror(error));
}

static int worker_run(struct worker *worker)
{
	return lane_run(&worker->lane);
}

int crew_start_lanes(struct crew *crew)
{
	for (uint32_t i = 0; i < crew->count; i++)
		if (lane_has_work(&crew->workers[i].lane) &&
		    worker_start(&crew->workers[i], worker_run))
			return -1;
	return 0;
}

uint64_t crew_started_ns(const struct crew *crew)
{
	uint64_t latest_ns = crew->released_ns;

	for (uint32_t i = 0; i < crew->count; i++) {
		const struct lane *lane = &crew->workers[i].lane;
		uint64_t started_ns = __atomic_load_n(&lane->started_ns, __ATOMIC_ACQUIRE);

		if (!started_ns && lane_has_work(lane))
			return 0;
		latest_ns = MAX(latest_ns, started_ns);
	}
	return latest_ns;
}

struct totals crew_totals(const struct crew *crew)
{
	struct totals totals = {};

	for (uint32_t i = 0; i < crew->measuring; i++) {
		totals.sent += SAMPLE(crew->workers[i].lane.sender.meter.last.messages);
		totals.received += SAMPLE(crew->workers[i].lane.receiver.meter.last.messages);
	}
	return totals;
}

bool crew_has_sent_all(const struct crew *crew)
{
	for (uint32_t i = 0; i < crew->measuring; i++) {
		const struct worker *worker = &crew->workers[i];
		bool answers = crew->workload.latency && !worker->initiates;

		if (!answers && !__atomic_load_n(&worker->lane.sent_all, __ATOMIC_ACQUIRE))
			return false;
	}
	return true;
}

void crew_mark_sending(struct crew *crew)
{
	for (uint32_t i = 0; i < crew->measuring; i++)
		crew->workers[i].marked_sent =
			SAMPLE(crew->workers[i].lane.sender.meter.last.messages);
}

bool crew_has_passed_marks(const struct crew *crew)
{
	for (uint32_t i = 0; i < crew->measuring; i++) {
		const struct worker *worker = &crew->workers[i];

		if (!SAMPLE(worker->lane.sent_all) &&
		    SAMPLE(worker->lane.sender.meter.last.messages) == worker->marked_sent)
			return false;
	}
	return true;
}

/* The crew's count if there is none. */
static uint32_t first_in_state(const struct crew *crew, unsigned int state)
{
	uint32_t i = 0;

	while (i < crew->count &&
	       __atomic_load_n(&crew->workers[i].state, __ATOMIC_ACQUIRE) != state)
		i++;
	return i;
}

bool crew_is_busy(const struct crew *crew)
{
	return first_in_state(crew, WORKER_BUSY) < crew->count;
}

struct worker *crew_failed_worker(const struct crew *crew)
{
	uint32_t first = first_in_state(crew, WORKER_FAILED);

	return first < crew->count ? &crew->workers[first] : nullptr;
}

void worker_stop(struct worker *worker, enum stop stop)
{
	lane_stop(&worker->lane, stop);
	if (worker->started && worker->task == worker_run && worker->plan.queue->events &&
	    SAMPLE(worker->state) == WORKER_BUSY)
		pthread_kill(worker->thread, WAKE_SIGNAL);
}

void crew_join(struct crew *crew)
{
	const struct timespec moment = { .tv_nsec = 200 * NS_PER_US };

	while (crew_is_busy(crew)) {
		for (uint32_t i = 0; i < crew->count; i++)
			worker_stop(&crew->workers[i], STOP_ALL);
		nanosleep(&moment, nullptr);
	}
	for (uint32_t i = 0; i < crew->count; i++) {
		struct worker *worker = &crew->workers[i];

		if (worker->started)
			pthread_join(worker->thread, nullptr);
		worker->started = false;
	}
}
