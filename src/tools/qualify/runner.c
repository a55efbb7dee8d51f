#include "tools/qualify/runner.h"

#include "base/log.h"
#include "base/units.h"
#include "base/wait.h"
#include "tools/trial.h"

#include <errno.h>
#include <json.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_DEAD_ENDS 16
#define ERASE_LINE "\r\033[K"

struct runner {
	struct record *record;
	/* The servers that did not answer. A plan may use several, by port or by rdma_cm. */
	size_t dead_end_count;
	struct dead_end {
		const struct control_config *control;
		char reason[FAILURE_REASON_BYTES];
	} dead_ends[MAX_DEAD_ENDS];
	int worst_status;
	char worst[FAILURE_REASON_BYTES];
};

static const char *reason_not_to_run(const struct runner *runner, const struct plan_case *one)
{
	if (failure_status())
		return failure_reason();
	for (size_t i = 0; i < runner->dead_end_count; i++) {
		const struct control_config *dead = runner->dead_ends[i].control;

		if (dead->port == one->control.port && dead->ipv6 == one->control.ipv6 &&
		    dead->over_rdma_cm == one->control.over_rdma_cm &&
		    dead->source_ip == one->control.source_ip)
			return runner->dead_ends[i].reason;
	}
	return nullptr;
}

static void note_dead_end(struct runner *runner, const struct plan_case *one, const char *reason)
{
	if (runner->dead_end_count == MAX_DEAD_ENDS)
		return;

	struct dead_end *dead = &runner->dead_ends[runner->dead_end_count++];

	dead->control = &one->control;
	snprintf(dead->reason, sizeof(dead->reason), "%s", reason);
}

/* Wrong data is the gravest, and a missed limit the mildest. */
static int gravity(int status)
{
	switch (status) {
	case STATUS_PASSED:
		return 0;
	case STATUS_LIMIT:
		return 1;
	case STATUS_TRAFFIC:
		return 3;
	case STATUS_DATA:
		return 4;
	default:
		return 2;
	}
}

static void note_failure(struct runner *runner, const struct case_result *result)
{
	if (gravity(result->status) <= gravity(runner->worst_status))
		return;
	/* The plan was well formed, or it would not be running. */
	runner->worst_status = result->status == STATUS_USAGE ? STATUS_SETUP : result->status;
	snprintf(runner->worst, sizeof(runner->worst), "%.100s: %.400s", result->one->name,
		 result->reason);
}

static void await_end(struct trial *trial, const struct record *record, const struct plan_case *one)
{
	bool drawn = false;

	for (uint64_t seconds = 1; trial->running;) {
		trials_attend(trial, 1, trial->start_ns + seconds * NS_PER_S);
		if (monotonic_ns() < trial->start_ns + seconds * NS_PER_S)
			continue;
		/* The cursor goes back, so that an error is written over the line. */
		if (tcgetpgrp(STDERR_FILENO) == getpgrp())
			drawn = dprintf(STDERR_FILENO, ERASE_LINE "[%zu/%zu] %ju s %.50s\r",
					record->tally.total + 1, record->plan->run_count,
					(uintmax_t)seconds, one->name) > 0;
		seconds++;
	}
	if (drawn)
		dprintf(STDERR_FILENO, ERASE_LINE);
}

static int run_trial(struct trial *trial, const struct record *record, const struct plan_case *one,
		     struct tree *document)
{
	int fd = memfd_create("result", MFD_CLOEXEC);
	char *argv[MAX_OPTIONS + 8] = {}, option[64];

	if (fd < 0)
		return fail(STATUS_SETUP, "cannot create a file in memory: %s", strerror(errno));
	snprintf(option, sizeof(option), "--out_json_file=/proc/self/fd/%d", fd);
	memcpy(argv, one->argv, (size_t)one->argc * sizeof(*argv));
	argv[one->argc] = option;

	int result = trial_start(trial, one->test, argv, one->limit_ns);

	if (!result) {
		await_end(trial, record, one);
		document->root = trial->outcome.concluded ? json_object_from_fd(fd) : nullptr;
	}
	close(fd);
	if (!result && !trial->outcome.status && !document->root)
		return fail(STATUS_SETUP, "cannot read the results of '%s'", one->name);
	return result;
}

static void judge(struct runner *runner, struct case_result *result, const struct trial *trial)
{
	const struct trial_outcome *outcome = &trial->outcome;

	result->outcome = outcome->interrupted	 ? CASE_NOT_RUN
			  : outcome->unsupported ? CASE_SKIPPED
			  : outcome->status	 ? CASE_FAILED
						 : CASE_PASSED;
	result->status = outcome->status;
	result->reason = outcome->reason;
	result->log = trial->log;
	result->seconds = seconds_from_ns(trial->elapsed_ns);
	if (result->outcome == CASE_FAILED)
		note_failure(runner, result);
	if (outcome->unreachable)
		note_dead_end(runner, result->one, outcome->reason);
}

static void run_case(struct runner *runner, const struct plan_case *one, uint32_t repeat)
{
	struct case_result result = { .one = one,
				      .repeat = repeat,
				      .outcome = CASE_NOT_RUN,
				      .reason = reason_not_to_run(runner, one),
				      .log = "" };
	struct trial trial = {};

	if (!result.reason && (record_sync(runner->record) ||
			       run_trial(&trial, runner->record, one, &result.document)))
		result.reason = failure_reason();
	if (!result.reason)
		judge(runner, &result, &trial);
	record_case(runner->record, &result);
	if (result.outcome == CASE_FAILED && trial.ending != TRIAL_LEFT_ALONE)
		log_hint("if that case needs more time, give it a longer case-timeout");
	tree_close(&result.document);
}

void runner_run(const struct plan *plan, struct record *record)
{
	const size_t *counts = record->tally.counts;
	struct runner runner = { .record = record };

	for (uint32_t repeat = 1; repeat <= plan->rounds; repeat++)
		for (const struct plan_case *one = plan->cases; one; one = one->next)
			if (repeat <= one->repeats)
				run_case(&runner, one, repeat);
	if (failure_status())
		return;
	if (runner.worst_status)
		fail(runner.worst_status, "%zu of %zu cases failed; %s", counts[CASE_FAILED],
		     plan->run_count, runner.worst);
	else if (!counts[CASE_PASSED])
		fail(STATUS_SETUP, "nothing ran: the devices can do none of the plan's cases");
	if (runner.dead_end_count)
		log_hint("run 'rdmaperf serve' on %s; 'rdmaperf check %s' tests the way there",
			 plan->host, plan->host);
}
