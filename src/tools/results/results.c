#include "tools/results/results.h"

#include "base/failure.h"

#include <json.h>
#include <math.h>
#include <stdlib.h>

const struct figure_info figure_info[FIGURE_COUNT] = {
	[FIGURE_BANDWIDTH] = { "bandwidth", 0 },
	[FIGURE_MEAN] = { "mean", 0 },
	[FIGURE_MEDIAN] = { "median", 50 },
	[FIGURE_P75] = { "p75", 75 },
	[FIGURE_P90] = { "p90", 90 },
	[FIGURE_P95] = { "p95", 95 },
	[FIGURE_P99] = { "p99", 99 },
	[FIGURE_P999] = { "p99.9", 99.9 },
	[FIGURE_P9999] = { "p99.99", 99.99 },
	[FIGURE_P99999] = { "p99.999", 99.999 },
	[FIGURE_MAX] = { "max", 0 },
};

const char *const finding_names[FINDING_KINDS] = { "failed", "unfinished", "suspect", "skipped" };
const char *const host_side_names[HOST_SIDES] = { "client", "server", "rank 0" };

const char *setup_value(const struct setup *setup, const char *name)
{
	LIST_EACH (setting, setup->settings)
		if (setting->name == name)
			return setting->value;
	return nullptr;
}

size_t results_count_findings(const struct results *results, enum finding_kind kind)
{
	size_t count = 0;

	LIST_EACH (finding, results->findings)
		count += finding->kind == kind;
	return count;
}

const char *value_set_text(const struct value_set *set, struct texts *texts)
{
	const char *text = set->values[0];

	for (size_t i = 1; i < set->count; i++)
		text = texts_format(texts, "%s, %s", text, set->values[i]);
	return set->has_more ? texts_format(texts, "%s and more", text) : text;
}

struct summary case_summary(const struct test_case *test_case, enum figure figure)
{
	struct summary summary = { .min = INFINITY };
	double mean = 0, squares = 0;

	LIST_EACH (sample, test_case->samples) {
		double value = sample->figures[figure];

		if (!(value > 0))
			return (struct summary){};

		double logarithm = log(value), distance = logarithm - mean;

		mean += distance / (double)++summary.count;
		squares += distance * (logarithm - mean);
		summary.min = fmin(summary.min, value);
		summary.max = fmax(summary.max, value);
	}
	if (!summary.count)
		return (struct summary){};
	summary.typical = exp(mean);
	summary.log_variance = summary.count > 1 ? squares / (double)(summary.count - 1) : 0;
	return summary;
}

enum figure case_headline(const struct test_case *test_case)
{
	if (!test_case->latency)
		return FIGURE_BANDWIDTH;
	return case_summary(test_case, FIGURE_MEDIAN).count ? FIGURE_MEDIAN : FIGURE_MEAN;
}

void sample_trim_tail(struct sample *sample, double messages)
{
	/* Such a percentile is only the maximum again. The slack is for rounding. */
	for (int figure = FIGURE_MEDIAN + 1; figure < FIGURE_MAX; figure++)
		if (messages * (100 - figure_info[figure].percent) < 99.99)
			sample->figures[figure] = 0;
}

struct json_object *case_parse_run(const struct test_case *test_case)
{
	struct json_object *run =
		test_case->run ? json_tokener_parse(test_case->run_text) : nullptr;

	if (test_case->run && !run)
		fail(STATUS_SETUP, "cannot read the series or the matrix of %s", test_case->label);
	return run;
}

void case_drop_run(struct test_case *test_case)
{
	json_object_put(test_case->run);
	json_object_put(test_case->ranks);
	free(test_case->run_text);
}

void results_close(struct results *results)
{
	LIST_EACH (test_case, results->cases)
		case_drop_run(*test_case);
	free(results->cases.items);
	free(results->limits.items);
	free(results->findings.items);
	if (results->index)
		lh_table_free(results->index);
	*results = (struct results){};
}
