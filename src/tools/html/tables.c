#include "tools/html/page.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LISTED_REGRESSIONS 20

/* The drawing of an interval: its width in pixels, and the change at either edge. */
#define GAUGE_WIDTH 120
#define GAUGE_SHARE 0.4

static double gauge_x(double share)
{
	return GAUGE_WIDTH / 2.0 * (1 + fmax(-1, fmin(1, share / GAUGE_SHARE)));
}

static void put_gauge(FILE *out, const struct change *change, double threshold)
{
	html(out,
	     "<svg class=\"gauge\" viewBox=\"-4 0 %d 14\" aria-hidden=\"true\">"
	     "<path class=\"zone\" d=\"M%.0f 0H%.0fV14H%.0fz\"/><path class=\"zero\" d=\"M%d 0V14\"/>",
	     GAUGE_WIDTH + 8, gauge_x(-threshold), gauge_x(threshold), gauge_x(-threshold),
	     GAUGE_WIDTH / 2);
	if (!isnan(change->low))
		html(out, "<path d=\"M%.0f 7H%.0f\"/>", gauge_x(change->low),
		     gauge_x(change->high));
	html(out, "<circle cx=\"%.0f\" cy=\"7\" r=\"3\"/></svg>", gauge_x(change->share));
}

static const char *change_tone(const struct change *change)
{
	if (change->outcome == OUTCOME_REGRESSED)
		return "bad";
	if (change->outcome == OUTCOME_IMPROVED)
		return "good";
	return change->outcome != OUTCOME_UNCHANGED && change->worse ? "warn" : "calm";
}

static void put_change_heads(FILE *out)
{
	html(out,
	     "<th>Change<th colspan=\"2\" class=\"left\">%g%% interval<th class=\"left\">Outcome",
	     100 * CONFIDENCE);
}

static void put_change_cells(const struct page *page, const struct change *change)
{
	const char *tone = change_tone(change);

	html(page->out, "<td class=\"%s\">%s<td class=\"%s snug\">", tone,
	     change_words(change->share).text, tone);
	put_gauge(page->out, change, page->comparison->criteria.threshold);
	html(page->out, "<td class=\"dim left\">");
	if (!isnan(change->low))
		html(page->out, "%s to %s", change_words(change->low).text,
		     change_words(change->high).text);
	html(page->out, "<td class=\"%s left\">%s", tone, outcome_names[change->outcome]);
}

static int worst_first(const void *first, const void *second)
{
	double a = fabs(log1p((*(const struct change *const *)first)->share));
	double b = fabs(log1p((*(const struct change *const *)second)->share));

	return (a < b) - (a > b);
}

static void put_regression(const struct page *page, const struct change *change)
{
	bool latency = change->current->latency;

	html(page->out, "<tr><td class=\"name left\">%s<td>%s<td class=\"left dim\">%s<td>%s<td>%s",
	     change->current->label, size_words(change->current->size_bytes).text,
	     figure_info[change->figure].name, page_figure(change->before.typical, latency).text,
	     page_figure(change->after.typical, latency).text);
	put_change_cells(page, change);
	html(page->out, "\n");
}

int page_regressions(const struct page *page)
{
	LIST(const struct change *) worse = {};

	LIST_EACH (row, page->rows) {
		const struct change *change = row->change;

		if (change && change->worse &&
		    (change->outcome == OUTCOME_REGRESSED || change->outcome == OUTCOME_UNJUDGED) &&
		    LIST_ADD(worse, change)) {
			free(worse.items);
			return -1;
		}
	}
	if (!worse.count)
		return 0;
	qsort(worse.items, worse.count, sizeof(const struct change *), worst_first);
	html(page->out, "<section id=\"regressions\">\n<h2>Worse than the baseline</h2>\n"
			"<table class=\"figures\">\n<thead><tr><th class=\"left\">Case<th>Size"
			"<th class=\"left\">Figure<th>Baseline<th>New");
	put_change_heads(page->out);
	html(page->out, "\n<tbody>\n");
	for (size_t i = 0; i < worse.count && i < MAX_LISTED_REGRESSIONS; i++)
		put_regression(page, worse.items[i]);
	html(page->out, "</table>\n");
	if (worse.count > MAX_LISTED_REGRESSIONS)
		html(page->out,
		     "<p class=\"note\">These are the worst %d of %zu. The tables at the end have "
		     "them all.</p>\n",
		     MAX_LISTED_REGRESSIONS, worse.count);
	html(page->out, "</section>\n");
	free(worse.items);
	return 0;
}

/* Returns how many of the sides anything is known of. */
static size_t list_sides(const struct results *results, enum host_side sides[HOST_SIDES])
{
	size_t count = 0;

	for (enum host_side side = 0; side < HOST_SIDES; side++) {
		bool known = false;

		for (size_t i = 0; i < HOST_FACT_COUNT; i++)
			known |= results->hosts[side][i].count > 0;
		if (known)
			sides[count++] = side;
	}
	return count;
}

static void put_hosts(const struct page *page, const enum host_side *sides, size_t count)
{
	const struct results *results = page->results;

	html(page->out, "<table class=\"text hosts\">\n<thead><tr><th>");
	for (size_t i = 0; i < count; i++)
		html(page->out, "<th>%s", host_side_names[sides[i]]);
	html(page->out, "\n<tbody>\n");
	for (size_t fact = 0; fact < HOST_FACT_COUNT; fact++) {
		const char *texts[HOST_SIDES];
		bool known = false;

		for (size_t i = 0; i < count; i++) {
			texts[i] = value_set_text(&results->hosts[sides[i]][fact], results->texts);
			known |= texts[i] != nullptr;
		}
		if (!known)
			continue;
		html(page->out, "<tr><th>%s", host_fact_names[fact]);
		for (size_t i = 0; i < count; i++)
			html(page->out, "<td>%s", texts[i] ? texts[i] : "-");
		html(page->out, "\n");
	}
	html(page->out, "</table>\n");
}

static void put_differences(FILE *out, const struct comparison *comparison)
{
	html(out, "<table class=\"text\">\n<thead><tr><th>Changed<th>Baseline<th>New\n<tbody>\n");
	LIST_EACH (difference, comparison->differences) {
		html(out, "<tr><th>%s", difference->name);
		if (difference->case_count && difference->case_count < comparison->changes.count)
			html(out, " (%s)", count_words(difference->case_count, "case").text);
		html(out, "<td>%s<td><b>%s</b>\n",
		     difference->before ? difference->before : "not set",
		     difference->after ? difference->after : "not set");
	}
	if (!comparison->differences.count)
		html(out,
		     "<tr><td colspan=\"3\" class=\"dim\">Nothing, of what both sides recorded\n");
	html(out, "</table>\n");
}

void page_setup(const struct page *page)
{
	enum host_side sides[HOST_SIDES];
	size_t side_count = list_sides(page->results, sides);

	if (!side_count && !page->comparison)
		return;
	html(page->out, "<section id=\"setup\">\n<h2>Set-up</h2>\n<div class=\"pair\">\n");
	put_hosts(page, sides, side_count);
	if (page->comparison)
		put_differences(page->out, page->comparison);
	html(page->out, "</div>\n</section>\n");
}

static struct words limit_words(const struct judged_limit *limit, double figure)
{
	if (!strcmp(limit->unit, "share"))
		return number_words(100 * figure, "%");
	if (!strcmp(limit->unit, "messages_per_s"))
		return number_words(figure / 1e6, "Mpps");
	return page_figure(figure, !strcmp(limit->unit, "ns"));
}

static void put_limit(FILE *out, const struct judged_limit *limit)
{
	html(out, "<tr><td class=\"name left\">%s<td class=\"left\">%s<td>%s %s<td>%s",
	     limit->label, limit->name, limit->at_least ? "≥" : "≤",
	     limit_words(limit, limit->bound).text, limit_words(limit, limit->worst).text);
	if (limit->missed)
		html(out, "<td class=\"left bad\">missed\n");
	else if (!limit_was_judged(limit))
		html(out, "<td class=\"left warn\">not judged\n");
	else
		html(out, "<td class=\"left good\">met\n");
}

void page_limits(const struct page *page)
{
	if (!page->results->limits.count)
		return;
	html(page->out, "<section id=\"limits\">\n<h2>Limits</h2>\n<table class=\"figures\">\n"
			"<thead><tr><th class=\"left\">Case<th class=\"left\">Limit<th>Required"
			"<th>Worst seen<th class=\"left\">Outcome\n<tbody>\n");
	LIST_EACH (limit, page->results->limits)
		put_limit(page->out, *limit);
	html(page->out, "</table>\n</section>\n");
}

static void put_latency_cells(FILE *out, const struct test_case *test_case)
{
	static const enum figure columns[] = { FIGURE_MEDIAN, FIGURE_MEAN, FIGURE_P99, FIGURE_P999,
					       FIGURE_MAX };

	for (size_t i = 0; i < ARRAY_LENGTH(columns); i++) {
		struct summary summary = case_summary(test_case, columns[i]);
		double ns = columns[i] == FIGURE_MAX ? summary.max : summary.typical;

		html(out, "<td>%s", page_figure(summary.count ? ns : NAN, true).text);
	}
}

static void put_bandwidth_cells(FILE *out, const struct row *row)
{
	double bytes_per_s = row->headline.typical, link = row->test_case->setup->link_bytes_per_s;

	html(out, "<td>%s<td>%s<td>", bandwidth_words(bytes_per_s).text,
	     number_words(bytes_per_s / (double)row->test_case->size_bytes / 1e6, "Mpps").text);
	if (link > 0)
		html(out, "%.1f%%", 100 * bytes_per_s / link);
	else
		html(out, "-");
}

static void put_case(const struct page *page, const struct row *row)
{
	const struct summary *headline = &row->headline;
	const struct change *change = row->change;
	bool latency = row->test_case->latency;

	html(page->out, "<tr><td>%s", size_words(row->test_case->size_bytes).text);
	if (latency)
		put_latency_cells(page->out, row->test_case);
	else
		put_bandwidth_cells(page->out, row);
	html(page->out, "<td class=\"dim\">%zu<td class=\"dim\">", headline->count);
	if (headline->count > 1)
		html(page->out, "%.1f%%",
		     100 * (headline->max - headline->min) / headline->typical);
	else
		html(page->out, "-");
	if (page->comparison && change) {
		html(page->out, "<td>%s", page_figure(change->before.typical, latency).text);
		if (latency && change->figure != FIGURE_MEDIAN)
			html(page->out, " <small>%s</small>", figure_info[change->figure].name);
		put_change_cells(page, change);
	} else if (page->comparison) {
		html(page->out, "<td colspan=\"4\"><td class=\"left dim\">no baseline");
	}
	html(page->out, "\n");
}

static void put_case_heads(const struct page *page, bool latency)
{
	html(page->out,
	     "<section id=\"%s-cases\">\n<h2>All %s cases</h2>\n<table class=\"figures\">\n"
	     "<thead><tr><th>Size",
	     latency ? "latency" : "bandwidth", latency ? "latency" : "bandwidth");
	if (latency)
		html(page->out, "<th>Median<th>Mean<th>p99<th>p99.9<th>Max");
	else
		html(page->out, "<th>Bandwidth<th>Message rate<th>Of link");
	html(page->out, "<th>Runs<th>Range");
	if (page->comparison) {
		html(page->out, "<th>Baseline");
		put_change_heads(page->out);
	}
	html(page->out, "\n");
}

static void put_curve_head(const struct page *page, const struct test_case *test_case, int columns)
{
	static const struct fact shown[] = { { "mtu_bytes", "MTU " },
					     { "tx_depth", "TX depth " },
					     { "inline_bytes", "inline " },
					     { "memory_method", "" } };
	const char *separator = "";

	html(page->out, "<tbody><tr class=\"curve\"><th colspan=\"%d\">%s <code>%s</code> <small>",
	     columns, test_case->label, test_case->setup->command);
	for (size_t i = 0; i < ARRAY_LENGTH(shown); i++) {
		const char *value = setup_value(test_case->setup,
						texts_keep(page->results->texts, shown[i].name));

		if (!value)
			continue;
		html(page->out, "%s%s%s", separator, shown[i].value, value);
		separator = ", ";
	}
	html(page->out, "</small>\n");
}

void page_cases(const struct page *page, bool latency)
{
	int columns = (latency ? 8 : 6) + (page->comparison ? 5 : 0);
	const struct test_case *last = nullptr;

	LIST_EACH (row, page->rows) {
		const struct test_case *test_case = row->test_case;

		if (test_case->latency != latency || !row->headline.count)
			continue;
		if (!last)
			put_case_heads(page, latency);
		if (!last || last->curve != test_case->curve)
			put_curve_head(page, test_case, columns);
		put_case(page, row);
		last = test_case;
	}
	if (last)
		html(page->out, "</table>\n</section>\n");
}
