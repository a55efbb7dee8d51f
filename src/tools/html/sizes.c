/* Figures against message size, and bars for the cases that have one size. */
#include "tools/html/chart.h"
#include "tools/html/curves.h"

#include <math.h>
#include <stdlib.h>

#define BAR_WIDTH 400

struct plot {
	const char *title, *unit;
	enum figure figure;
	enum scale scale;
	double factor; /* from the figure's unit */
	bool per_message;
};

static const struct plot plots[2][2] = {
	{ { "Bandwidth by size", "Gb/s", FIGURE_BANDWIDTH, SCALE_LINEAR, 8e-9, false },
	  { "Message rate by size", "million messages a second", FIGURE_BANDWIDTH, SCALE_LINEAR,
	    1e-6, true } },
	{ { "Median by size", "µs, log scale", FIGURE_MEDIAN, SCALE_LOG, 1e-3, false },
	  { "99th percentile by size", "µs, log scale", FIGURE_P99, SCALE_LOG, 1e-3, false } },
};

static void add_size(struct chart *chart, struct line *line, const struct plot *plot,
		     const struct test_case *test_case, bool flagged)
{
	struct summary summary = case_summary(test_case, plot->figure);
	double size = (double)test_case->size_bytes;
	double factor = plot->per_message ? plot->factor / size : plot->factor;

	if (summary.count)
		chart_add(chart, line,
			  (struct point){ .x = size,
					  .y = summary.typical * factor,
					  .low = summary.min * factor,
					  .high = summary.max * factor,
					  .flagged = flagged });
}

static int put_size_chart(const struct page *page, const struct plot *plot,
			  const struct curve *curves, size_t count)
{
	double link = curves->rows->test_case->setup->link_bytes_per_s;
	struct chart chart = { .title = plot->title,
			       .x = { .title = "message size", .scale = SCALE_SIZE },
			       .y = { .title = plot->unit, .scale = plot->scale } };

	for (size_t i = 0; i < count; i++) {
		chart.lines[i].label = curves[i].rows->test_case->label;
		link = fmin(link, curves[i].rows->test_case->setup->link_bytes_per_s);
		for (const struct row *row = curves[i].rows; row < curves[i].rows + curves[i].count;
		     row++) {
			add_size(&chart, &chart.lines[i], plot, row->test_case,
				 row_regressed(row) && row->change->figure == plot->figure);
			if (row->change)
				add_size(&chart, &chart.baselines[i], plot, row->change->baseline,
					 false);
		}
	}
	if (plot == &plots[0][0])
		chart.link_rate = link * plot->factor;
	return chart_finish(&chart, page->out);
}

static struct summary baseline_headline(const struct row *row)
{
	if (!row->change)
		return (struct summary){};
	return case_summary(row->change->baseline, case_headline(row->test_case));
}

static void put_bar(FILE *out, const struct row *row, double largest)
{
	struct summary baseline = baseline_headline(row);
	double scale = BAR_WIDTH / largest;

	html(out,
	     "<tr><td class=\"name left\">%s<td class=\"dim\">%s<td class=\"bar %s\">"
	     "<svg viewBox=\"0 0 %d 16\" preserveAspectRatio=\"none\" aria-hidden=\"true\">"
	     "<rect y=\"1\" width=\"%.1f\" height=\"10\"/><path d=\"M%.1f 6H%.1f\"/>",
	     row->test_case->label, size_words(row->test_case->size_bytes).text,
	     row_regressed(row) ? "bad" : "s0", BAR_WIDTH, row->headline.typical * scale,
	     row->headline.min * scale, row->headline.max * scale);
	if (baseline.count)
		html(out, "<rect class=\"grey\" y=\"12\" width=\"%.1f\" height=\"3\"/>",
		     baseline.typical * scale);
	html(out, "</svg><td>%s\n",
	     page_figure(row->headline.typical, row->test_case->latency).text);
}

static void put_bars(const struct page *page, const struct curves *singles, bool latency)
{
	double largest = 0;

	if (!singles->drawn.count)
		return;
	LIST_EACH (curve, singles->drawn)
		largest = fmax(largest, fmax(curve->rows->headline.max,
					     baseline_headline(curve->rows).typical));
	html(page->out, "<h3>%s at a single size</h3>\n<table class=\"figures bars\">\n",
	     latency ? "Typical latency" : "Bandwidth");
	LIST_EACH (curve, singles->drawn)
		put_bar(page->out, curve->rows, largest);
	html(page->out, "</table>\n");
	if (page->comparison)
		html(page->out, "<p class=\"note\">The thin bar is the baseline.</p>\n");
	curves_put_note(singles, page->out);
}

static int put_sweeps(const struct page *page, const struct curves *sweeps, bool latency)
{
	html(page->out, "<div class=\"pair\">\n");
	for (size_t start = 0, count; start < sweeps->drawn.count; start += count) {
		count = curves_in_chart(sweeps, start);
		for (size_t i = 0; i < ARRAY_LENGTH(plots[0]); i++)
			if (put_size_chart(page, &plots[latency][i], sweeps->drawn.items + start,
					   count))
				return -1;
	}
	html(page->out, "</div>\n");
	curves_put_note(sweeps, page->out);
	return 0;
}

int page_sizes(const struct page *page, bool latency)
{
	struct curves sweeps, singles = {};
	int result = curves_choose(&sweeps, page, latency, 2, SIZE_MAX);

	if (!result)
		result = curves_choose(&singles, page, latency, 1, 1);
	/* A bar says nothing alone. */
	if (singles.drawn.count == 1 && !singles.drawn.items->rows->change)
		singles.drawn.count = 0;
	if (!result && sweeps.drawn.count + singles.drawn.count) {
		html(page->out, "<section id=\"%s\">\n<h2>%s</h2>\n",
		     latency ? "latency" : "bandwidth", latency ? "Latency" : "Bandwidth");
		result = put_sweeps(page, &sweeps, latency);
		put_bars(page, &singles, latency);
		html(page->out, "</section>\n");
	}
	free(sweeps.drawn.items);
	free(singles.drawn.items);
	return result;
}
