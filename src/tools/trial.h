#pragma once

#include "base/failure.h"
#include "options/option.h"
#include "stats/facts.h"

#include <sys/types.h>

/*
 * The client's side of one test, in a process of its own, so that its crash or hang ends nothing
 * else. The caller has opened the signals, and holds no verbs object and no other thread.
 */

#define MAX_TRIALS_AT_ONCE 12

struct trial_outcome {
	bool concluded; /* the process came to its own verdict */
	int status;
	char reason[FAILURE_REASON_BYTES];
	bool unsupported; /* a device on either side cannot do the test */
	bool unreachable; /* no server answered */
	bool interrupted; /* by a signal to the caller */
	bool finished_a_size;
	struct host_facts local, remote;
	struct queue_facts queues;
	struct qp_address remote_address; /* of the first connection */
};

struct trial {
	bool running;
	struct trial_outcome outcome; /* once it no longer runs */
	uint64_t elapsed_ns;
	char log[4096]; /* the start of its stderr */

	pid_t pid;
	int log_fd;
	struct trial_outcome *shared;
	uint64_t start_ns, limit_ns, deadline_ns;
	enum {
		TRIAL_LEFT_ALONE,
		TRIAL_TERMINATED,
		TRIAL_KILLED
	} ending;
	bool interrupted;
};

/* Whether a tool may pass the option on: not if it redirects the results, or never ends. */
bool trial_takes(const struct option_row *row);

/* `argv` is that of the test's program, and ends with nullptr. */
int trial_start(struct trial *trial, enum test test, char **argv, uint64_t limit_ns);

/*
 * Waits for news of those that run, until `wake_ns` at most. A signal is recorded as the failure
 * and passed on; keep calling while any still runs.
 */
void trials_attend(struct trial *trials, size_t count, uint64_t wake_ns);
