#include "trace/writer.h"

#include "base/failure.h"
#include "base/units.h"
#include "base/wait.h"
#include "stats/clock.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#define ROUND_MS 2
#define ROUND_EVENTS 65536 /* over all threads: a reader holds a round while it merges */
#define FLUSH_NS (50 * NS_PER_MS)
#define MARGIN_NS NS_PER_MS
#define DYING_PATIENCE_NS (2 * NS_PER_S)

int writer_check(struct writer *writer, int error)
{
	if (!error)
		return 0;
	if (__atomic_exchange_n(&writer->failed, true, __ATOMIC_RELAXED))
		return -1;
	if (error == ECANCELED && wait_for(nullptr, 0, 0))
		return -1;
	return fail(STATUS_SETUP, "cannot write the trace to %s: %s", writer->path,
		    error == ETIMEDOUT ? "its reader has stopped reading (--timeout)"
				       : strerror(error));
}

static struct source *source_of(struct writer *writer, uint32_t thread)
{
	return thread ? __atomic_load_n(&writer->lanes[thread], __ATOMIC_SEQ_CST) : &writer->notes;
}

static void rescale(struct writer *writer)
{
	double ticks_per_ns = clock_ticks_per_ns();

	writer->drain.ns_per_tick = 1 / ticks_per_ns;
	writer->drain.slow_ticks =
		writer->slow_ns ? MAX((uint64_t)((double)writer->slow_ns * ticks_per_ns), 1) : 0;
	writer->drain.margin_ticks = (uint64_t)(MARGIN_NS * ticks_per_ns);
}

/* Returns whether there is more to do at once. */
static bool write_round(struct writer *writer)
{
	struct drain *drain = &writer->drain;
	bool more = false;

	pthread_mutex_lock(&writer->notes_lock);
	uint64_t now = clock_ticks(), horizon = now;
	pthread_mutex_unlock(&writer->notes_lock);

	rescale(writer);
	for (uint32_t thread = 0; thread <= writer->lane_count; thread++) {
		struct source *source = source_of(writer, thread);

		if (!source)
			continue;

		bool running = __atomic_load_n(&source->running, __ATOMIC_SEQ_CST);

		more |= source_drain(source, drain, ROUND_EVENTS / MAX(writer->lane_count, 1));

		uint64_t own_horizon = source_horizon(source, running, now);

		horizon = MIN(horizon, own_horizon);
	}
	if (drain->latest_ns > drain->horizon_ns && drain_ns(drain, horizon) > drain->horizon_ns) {
		drain->horizon_ns = drain_ns(drain, horizon);
		encoder_horizon(&writer->encoder, drain->horizon_ns);
	}
	return more;
}

static void write_the_rest(struct writer *writer)
{
	rescale(writer);
	for (uint32_t thread = 0; thread <= writer->lane_count; thread++)
		if (source_of(writer, thread))
			source_finish(source_of(writer, thread), &writer->drain);
}

static const int fatal_signals[] = { SIGSEGV, SIGBUS,  SIGILL,	SIGFPE,	 SIGABRT,
				     SIGQUIT, SIGXCPU, SIGUSR1, SIGUSR2, SIGALRM };
#define FAULT_SIGNALS 4 /* the first so many come again when the handler returns */

static struct sigaction earlier_actions[ARRAY_LENGTH(fatal_signals)];
static struct writer *guarded;

static void write_last_words(struct writer *writer, int signal_number)
{
	/* The lock is never given back, so that nothing follows in the file. */
	if (!signal_lock_take(&writer->lock, monotonic_ns() + DYING_PATIENCE_NS)) {
		outbuf_flush(&writer->encoder.out);
		return;
	}
	writer->encoder.compress = false;
	writer->encoder.out.patience_ns = DYING_PATIENCE_NS;
	write_the_rest(writer);

	uint64_t now_ns = drain_ns(&writer->drain, clock_ticks());

	encoder_event(&writer->encoder,
		      &(struct trace_event){ .type = TRACE_SIGNAL,
					     .time = MAX(now_ns, writer->drain.latest_ns),
					     .values = { (uint64_t)signal_number } });
	encoder_flush(&writer->encoder);
}

static void take_fatal_signal(int signal_number, siginfo_t *info, void *)
{
	int saved_errno = errno;
	size_t index = 0;

	write_last_words(guarded, signal_number);
	while (fatal_signals[index] != signal_number)
		index++;
	sigaction(signal_number, &earlier_actions[index], nullptr);
	/* A fault that comes again shows a debugger or a core file where it was. */
	if (index >= FAULT_SIGNALS || info->si_code <= 0)
		raise(signal_number);
	errno = saved_errno;
}

static void guard(struct writer *writer)
{
	struct sigaction action = { .sa_sigaction = take_fatal_signal, .sa_flags = SA_SIGINFO };

	guarded = writer;
	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < ARRAY_LENGTH(fatal_signals); i++) {
		sigaction(fatal_signals[i], nullptr, &earlier_actions[i]);
		/* Only a fault is fatal where ignored or handled, or to a container's init. */
		if (i < FAULT_SIGNALS ||
		    (earlier_actions[i].sa_handler == SIG_DFL && getpid() != 1))
			sigaction(fatal_signals[i], &action, nullptr);
	}
}

static void unguard(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(fatal_signals); i++)
		sigaction(fatal_signals[i], &earlier_actions[i], nullptr);
}

/* A handler that interrupted this thread would find the lock taken, and could not drain the rings.
 */
static void leave_signals_to_others(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = FAULT_SIGNALS; i < ARRAY_LENGTH(fatal_signals); i++)
		sigaddset(&signals, fatal_signals[i]);
	pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

/* A process can outlive its fatal signal, whose handler then has the lock for good. */
static bool take_turn(struct writer *writer)
{
	while (!signal_lock_take(&writer->lock, monotonic_ns() + DYING_PATIENCE_NS))
		if (SAMPLE(writer->ending))
			return false;
	return true;
}

/* Traffic that is not pinned would otherwise lose its CPU to us, and show a stall of our making. */
static void keep_off_traffic(struct writer *writer, const cpu_set_t *allowed, cpu_set_t *used)
{
	cpu_set_t spare = *allowed;

	for (uint32_t thread = 1; thread <= writer->lane_count; thread++) {
		const struct source *source = source_of(writer, thread);

		if (source && SAMPLE(source->running))
			CPU_CLR((size_t)SAMPLE(source->cpu), &spare);
	}
	if (!CPU_COUNT(&spare))
		spare = *allowed;
	if (!CPU_EQUAL(&spare, used))
		sched_setaffinity(0, sizeof(spare), &spare);
	*used = spare;
}

static void *write_until_ending(void *argument)
{
	struct writer *writer = argument;
	struct pollfd wake = { .fd = writer->wake_fd, .events = POLLIN };
	uint64_t flush_ns = 0;
	cpu_set_t allowed = {}, used = {};

	sched_getaffinity(0, sizeof(allowed), &allowed);
	leave_signals_to_others();
	while (take_turn(writer)) {
		keep_off_traffic(writer, &allowed, &used);

		bool ending = __atomic_load_n(&writer->ending, __ATOMIC_ACQUIRE);
		bool more = write_round(writer);

		if (monotonic_ns() >= flush_ns) {
			encoder_flush(&writer->encoder);
			flush_ns = monotonic_ns() + FLUSH_NS;
		}

		int error = writer->encoder.error;

		signal_lock_give(&writer->lock);
		if (writer_check(writer, error) || (ending && !more))
			break;
		if (!more)
			poll(&wake, 1, ROUND_MS);
	}
	return nullptr;
}

int writer_start(struct writer *writer)
{
	writer->wake_fd = eventfd(0, EFD_CLOEXEC);

	int error = writer->wake_fd < 0
			    ? errno
			    : pthread_create(&writer->thread, nullptr, write_until_ending, writer);

	if (error) {
		if (writer->wake_fd >= 0)
			close(writer->wake_fd);
		return fail(STATUS_SETUP, "cannot start the trace's thread: %s", strerror(error));
	}
	writer->started = true;
	guard(writer);
	return 0;
}

int writer_finish(struct writer *writer)
{
	/* The signal that ended the run has been taken. A further one gives up on a slow pipe. */
	PUBLISH(writer->encoder.out.cancel_fd, signals_fd());
	if (writer->started) {
		__atomic_store_n(&writer->ending, true, __ATOMIC_RELEASE);
		eventfd_write(writer->wake_fd, 1);
		pthread_join(writer->thread, nullptr);
		close(writer->wake_fd);
		unguard();
	}
	if (!signal_lock_take(&writer->lock, monotonic_ns() + DYING_PATIENCE_NS))
		return writer_check(writer, EBUSY);
	write_the_rest(writer);
	encoder_end(&writer->encoder);
	return writer_check(writer, encoder_close(&writer->encoder));
}
