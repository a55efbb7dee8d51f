#include "tools/html/page.h"

#include "base/failure.h"

#include <stdlib.h>
#include <string.h>

static const char page_style[] = {
#embed "style.css" suffix(, 0)
};

#define BENCHMARK_TITLE "RDMA benchmark report"

struct words page_figure(double figure, bool latency)
{
	struct words words = figure_words(figure, latency);
	char *unit = strstr(words.text, " us");

	if (unit)
		memcpy(unit, " µs", sizeof(" µs"));
	return words;
}

static int gather_rows(struct page *page)
{
	const struct comparison *comparison = page->comparison;
	size_t matched = 0;

	LIST_EACH (test_case, page->results->cases) {
		struct row row = { *test_case, nullptr,
				   case_summary(*test_case, case_headline(*test_case)) };

		if (comparison && matched < comparison->changes.count &&
		    comparison->changes.items[matched].current == *test_case)
			row.change = &comparison->changes.items[matched++];
		if ((row.headline.count || (*test_case)->run) && LIST_ADD(page->rows, row))
			return -1;
	}
	return 0;
}

/* "2027-01-02T15:02:10Z" as "2027-01-02 15:02 UTC". */
static const char *date_text(const struct results *results)
{
	const char *time = results->started;

	if (strlen(time) != strlen("YYYY-MM-DDThh:mm:ssZ"))
		return time;
	return texts_format(results->texts, "%.10s %.5s UTC", time, time + 11);
}

static void put_start(const struct page *page, const char *usual_title)
{
	const char *title = page->title ? page->title : usual_title;

	/* The policy keeps the page off the network, and free of scripts, whatever is in it. */
	html(page->out,
	     "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	     "<meta http-equiv=\"Content-Security-Policy\" "
	     "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
	     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	     "<link rel=\"icon\" href=\"data:,\">\n<title>%s</title>\n<style>\n",
	     title);
	fputs(page_style, page->out);
	html(page->out, "</style>\n</head>\n<body>\n<header>\n<h1>%s</h1>\n", title);
}

static void put_header(const struct page *page)
{
	const struct results *results = page->results;
	const char *plan = value_set_text(&results->plans, results->texts), *device = nullptr;

	for (enum host_side side = 0; !device && side < HOST_SIDES; side++)
		device = value_set_text(&results->hosts[side][HOST_FACT_DEVICE], results->texts);
	put_start(page, plan ? "RDMA qualification report" : BENCHMARK_TITLE);
	html(page->out, "<p class=\"meta\">");
	if (device)
		html(page->out, "<span>Device <b>%s</b></span> ", device);
	if (plan)
		html(page->out, "<span>Plan <b>%s</b></span> ", plan);
	if (results->started)
		html(page->out, "<span>Measured <b>%s</b></span> ", date_text(results));
	if (page->comparison && page->comparison->baseline->started)
		html(page->out, "<span>Baseline <b>%s</b></span>",
		     date_text(page->comparison->baseline));
	html(page->out, "</p>\n</header>\n");
}

static void put_footer(const struct page *page)
{
	html(page->out,
	     "<footer>\n<p>A figure is the geometric mean of a case's repeats, and a shaded band or "
	     "a whisker is their range. Bandwidth counts payload only, in units of 10<sup>9</sup> "
	     "bits a second. Write and send latency is half a ping-pong; read and atomic latency is "
	     "a whole round trip.</p>\n");
	if (page->comparison)
		html(page->out,
		     "<p>A case has regressed if it is more than %g%% worse than the baseline and its "
		     "interval excludes zero. The intervals come from the scatter between repeats, and "
		     "are widened so that all of them hold together with %g%% confidence.</p>\n",
		     100 * page->comparison->criteria.threshold, 100 * CONFIDENCE);
	html(page->out, "<p>Written by %s from %s.</p>\n</footer>\n</body>\n</html>\n",
	     PACKAGE_STRING, count_words(page->results->file_count, "result file").text);
}

static int put_sections(const struct page *page)
{
	put_header(page);
	page_verdict(page);
	page_findings(page);
	if (page_regressions(page))
		return -1;
	page_fabrics(page);
	page_setup(page);
	if (page_sizes(page, false) || page_sizes(page, true) || page_tails(page) ||
	    page_series(page))
		return -1;
	page_limits(page);
	page_cases(page, false);
	page_cases(page, true);
	put_footer(page);
	return 0;
}

int page_write(struct page *page)
{
	int result = gather_rows(page) || put_sections(page) || failure_status() ? -1 : 0;

	free(page->rows.items);
	return result;
}

int page_write_failure(const struct page *page)
{
	put_start(page, BENCHMARK_TITLE);
	html(page->out,
	     "</header>\n<section id=\"verdict\" class=\"bad\">\n<h2>No report</h2>\n"
	     "<div>\n<p>%s</p>\n</div>\n</section>\n</body>\n</html>\n",
	     failure_reason());
	return -1;
}
