/* The top of the page: the verdict, the best figures, and what went wrong. */
#include "tools/html/page.h"

#include "base/failure.h"
#include "tools/results/fields.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

/* Prints "; " before all but the first. */
static void put_tally(FILE *out, size_t count, const char *what, bool *first)
{
	if (!count)
		return;
	html(out, "%s%s %s", *first ? "" : "; ", count_words(count, "case").text, what);
	*first = false;
}

static size_t count_measured(const struct page *page)
{
	size_t count = 0;

	LIST_EACH (row, page->rows)
		count += row->headline.count > 0;
	return count;
}

static bool all_limits_met(const struct results *results)
{
	LIST_EACH (limit, results->limits)
		if ((*limit)->missed || !limit_was_judged(*limit))
			return false;
	return true;
}

static void put_own_outcome(const struct page *page, bool troubled)
{
	const struct results *results = page->results;
	bool first = true;

	put_tally(page->out, results_count_findings(results, FINDING_FAILED), "failed", &first);
	put_tally(page->out, results_count_findings(results, FINDING_UNFINISHED), "did not finish",
		  &first);
	put_tally(page->out, count_measured(page), troubled ? "measured" : "ran to the end",
		  &first);
	put_tally(page->out, results_count_findings(results, FINDING_SKIPPED), "skipped", &first);
	html(page->out, "%s. ", first ? "Nothing was measured" : "");
	if (troubled || first)
		return;
	if (results->limits.count)
		html(page->out, "%s",
		     all_limits_met(results) ? "Every limit was met."
					     : "Not every limit was shown to be met.");
	else if (!page->comparison)
		html(page->out, "No limits were set, so the figures were not judged.");
}

static void put_compared_outcome(const struct page *page)
{
	const struct comparison *comparison = page->comparison;
	const char *caveat = comparison_caveat(comparison);

	if (comparison->status)
		html(page->out, "<p>Against the baseline: %s.</p>\n", comparison->reason);
	else
		html(page->out, "<p>No regression beyond %g%% was found in %s.</p>\n",
		     100 * comparison->criteria.threshold,
		     count_words(comparison->changes.count, "case").text);
	if (caveat)
		html(page->out, "<p class=\"note\">%s</p>\n", caveat);
}

/* rdmaperf-sim's devices may pose as any vendor's, but are always named sim0, sim1 and so on. */
static bool is_simulated(const struct results *results)
{
	for (enum host_side side = 0; side < HOST_SIDES; side++) {
		const struct value_set *devices = &results->hosts[side][HOST_FACT_DEVICE];

		for (size_t i = 0; i < devices->count; i++)
			if (!fnmatch("sim[0-9]", devices->values[i], 0))
				return true;
	}
	return false;
}

static void put_banner(const struct page *page)
{
	bool failed = results_count_findings(page->results, FINDING_FAILED);
	bool unfinished = results_count_findings(page->results, FINDING_UNFINISHED);
	int status = page->comparison ? page->comparison->status : STATUS_PASSED;
	const char *word = "Passed", *tone = "good";

	if (failed || status == STATUS_LIMIT) {
		word = failed ? "Failed" : "Regressed";
		tone = "bad";
	} else if (unfinished || status || !count_measured(page) ||
		   !all_limits_met(page->results)) {
		word = unfinished ? "Incomplete" : "Inconclusive";
		tone = "warn";
	} else if (page->comparison && comparison_caveat(page->comparison)) {
		word = "Passed, but uncertain";
		tone = "warn";
	}
	html(page->out, "<section id=\"verdict\" class=\"%s\">\n<h2>%s</h2>\n<div>\n", tone, word);
	if (page->comparison)
		put_compared_outcome(page);
	if (!status) {
		html(page->out, "<p>");
		put_own_outcome(page, failed || unfinished);
		html(page->out, "</p>\n");
	}
	if (is_simulated(page->results))
		html(page->out,
		     "<p class=\"warn\">These figures come from a simulated device, not from a network card.</p>\n");
	html(page->out, "</div>\n</section>\n");
}

/* Each is higher for the better row, and NAN for a row of the other kind. */

static double bandwidth_score(const struct row *row)
{
	/* The figure of all-pairs is its slowest flow, which is nobody's highest. */
	bool is_slowest = !strcmp(field_text(row->test_case->run, "pattern"), "all-pairs");

	return row->test_case->latency || is_slowest ? NAN : row->headline.typical;
}

static double rate_score(const struct row *row)
{
	return bandwidth_score(row) / (double)row->test_case->size_bytes;
}

static double latency_score(const struct row *row)
{
	return row->test_case->latency ? -row->headline.typical : NAN;
}

static const struct row *best_row(const struct page *page, double (*score)(const struct row *))
{
	const struct row *best = nullptr;

	LIST_EACH (row, page->rows)
		if (row->headline.count && score(row) > (best ? score(best) : -INFINITY))
			best = row;
	return best;
}

static void put_tile(FILE *out, const char *name, struct words figure, const struct row *row,
		     double link_share)
{
	html(out, "<div><span>%s</span><b>%s</b><small>%s at %s", name, figure.text,
	     row->test_case->label, size_words(row->test_case->size_bytes).text);
	if (isfinite(link_share))
		html(out, ", %.0f%% of the link", 100 * link_share);
	html(out, "</small></div>\n");
}

void page_verdict(const struct page *page)
{
	const struct row *row;

	put_banner(page);
	html(page->out, "<div class=\"tiles\">\n");
	if ((row = best_row(page, bandwidth_score)))
		put_tile(page->out, "Highest bandwidth", bandwidth_words(row->headline.typical),
			 row, row->headline.typical / row->test_case->setup->link_bytes_per_s);
	if ((row = best_row(page, rate_score)))
		put_tile(page->out, "Highest message rate",
			 number_words(rate_score(row) / 1e6, "Mpps"), row, NAN);
	if ((row = best_row(page, latency_score)))
		put_tile(page->out, "Lowest latency", page_figure(row->headline.typical, true), row,
			 NAN);
	html(page->out, "</div>\n");
}

static void put_finding(FILE *out, const struct finding *finding)
{
	static const char *const tones[FINDING_KINDS] = { "bad", "warn", "bad", "" };

	html(out, "<tr><td><span class=\"tag %s\">%s</span><td class=\"name\">%s<td>%s",
	     tones[finding->kind], finding_names[finding->kind], finding->name, finding->reason);
	if (finding->kind == FINDING_FAILED && *finding->command)
		html(out, "<code>%s</code>", finding->command);
	html(out, "\n");
}

/* A row for each curve. */
static void put_missing(FILE *out, const struct test_case *const *cases, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!i || cases[i]->curve != cases[i - 1]->curve)
			html(out,
			     "\n<tr><td><span class=\"tag warn\">missing</span><td class=\"name\">%s"
			     "<td>only the baseline has it at ",
			     cases[i]->label);
		else
			html(out, ", ");
		html(out, "%s", size_words(cases[i]->size_bytes).text);
	}
}

void page_findings(const struct page *page)
{
	const struct comparison *comparison = page->comparison;

	if (!page->results->findings.count && !(comparison && comparison->missing.count))
		return;
	html(page->out, "<section id=\"findings\">\n<h2>Findings</h2>\n<table class=\"text\">\n");
	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
		LIST_EACH (finding, page->results->findings)
			if (finding->kind == kind)
				put_finding(page->out, finding);
	if (comparison)
		put_missing(page->out, comparison->missing.items, comparison->missing.count);
	html(page->out, "</table>\n</section>\n");
}
