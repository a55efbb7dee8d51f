/* The intervals of the runs that recorded them. */
#include "tools/html/chart.h"
#include "tools/html/page.h"
#include "tools/results/fields.h"

#include <stdlib.h>

#define MAX_CHARTS 16

struct timeline {
	const struct row *row;
	double worst, at_s; /* the lowest interval's bandwidth, or the longest sample */
	double unsteadiness;
};

static struct json_object *series_of(const struct test_case *test_case)
{
	return field(test_case->run, "series");
}

static struct timeline timeline_of(const struct row *row)
{
	bool latency = row->test_case->latency;
	struct json_object *point =
		field(series_of(row->test_case), latency ? "slowest" : "lowest");
	double worst = field_number(point, latency ? "max_ns" : "bytes_per_s");

	/* A run that broke off has no headline, and goes first. */
	return (struct timeline){ row, worst, field_number(point, "start_s"),
				  fmin(fabs(log(worst / row->headline.typical)), INFINITY) };
}

static int unsteady_first(const void *first, const void *second)
{
	const struct timeline *a = first, *b = second;

	if (a->unsteadiness != b->unsteadiness)
		return a->unsteadiness > b->unsteadiness ? -1 : 1;
	return (a->row > b->row) - (a->row < b->row);
}

static int in_page_order(const void *first, const void *second)
{
	const struct timeline *a = first, *b = second;

	return (a->row > b->row) - (a->row < b->row);
}

static void add_column(struct chart *chart, struct line *line, struct json_object *run,
		       const char *key, bool latency)
{
	struct json_object *points = field(field(run, "series"), "points");
	struct json_object *starts = field(points, "start_s"), *spans = field(points, "seconds");
	struct json_object *values = field(points, key);
	struct json_object *lows = field(points, "lowest_bytes_per_s");
	double factor = latency ? 1e-3 : 8e-9;

	for (size_t i = 0; i < length_of(starts); i++) {
		double y = number_of(element(values, i)) * factor;

		chart_add(chart, line,
			  (struct point){ .x = number_of(element(starts, i)) +
					       number_of(element(spans, i)) / 2,
					  .y = y,
					  .low = number_of(element(lows, i)) * factor,
					  .high = y });
	}
}

static int put_timeline(const struct page *page, const struct timeline *timeline)
{
	static const char *const keys[] = { "mean_ns", "p99_ns", "max_ns" };
	static const char *const labels[] = { "mean", "p99", "max" };
	const struct test_case *test_case = timeline->row->test_case;
	const struct change *change = timeline->row->change;
	struct texts *texts = page->results->texts;
	struct json_object *run = case_parse_run(test_case);
	struct json_object *baseline = change ? case_parse_run(change->baseline) : nullptr;
	bool latency = test_case->latency;
	struct chart chart = {
		.title = texts_format(texts, "%s at %s", test_case->label,
				      size_words(test_case->size_bytes).text),
		.x = { .title = "seconds", .scale = SCALE_LINEAR },
		.y = { .title = latency ? "µs, log scale" : "Gb/s",
		       .scale = latency ? SCALE_LOG : SCALE_LINEAR },
		.link_rate = latency ? 0 : test_case->setup->link_bytes_per_s * 8e-9,
	};

	chart.note = texts_format(
		texts, "%s: %s, at %s.%s", latency ? "Longest sample" : "Lowest interval",
		page_figure(timeline->worst, latency).text, number_words(timeline->at_s, "s").text,
		!field_is_true(test_case->run, "finished") ? " The run broke off."
		: test_case->samples.count > 1		   ? " This is the worst repeat."
							   : "");
	for (size_t i = 0; i < (latency ? ARRAY_LENGTH(keys) : 1); i++) {
		const char *key = latency ? keys[i] : "bytes_per_s";

		chart.lines[i].label = latency ? labels[i] : "bandwidth";
		add_column(&chart, &chart.lines[i], run, key, latency);
		add_column(&chart, &chart.baselines[i], baseline, key, latency);
	}
	json_object_put(run);
	json_object_put(baseline);
	return chart_finish(&chart, page->out);
}

int page_series(const struct page *page)
{
	LIST(struct timeline) timelines = {};
	int result = 0;

	LIST_EACH (row, page->rows)
		if (!result && series_of(row->test_case))
			result = LIST_ADD(timelines, timeline_of(row));
	if (!timelines.count)
		return result;

	size_t drawn = timelines.count < MAX_CHARTS ? timelines.count : MAX_CHARTS;

	qsort(timelines.items, timelines.count, sizeof(struct timeline), unsteady_first);
	qsort(timelines.items, drawn, sizeof(struct timeline), in_page_order);
	html(page->out, "<section id=\"series\">\n<h2>Over time</h2>\n<div class=\"pair\">\n");
	for (size_t i = 0; i < drawn && !result; i++)
		result = put_timeline(page, &timelines.items[i]);
	html(page->out, "</div>\n");
	if (drawn < timelines.count)
		html(page->out, "<p class=\"note\">These are the %zu least steady of %zu.</p>\n",
		     drawn, timelines.count);
	html(page->out, "</section>\n");
	free(timelines.items);
	return result;
}
