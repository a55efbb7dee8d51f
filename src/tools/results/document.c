#include "tools/results/readers.h"

#include "base/failure.h"
#include "tools/results/words.h"

#include <string.h>

#define NEWEST_SCHEMA 1

int document_check_schema(const struct source *source)
{
	double schema = field_number(source->document, "schema");
	const char *writer = field_text(field(source->document, "versions"), "rdmaperf");

	if (schema == NEWEST_SCHEMA)
		return 0;
	if (!(schema > NEWEST_SCHEMA))
		return fail(STATUS_SETUP, "%s is not a result of rdmaperf or perftest",
			    source->path);
	return fail(STATUS_SETUP,
		    "%s has schema %g%s%.40s, and " PACKAGE_STRING " reads up to schema %d",
		    source->path, schema, *writer ? ", from rdmaperf " : "", writer, NEWEST_SCHEMA);
}

static void read_latency(struct json_object *latency, struct sample *sample)
{
	struct json_object *ladder = field(latency, "percentiles");
	struct json_object *percents = field(ladder, "percent");
	double *figures = sample->figures;

	for (size_t i = 0; i < length_of(percents); i++) {
		double percent = number_of(element(percents, i));

		for (int figure = FIGURE_MEDIAN; figure < FIGURE_MAX; figure++)
			if (percent == figure_info[figure].percent)
				figures[figure] = number_of(element(field(ladder, "ns"), i));
	}
	figures[FIGURE_MEAN] = field_number(latency, "mean_ns");
	figures[FIGURE_MEDIAN] = field_number(latency, "median_ns");
	figures[FIGURE_P99] = field_number(latency, "p99_ns");
	figures[FIGURE_P999] = field_number(latency, "p999_ns");
	figures[FIGURE_MAX] = field_number(latency, "max_ns");
	sample_trim_tail(sample, field_number(latency, "samples"));
}

int document_add_run(struct source *source, struct json_object *run, const char *text, size_t bytes)
{
	struct json_object *latency = field(run, "latency"), *bandwidth = field(run, "bandwidth");
	struct texts *texts = source->results->texts;
	struct run_digest digest = {
		.words = { .test = texts_keep(texts, field_text(run, "test")),
			   .transport = texts_keep(texts, field_text(run, "transport")),
			   .direction = texts_keep(texts, field_text(run, "direction")),
			   .pattern = texts_keep(texts, field_text(run, "pattern")),
			   .qps = field_number(run, "qps"),
			   .ranks = field_number(run, "rank_count") },
		.size_bytes = field_number(run, "size_bytes"),
		.primary = !field(run, "primary") || field_is_true(run, "primary"),
		.finished = field_is_true(run, "finished"),
		.latency = latency,
		.has_figures = latency || bandwidth || field(run, "matrix"),
		.sample = { { field_number(bandwidth, "bytes_per_s") } },
		.suspects = field(run, "suspects"),
		.text = text,
		.text_bytes = bytes,
	};

	digest.well_formed = digest.size_bytes >= 0 && *digest.words.test && field(run, "finished");
	if (latency)
		read_latency(latency, &digest.sample);
	if (source->results->keep_runs && (field(run, "series") || field(run, "matrix")))
		digest.run = run;
	if (LIST_ADD(source->runs, digest))
		return -1;
	json_object_get(digest.suspects);
	json_object_get(digest.run);
	return 0;
}

static const char *run_workload(const struct source *source, const struct run_digest *digest)
{
	struct json_object *options = field(source->document, "options");
	struct workload_words words = digest->words;

	words.rail = field_is_true(source->document, "rail");
	words.immediate = field(options, "write_with_imm") || field(options, "send_with_imm");
	words.compare_swap = !strcmp(field_text(options, "atomic_type"), "CMP_AND_SWAP");
	words.multicast = field(options, "mcg");
	return workload_text(source->results->texts, &words);
}

static int read_suspects(const struct source *source, struct json_object *suspects)
{
	for (size_t i = 0; i < length_of(suspects); i++) {
		struct json_object *suspect = element(suspects, i);
		const char *name = texts_format(
			source->results->texts, "rank %s (%s, %s)", field_text(suspect, "rank"),
			field_text(suspect, "host"), field_text(suspect, "device"));

		if (collect_finding(source, FINDING_SUSPECT, name, field_text(suspect, "reason")))
			return -1;
	}
	return 0;
}

static int keep_if_worst(const struct source *source, struct test_case *test_case,
			 const struct run_digest *digest)
{
	const double *figures = digest->sample.figures;
	double badness = test_case->latency ? figures[FIGURE_MAX] : -figures[FIGURE_BANDWIDTH];

	if (!digest->finished || length_of(digest->suspects))
		badness = INFINITY;
	if (!digest->run || (test_case->run && !(badness > test_case->run_badness)))
		return 0;
	case_drop_run(test_case);
	test_case->run = json_object_get(digest->run);
	test_case->ranks = json_object_get(field(source->document, "ranks"));
	test_case->run_text = strndup(digest->text, digest->text_bytes);
	test_case->run_badness = badness;
	return test_case->run_text ? 0 : fail_for_room();
}

static int read_run(struct source *source, const struct run_digest *digest, bool passed)
{
	if (!digest->well_formed)
		return fail(STATUS_SETUP, "%s has a run without its test, size_bytes or finished",
			    source->path);
	if (!digest->primary)
		return 0;

	const char *workload = run_workload(source, digest);

	/* A failed document's own reason says it better. */
	if (!digest->finished && passed &&
	    collect_finding(source, FINDING_UNFINISHED, source->name ? source->name : source->path,
			    texts_format(source->results->texts, "%s stopped at %s", workload,
					 size_words((uint64_t)digest->size_bytes).text)))
		return -1;
	if (read_suspects(source, digest->suspects))
		return -1;
	if (!digest->has_figures)
		return 0;

	struct test_case *test_case =
		collect_case(source, workload, digest->size_bytes, digest->latency);

	if (!test_case || keep_if_worst(source, test_case, digest))
		return -1;
	return digest->finished ? collect_sample(source, test_case, &digest->sample) : 0;
}

static int read_limits(const struct source *source, const char *label)
{
	struct json_object *limits = field(source->document, "limits");
	struct texts *texts = source->results->texts;

	for (size_t i = 0; i < length_of(limits); i++) {
		struct json_object *entry = element(limits, i);
		bool at_least = !field(entry, "at_most");
		struct judged_limit limit = {
			.label = texts_keep(texts, label),
			.name = texts_keep(texts, field_text(entry, "name")),
			.unit = texts_keep(texts, field_text(entry, "unit")),
			.at_least = at_least,
			.missed = length_of(field(entry, "missed_sizes_bytes")),
			.bound = field_number(entry, at_least ? "at_least" : "at_most"),
			.worst = field_number(entry, "worst"),
		};

		if (collect_limit(source->results, &limit))
			return -1;
	}
	return 0;
}

int document_read(struct source *source)
{
	const struct run_digest *first = source->runs.items;
	struct json_object *verdict = field(source->document, "verdict");
	const char *test = first ? first->words.test : "";
	const char *untested = field_text(source->document, "untested");
	bool passed = field_is_true(verdict, "passed");

	if (document_check_schema(source))
		return -1;
	if (!source->has_runs || !is_object(verdict))
		return fail(STATUS_SETUP, "%s holds no benchmark results: it has no %s",
			    source->path, is_object(verdict) ? "runs" : "verdict");
	source->describe = setup_describe;
	setup_read(source, test);

	/* In a plan, the case's own outcome reports the failure. */
	if (!passed && !source->name &&
	    collect_finding(source, FINDING_FAILED, source->path, field_text(verdict, "reason")))
		return -1;
	if (*untested && collect_finding(source, FINDING_SKIPPED, "devices", untested))
		return -1;
	LIST_EACH (digest, source->runs)
		if (read_run(source, digest, passed))
			return -1;
	if (source->name)
		return read_limits(source, source->name);
	return read_limits(source, first ? run_workload(source, first) : source->path);
}
