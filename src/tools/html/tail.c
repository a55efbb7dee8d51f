/* Latency against percentile. */
#include "tools/html/chart.h"
#include "tools/html/curves.h"

#include <math.h>
#include <stdlib.h>

/* The smallest size that has figures, or the largest. */
static const struct row *tail_row(const struct curve *curve, bool largest)
{
	const struct row *row = largest ? curve->rows + curve->count - 1 : curve->rows;

	while (!row->headline.count)
		row += largest ? -1 : 1;
	return row;
}

static void add_percentiles(struct chart *chart, struct line *line,
			    const struct test_case *test_case)
{
	for (enum figure figure = FIGURE_MEDIAN; figure < FIGURE_MAX; figure++)
		chart_add(chart, line,
			  (struct point){ .x = nines_of(figure_info[figure].percent),
					  .y = case_summary(test_case, figure).typical / 1e3 });
}

static void add_maximum(struct chart *chart, struct line *line, const struct test_case *test_case,
			double x)
{
	if (line->points.count)
		chart_add(chart, line,
			  (struct point){ .x = x,
					  .y = case_summary(test_case, FIGURE_MAX).max / 1e3,
					  .apart = true });
}

static int put_tail_chart(const struct page *page, const struct curve *curves, size_t count,
			  bool largest)
{
	struct chart chart = {
		.title = largest ? "By percentile, at the largest size" : "By percentile",
		.x = { .title = "share of messages at or below", .scale = SCALE_PERCENTILE },
		.y = { .title = "µs, log scale", .scale = SCALE_LOG }
	};

	for (size_t i = 0; i < count; i++) {
		const struct row *row = tail_row(&curves[i], largest);

		if (largest && curves[i].count == 1)
			continue;
		chart.lines[i].label =
			texts_format(page->results->texts, "%s at %s", row->test_case->label,
				     size_words(row->test_case->size_bytes).text);
		add_percentiles(&chart, &chart.lines[i], row->test_case);
		if (row->change)
			add_percentiles(&chart, &chart.baselines[i], row->change->baseline);
	}

	double last = round(chart.x.high) + 1;

	for (size_t i = 0; i < count; i++) {
		const struct row *row = tail_row(&curves[i], largest);

		add_maximum(&chart, &chart.lines[i], row->test_case, last);
		if (row->change)
			add_maximum(&chart, &chart.baselines[i], row->change->baseline, last);
	}
	chart.x.high = last;
	return chart_finish(&chart, page->out);
}

int page_tails(const struct page *page)
{
	struct curves curves;
	int result = curves_choose(&curves, page, true, 1, SIZE_MAX);
	bool any = false;

	LIST_EACH (curve, curves.drawn)
		any |= case_headline(tail_row(curve, false)->test_case) == FIGURE_MEDIAN;
	if (!result && any) {
		html(page->out,
		     "<section id=\"tail\">\n<h2>Latency tail</h2>\n<div class=\"pair\">\n");
		for (size_t start = 0, count; !result && start < curves.drawn.count;
		     start += count) {
			count = curves_in_chart(&curves, start);
			for (int largest = 0; !result && largest <= 1; largest++)
				result = put_tail_chart(page, curves.drawn.items + start, count,
							largest);
		}
		html(page->out,
		     "</div>\n<p class=\"note\">A line ends where its samples do: the 99th percentile "
		     "takes 100 in each run, the 99.9th 1,000, and so on. The maximum is the worst of "
		     "all the repeats.</p>\n");
		curves_put_note(&curves, page->out);
		html(page->out, "</section>\n");
	}
	free(curves.drawn.items);
	return result;
}
