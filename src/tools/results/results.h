#pragma once

#include "tools/results/list.h"
#include "tools/results/texts.h"

#include <math.h>
#include <stdint.h>

/* Result files of every kind, as cases with their repeats. They live in their `texts`. */

enum figure {
	FIGURE_BANDWIDTH, /* in bytes a second; the rest are latencies in ns */
	FIGURE_MEAN,
	FIGURE_MEDIAN,
	FIGURE_P75,
	FIGURE_P90,
	FIGURE_P95,
	FIGURE_P99,
	FIGURE_P999,
	FIGURE_P9999,
	FIGURE_P99999,
	FIGURE_MAX,
	FIGURE_COUNT
};

extern const struct figure_info {
	const char *name;
	double percent; /* 0 for what is no percentile */
} figure_info[FIGURE_COUNT];

/* One repeat. A figure is known if it is above 0. */
struct sample {
	double figures[FIGURE_COUNT];
};

/* Forgets the percentiles that have less than one of the `messages` beyond them. */
void sample_trim_tail(struct sample *sample, double messages);

struct fact {
	const char *name, *value;
};

/* How a document's cases were run. */
struct setup {
	LIST(struct fact) settings;
	const char *command; /* "" if unknown */
	double link_bytes_per_s;
	bool stock; /* which records few of its settings */
};

/* nullptr if it has no such setting. The name must come from the same `texts`. */
const char *setup_value(const struct setup *setup, const char *name);

struct test_case {
	const char *workload; /* test, transport, QPs, direction, pattern and ranks, in words */
	const char *name;     /* in a plan, less the size; else nullptr */
	const char
		*variant;  /* its name; the options that tune it if that is missing or not enough */
	const char *label; /* enough of those to tell it from the others */
	uint64_t size_bytes;
	size_t curve; /* shared by cases that differ only in size */
	bool latency, from_server;
	const struct setup *setup;
	LIST(struct sample) samples; /* the repeats that finished, if any */

	/*
	 * With `keep_runs`: the worst repeat that has a series or a matrix, and its ranks. Its
	 * columns are only in the text, until case_parse_run().
	 */
	struct json_object *run, *ranks;
	char *run_text;
	double run_badness;
};

/* The whole of that run, for json_object_put(). nullptr if there is none, or on failure. */
struct json_object *case_parse_run(const struct test_case *test_case);

void case_drop_run(struct test_case *test_case);

enum finding_kind {
	FINDING_FAILED,
	FINDING_UNFINISHED,
	FINDING_SUSPECT,
	FINDING_SKIPPED,
	FINDING_KINDS
};

extern const char *const finding_names[FINDING_KINDS];

struct finding {
	enum finding_kind kind;
	const char *name, *reason, *command;
};

/* Over all the repeats. */
struct judged_limit {
	const char *label, *name, *unit;
	bool at_least, missed;
	double bound, worst;
};

static inline bool limit_was_judged(const struct judged_limit *limit)
{
	return !isnan(limit->worst) && !isnan(limit->bound);
}

enum host_side {
	HOST_CLIENT,
	HOST_SERVER,
	HOST_FIRST_RANK, /* of a fabric */
	HOST_SIDES
};

#define HOST_FACT_COUNT 12
#define HOST_FACT_DEVICE 1
#define HOST_FACT_VERSION 11

extern const char *const host_side_names[HOST_SIDES];
extern const char *const host_fact_names[HOST_FACT_COUNT];

/* The first few distinct values of a fact, sorted. */
struct value_set {
	const char *values[4];
	size_t count;
	bool has_more;
};

struct results {
	struct texts *texts;
	bool keep_runs;

	LIST(struct test_case *) cases; /* by curve, in the order of the files, then by size */
	LIST(struct finding) findings;
	LIST(struct judged_limit *) limits;
	struct value_set hosts[HOST_SIDES][HOST_FACT_COUNT];
	struct value_set plans;
	const char *started; /* the earliest; nullptr if unknown */
	size_t file_count;

	bool several_files;
	struct lh_table *index;
};

/*
 * Reads files, and the results in directories, into results that are zeroed but for their first
 * two members. Results that are to be compared must share their `texts`.
 */
int results_load(struct results *results, char *const *paths, size_t path_count);

/* Whether results_load() would read the file, were it given that path. */
bool results_path_includes(const char *path, const char *file);

void results_close(struct results *results);

/* Whether a plan had a case of that `name`, at any size and with any outcome. */
bool results_have_name(const struct results *results, const char *name);

size_t results_count_findings(const struct results *results, enum finding_kind kind);

/* Joined by commas; nullptr if it is empty. */
const char *value_set_text(const struct value_set *set, struct texts *texts);

/* A figure over a case's repeats. All is 0 unless every repeat has it. */
struct summary {
	size_t count;
	double typical; /* the geometric mean */
	double min, max;
	double log_variance; /* of one repeat; 0 if there is only one */
};

struct summary case_summary(const struct test_case *test_case, enum figure figure);

/* Bandwidth, the median, or the mean where a repeat has no median. */
enum figure case_headline(const struct test_case *test_case);
