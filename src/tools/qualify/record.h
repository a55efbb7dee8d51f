#pragma once

#include "report/json_node.h"
#include "tools/qualify/journal.h"
#include "tools/qualify/plan.h"

/* What became of a plan's cases: on the console, as JSON and as JUnit XML. */

enum case_outcome {
	CASE_PASSED,
	CASE_FAILED,
	CASE_SKIPPED,
	CASE_NOT_RUN,
	CASE_OUTCOMES
};

extern const char *const case_outcome_names[CASE_OUTCOMES];

struct case_result {
	const struct plan_case *one;
	uint32_t repeat; /* from 1 */
	enum case_outcome outcome;
	int status;
	const char *reason, *log;
	double seconds;
	struct tree document; /* its --out_json; may be empty */
};

struct tally {
	size_t counts[CASE_OUTCOMES];
	size_t total;
	double seconds;
};

/* Zeroed, it is closed. */
struct record {
	const struct plan *plan;
	struct tally tally;
	struct sink console;
	char last_log[4096];
	struct journal json, junit;
};

/* Either path may be nullptr. */
int record_open(struct record *record, const struct plan *plan, const char *json_path,
		const char *junit_path);
int record_case(struct record *record, const struct case_result *result);

/* Before each case that runs, as it may be the one that takes the host down. */
int record_sync(struct record *record);

/*
 * For a plan that cannot run. The JUnit file gets the reason, so that no earlier verdict stands.
 * The JSON is left alone, as it may hold a baseline that took hours.
 */
void record_refusal(struct record *record, const struct plan *plan, const char *json_path,
		    const char *junit_path);

/* The process's failure, or its lack of one, is the verdict. */
void record_close(struct record *record);

/* For record.c. */

void console_print_case(struct record *record, const struct case_result *result);
void console_print_summary(struct record *record);

/* `entry` is the case's JSON, or nullptr for no case. `verdict` is that of the run so far. */
int junit_update(struct record *record, const struct case_result *result, struct json_object *entry,
		 struct json_object *verdict);
