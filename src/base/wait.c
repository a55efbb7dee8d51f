#include "base/wait.h"

#include "base/failure.h"
#include "base/units.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

static int signal_fd = -1;

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

int signals_open(void)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGPIPE);
	/* A blocked signal is queued even if it is ignored, which would undo nohup. */
	if (!sigaction(SIGHUP, nullptr, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	signal_fd = signalfd(signal_fd, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signal_fd < 0)
		return fail(STATUS_SETUP, "cannot watch for signals: %s", strerror(errno));
	pthread_sigmask(SIG_BLOCK, &signals, nullptr);
	return 0;
}

int signals_fd(void)
{
	return signal_fd;
}

int fail_by_signal(int signal_number)
{
	return fail(STATUS_SIGNAL + signal_number, "stopped by signal %d (%s)", signal_number,
		    strsignal(signal_number));
}

static int poll_until(struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
	int ready;

	do {
		uint64_t now_ns = monotonic_ns();
		uint64_t left_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
		struct timespec left = { (time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S) };

		ready = ppoll(fds, count, deadline_ns == NO_DEADLINE ? nullptr : &left, nullptr);
	} while (ready < 0 && errno == EINTR);
	return ready;
}

int wait_for_or_signal(struct pollfd *fds, size_t count, uint64_t deadline_ns, int *signal_number)
{
	struct pollfd all[WAIT_MAX_FDS + 1];
	struct signalfd_siginfo received;
	int ready;

	assert(count <= WAIT_MAX_FDS);
	for (size_t i = 0; i < count; i++)
		all[i] = fds[i];
	all[count] = (struct pollfd){ .fd = signal_fd, .events = POLLIN };
	ready = poll_until(all, count + 1, deadline_ns);
	if (ready < 0)
		return fail(STATUS_SETUP, "cannot wait for events: %s", strerror(errno));
	for (size_t i = 0; i < count; i++)
		fds[i].revents = all[i].revents;
	if (!all[count].revents)
		return ready;
	if (read(signal_fd, &received, sizeof(received)) != sizeof(received))
		return fail(STATUS_SETUP, "cannot read a signal: %s", strerror(errno));
	*signal_number = (int)received.ssi_signo;
	return WAIT_SIGNALLED;
}

int wait_for(struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
	int signal_number = 0;
	int ready = wait_for_or_signal(fds, count, deadline_ns, &signal_number);

	return ready == WAIT_SIGNALLED ? fail_by_signal(signal_number) : ready;
}
