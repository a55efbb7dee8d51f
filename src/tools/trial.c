#include "tools/trial.h"

#include "base/log.h"
#include "base/units.h"
#include "base/wait.h"
#include "bench/bench.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Enough to tell the peer why, and to write the figures so far. */
#define GRACE_NS (2 * NS_PER_S)

bool trial_takes(const struct option_row *row)
{
	static const char *const refused[] = {
		"out_json",	  "out_json_file", "json-lines",   "output",
		"help",		  "version",	   "keep-serving", "run_infinitely",
		"connectionless", "loopback",	   "trace",	   "trace-slow",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(refused); i++)
		if (!strcmp(row->name, refused[i]))
			return false;
	return true;
}

static void run_steps(struct bench *bench, enum test test, char **argv, bool *unreachable)
{
	int argc = 0;

	while (argv[argc])
		argc++;
	if (bench_configure(bench, test, argc, argv) || bench_open_devices(bench))
		return;
	if (bench_meet_peer(bench))
		*unreachable = !bench->config.control.loopback && !bench->peer.config;
	else if (!bench_open_queues(bench) && !bench_connect_queues(bench))
		bench_run(bench);
}

static int run_test(enum test test, char **argv, struct trial_outcome *shared)
{
	struct trial_outcome outcome = { .concluded = true };
	pid_t client = getpid();
	struct bench bench;

	log_set_name(test_program_name(test));
	run_steps(&bench, test, argv, &outcome.unreachable);
	outcome.finished_a_size = bench.report.has_last_row;
	outcome.local = bench.setting.local;
	outcome.remote = bench.setting.remote;
	outcome.queues = bench.setting.queues;
	if (bench.report.setting)
		outcome.remote_address = bench.crew.endpoints[0].connections[0].remote;
	outcome.status = bench_close(&bench);
	outcome.unsupported = failure_mark() == MARK_UNSUPPORTED;
	snprintf(outcome.reason, sizeof(outcome.reason), "%s", failure_reason());
	/* The other end of --loopback comes this way too. */
	if (getpid() == client)
		*shared = outcome;
	return outcome.status;
}

static int become_trial(pid_t parent, const int log_ends[2])
{
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (nowhere < 0 || dup2(nowhere, STDOUT_FILENO) < 0 || dup2(log_ends[1], STDERR_FILENO) < 0)
		return fail(STATUS_SETUP, "cannot redirect a test's output: %s", strerror(errno));
	close(nowhere);
	close(log_ends[0]);
	close(log_ends[1]);
	return getppid() == parent ? 0 : -1;
}

static int fork_trial(struct trial *trial, enum test test, char **argv)
{
	pid_t parent = getpid();
	int log_ends[2];

	if (pipe2(log_ends, O_CLOEXEC))
		return fail(STATUS_SETUP, "cannot create a pipe: %s", strerror(errno));
	fflush(stdout);
	trial->pid = fork();
	if (!trial->pid)
		exit(become_trial(parent, log_ends) ? STATUS_SETUP
						    : run_test(test, argv, trial->shared));
	if (trial->pid < 0)
		fail(STATUS_SETUP, "cannot start a process: %s", strerror(errno));
	close(log_ends[1]);
	if (trial->pid < 0) {
		close(log_ends[0]);
		return -1;
	}
	/* A group of its own takes in the other end of --loopback. Either side may get here first.
	 */
	setpgid(trial->pid, trial->pid);
	trial->log_fd = log_ends[0];
	return 0;
}

int trial_start(struct trial *trial, enum test test, char **argv, uint64_t limit_ns)
{
	*trial = (struct trial){ .start_ns = monotonic_ns(), .limit_ns = limit_ns };
	trial->deadline_ns = trial->start_ns + limit_ns;
	trial->shared = mmap(nullptr, sizeof(*trial->shared), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (trial->shared == MAP_FAILED)
		return fail(STATUS_SETUP, "cannot map memory: %s", strerror(errno));
	trial->running = !fork_trial(trial, test, argv);
	if (!trial->running)
		munmap(trial->shared, sizeof(*trial->shared));
	return trial->running ? 0 : -1;
}

/* For a process whose own verdict is missing, or is not the whole story. */
static void overrule(struct trial *trial, int wait_status)
{
	struct trial_outcome *outcome = &trial->outcome;
	char *reason = outcome->reason;

	if (trial->interrupted)
		snprintf(reason, FAILURE_REASON_BYTES, "%s", failure_reason());
	else if (trial->ending != TRIAL_LEFT_ALONE)
		snprintf(reason, FAILURE_REASON_BYTES, "the test had not ended after %g s",
			 seconds_from_ns(trial->limit_ns));
	else if (WIFSIGNALED(wait_status))
		snprintf(reason, FAILURE_REASON_BYTES, "the test's process died of signal %d (%s)",
			 WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
	else
		snprintf(reason, FAILURE_REASON_BYTES, "the test's process ended with status %d",
			 WEXITSTATUS(wait_status));
	outcome->interrupted = trial->interrupted;
	outcome->status = trial->interrupted ? failure_status() : STATUS_TRAFFIC;
	outcome->unsupported = outcome->unreachable = false;
}

static void conclude(struct trial *trial, int wait_flags)
{
	struct trial_outcome *outcome = &trial->outcome;
	int wait_status = 0;
	bool reaped = waitpid(trial->pid, &wait_status, wait_flags) > 0;

	*outcome = *trial->shared;

	/* Our signal may reach the other end of --loopback first, and come back as its failure. */
	bool ended_by_us = outcome->status >= STATUS_SIGNAL ||
			   (trial->ending != TRIAL_LEFT_ALONE && outcome->status &&
			    outcome->status != STATUS_DATA);

	if (!reaped || !outcome->concluded || ended_by_us ||
	    wait_status != W_EXITCODE(outcome->status, 0))
		overrule(trial, wait_status);
	/* It quotes the peer, whose text must not steer the terminal. */
	for (char *c = outcome->reason; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	munmap(trial->shared, sizeof(*trial->shared));
	close(trial->log_fd);
	trial->elapsed_ns = monotonic_ns() - trial->start_ns;
	trial->running = false;
}

/* The pipe ends when the last of the trial's processes does. */
static void read_log(struct trial *trial)
{
	size_t used = strlen(trial->log), room = sizeof(trial->log) - 1 - used;
	char text[sizeof(trial->log)];
	ssize_t bytes = read(trial->log_fd, text, sizeof(text));

	if (bytes > 0)
		memcpy(trial->log + used, text, MIN((size_t)bytes, room));
	else
		conclude(trial, 0);
}

static void press_to_end(struct trial *trial)
{
	/* A process that is stuck in a driver outlives even SIGKILL. */
	if (trial->ending == TRIAL_KILLED) {
		conclude(trial, WNOHANG);
		return;
	}
	trial->ending++;
	kill(-trial->pid, trial->ending == TRIAL_KILLED ? SIGKILL : SIGTERM);
	trial->deadline_ns = monotonic_ns() + GRACE_NS;
}

void trials_attend(struct trial *trials, size_t count, uint64_t wake_ns)
{
	struct pollfd logs[MAX_TRIALS_AT_ONCE];
	bool signalled;

	for (size_t i = 0; i < count; i++) {
		logs[i] = (struct pollfd){ .fd = trials[i].running ? trials[i].log_fd : -1,
					   .events = POLLIN };
		if (trials[i].running)
			wake_ns = MIN(wake_ns, trials[i].deadline_ns);
	}
	signalled = wait_for(logs, count, wake_ns) < 0;
	for (size_t i = 0; i < count; i++) {
		struct trial *trial = &trials[i];

		if (logs[i].revents)
			read_log(trial);
		if (!trial->running)
			continue;
		trial->interrupted |= signalled;
		/* After Ctrl-Z the deadline may be long past, and the end waiting in the pipe. */
		if (signalled || (!logs[i].revents && monotonic_ns() >= trial->deadline_ns))
			press_to_end(trial);
	}
}
