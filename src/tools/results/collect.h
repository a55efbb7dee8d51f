#pragma once

#include "tools/results/fields.h"
#include "tools/results/results.h"

/* What the readers of each format put their cases together with. */

struct workload_words {
	const char *test, *transport, *direction;
	const char *pattern; /* "" outside a fabric */
	double qps, ranks;
	bool rail, immediate, compare_swap, multicast;
};

/* What is needed of a run. The rest of its document may come after it, so it has to wait. */
struct run_digest {
	struct workload_words words; /* those that the run itself has */
	double size_bytes;
	bool well_formed, primary, finished, latency, has_figures;
	struct sample sample;
	struct json_object *suspects;
	struct json_object *run; /* only if it may be drawn */
	const char *text;
	size_t text_bytes;
};

/* A document being read. */
struct source {
	struct results *results;
	const char *path;
	struct json_object *document; /* less its cases and runs */
	bool has_cases, has_runs;
	LIST(struct run_digest) runs;
	const char *name;	/* in a plan; else nullptr */
	const char *curve_name; /* that, less the size */
	const char *command;	/* nullptr until known */
	const char *variant;	/* the options that tune it */
	bool from_server;

	/* Asked only once a document starts a case, as most only add repeats. */
	int (*describe)(const struct source *source, struct setup *setup);
	struct setup *setup;
};

/* Releases its document and its runs. */
void source_close(struct source *source);

const char *workload_text(struct texts *texts, const struct workload_words *words);

/* Finds the case or starts it. nullptr on failure. */
struct test_case *collect_case(struct source *source, const char *workload, double size_bytes,
			       bool latency);

/* A case that measured nothing becomes a finding. */
int collect_sample(const struct source *source, struct test_case *test_case,
		   const struct sample *sample);

/* Lists a finding once, however many repeats have it. */
int collect_finding(const struct source *source, enum finding_kind kind, const char *name,
		    const char *reason);

void collect_name(struct results *results, const char *name);
int collect_limit(struct results *results, const struct judged_limit *limit);
int collect_setting(const struct source *source, struct setup *setup, const char *name,
		    const char *value);
void collect_value(struct results *results, struct value_set *set, const char *value);

/* Whether this is the first call with that key, which must come from the results' texts. */
bool collect_is_new(struct results *results, const char *key);

/* Sorts and labels the cases. */
void collect_finish(struct results *results);
