#include "tools/html/chart.h"

#include "tools/html/markup.h"

#include <math.h>
#include <stdlib.h>

#define WIDTH 520
#define HEIGHT 290
#define LEFT 52
#define RIGHT 498
#define TOP 26
#define BOTTOM 248

/* Longer lines get a marker only at every few points. */
#define MAX_MARKERS 24

/* Paths, relative to the point. */
static const char *const markers[CHART_STYLES] = {
	"m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", "m-2.7-2.7h5.4v5.4h-5.4z", "m0-3.8l3.6 6.4h-7.2z",
	"m0-3.8l3.8 3.8-3.8 3.8-3.8-3.8z",   "m0 3.8l3.6-6.4h-7.2z",	"m3.8 0l-6.4 3.6v-7.2z",
};

static bool can_show(const struct axis *axis, double value)
{
	return isfinite(value) && (value > 0 || axis->scale == SCALE_LINEAR);
}

static void include(struct axis *axis, double value)
{
	axis->low = axis->low > 0 ? fmin(axis->low, value) : value;
	axis->high = fmax(axis->high, value);
}

void chart_add(struct chart *chart, struct line *line, struct point point)
{
	if (!can_show(&chart->x, point.x) || !can_show(&chart->y, point.y))
		return;
	if (!(point.high > 0) || !can_show(&chart->y, point.low))
		point.low = point.high = point.y;
	include(&chart->x, point.x);
	include(&chart->y, fmin(point.low, point.y));
	include(&chart->y, fmax(point.high, point.y));
	chart->failed |= LIST_ADD(line->points, point) != 0;
}

static double x_at(const struct chart *chart, double x)
{
	return LEFT + (RIGHT - LEFT) * axis_position(&chart->x, x);
}

static double y_at(const struct chart *chart, double y)
{
	return BOTTOM - (BOTTOM - TOP) * axis_position(&chart->y, y);
}

static void put_axes(const struct chart *chart, FILE *out)
{
	for (size_t i = 0; i < chart->y.tick_count; i++) {
		double y = y_at(chart, chart->y.ticks[i]);

		html(out,
		     "<path class=\"grid\" d=\"M%d %.1fH%d\"/>"
		     "<text class=\"end\" x=\"%d\" y=\"%.1f\">%s</text>\n",
		     LEFT, y, RIGHT, LEFT - 8, y + 4,
		     axis_label(&chart->y, chart->y.ticks[i]).text);
	}
	for (size_t i = 0; i < chart->x.tick_count; i++) {
		double x = x_at(chart, chart->x.ticks[i]);

		html(out,
		     "<path class=\"axis\" d=\"M%.1f %dv4\"/>"
		     "<text class=\"middle\" x=\"%.1f\" y=\"%d\">%s</text>\n",
		     x, BOTTOM, x, BOTTOM + 18, axis_label(&chart->x, chart->x.ticks[i]).text);
	}
	html(out,
	     "<path class=\"axis\" d=\"M%d %dH%d\"/><text x=\"%d\" y=\"12\">%s</text>"
	     "<text class=\"middle\" x=\"%d\" y=\"%d\">%s</text>\n",
	     LEFT, BOTTOM, RIGHT, LEFT, chart->y.title, (LEFT + RIGHT) / 2, HEIGHT - 4,
	     chart->x.title);
	if (chart->link_rate > 0)
		html(out,
		     "<path class=\"link\" d=\"M%d %.1fH%d\"/>"
		     "<text class=\"end\" x=\"%d\" y=\"%.1f\">link rate</text>\n",
		     LEFT, y_at(chart, chart->link_rate), RIGHT, RIGHT,
		     y_at(chart, chart->link_rate) - 6);
}

static void put_band(const struct chart *chart, const struct line *line, FILE *out)
{
	html(out, "<polygon points=\"");
	LIST_EACH (point, line->points)
		html(out, "%.1f,%.1f ", x_at(chart, point->x), y_at(chart, point->high));
	for (size_t i = line->points.count; i--;)
		html(out, "%.1f,%.1f ", x_at(chart, line->points.items[i].x),
		     y_at(chart, line->points.items[i].low));
	html(out, "\"/>");
}

static void put_line(const struct chart *chart, int style, bool baseline, FILE *out)
{
	const struct line *line = baseline ? &chart->baselines[style] : &chart->lines[style];
	size_t count = line->points.count, stride = count > MAX_MARKERS ? count / 12 : 1;

	if (!count)
		return;
	html(out, "<g class=\"s%d%s\">", style, baseline ? " old" : "");
	if (!baseline)
		put_band(chart, line, out);
	html(out, "<polyline points=\"");
	LIST_EACH (point, line->points)
		if (!point->apart)
			html(out, "%.1f,%.1f ", x_at(chart, point->x), y_at(chart, point->y));
	html(out, "\"/><path d=\"");
	for (size_t i = 0; i < count; i += stride)
		html(out, "M%.1f %.1f%s", x_at(chart, line->points.items[i].x),
		     y_at(chart, line->points.items[i].y), markers[style]);
	html(out, "\"/></g>\n");
}

/* Returns whether there were any. */
static bool put_flags(const struct chart *chart, FILE *out)
{
	bool any = false;

	for (int style = 0; style < CHART_STYLES; style++) {
		LIST_EACH (point, chart->lines[style].points) {
			if (point->flagged)
				html(out,
				     "<circle class=\"flag\" cx=\"%.1f\" cy=\"%.1f\" r=\"7\"/>",
				     x_at(chart, point->x), y_at(chart, point->y));
			any |= point->flagged;
		}
	}
	return any;
}

static void put_key(FILE *out, int style, bool baseline, const char *label)
{
	html(out,
	     "<li><svg viewBox=\"0 0 28 16\" aria-hidden=\"true\"><g class=\"s%d%s\">"
	     "<polyline points=\"0,8 28,8\"/><path d=\"M14 8%s\"/></g></svg><span>%s</span>\n",
	     style, baseline ? " old grey" : "", markers[style], label);
}

static void put_legend(const struct chart *chart, bool has_flags, FILE *out)
{
	bool has_baseline = false;

	html(out, "<ul class=\"legend\">\n");
	for (int style = 0; style < CHART_STYLES; style++) {
		if (chart->lines[style].points.count && chart->lines[style].label)
			put_key(out, style, false, chart->lines[style].label);
		has_baseline |= chart->baselines[style].points.count > 0;
	}
	if (has_baseline)
		put_key(out, 0, true, "baseline");
	if (has_flags)
		html(out,
		     "<li><svg viewBox=\"0 0 28 16\" aria-hidden=\"true\"><circle class=\"flag\" "
		     "cx=\"14\" cy=\"8\" r=\"6\"/></svg><span>regressed</span>\n");
	html(out, "</ul>\n");
}

static void put_chart(struct chart *chart, FILE *out)
{
	if (chart->y.high < chart->link_rate / 3)
		chart->link_rate = 0;
	chart->y.high = fmax(chart->y.high, chart->link_rate);
	axis_settle(&chart->x);
	axis_settle(&chart->y);
	html(out,
	     "<figure>\n<figcaption>%s</figcaption>\n"
	     "<svg class=\"chart\" viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n",
	     chart->title, WIDTH, HEIGHT, chart->title);
	put_axes(chart, out);
	for (int style = 0; style < CHART_STYLES; style++)
		put_line(chart, style, true, out);
	for (int style = 0; style < CHART_STYLES; style++)
		put_line(chart, style, false, out);

	bool has_flags = put_flags(chart, out);

	html(out, "</svg>\n");
	put_legend(chart, has_flags, out);
	if (chart->note)
		html(out, "<p class=\"note\">%s</p>\n", chart->note);
	html(out, "</figure>\n");
}

int chart_finish(struct chart *chart, FILE *out)
{
	bool empty = true;

	for (int style = 0; style < CHART_STYLES; style++)
		empty &= !chart->lines[style].points.count;
	if (!empty && !chart->failed)
		put_chart(chart, out);
	for (int style = 0; style < CHART_STYLES; style++) {
		free(chart->lines[style].points.items);
		free(chart->baselines[style].points.items);
	}
	return chart->failed ? -1 : 0;
}
