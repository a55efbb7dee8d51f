/* A fabric's flows. Shades are relative to the median, so a healthy fabric looks even. */
#include "tools/html/page.h"

#include "base/allocate.h"
#include "report/figures.h"
#include "tools/results/fields.h"

#include <stdlib.h>
#include <string.h>

#define MAX_SIDE 128
#define MAX_MAPS 12
#define MAX_NAMED_SIDE 32 /* up to here, each row has a label and each cell a tooltip */
#define MAX_LISTED_FLOWS 5

#define MAP_SIZE 400
#define MAX_CELL 50
#define MAP_LEFT 116
#define MAP_TOP 38
#define LABEL_BYTES 14

/* How many times worse than the median each shade starts. */
static const double shade_factors[] = { 0, 0.8, 1.1, 1.25, 1.5, 2, 4 };

enum {
	SHADE_FAILED = ARRAY_LENGTH(shade_factors),
	SHADE_UNMEASURED,
};

struct map {
	FILE *out;
	const struct test_case *test_case;
	struct json_object *values;
	size_t side, ranks_per_cell;
	bool latency;
	double median, cell;
	unsigned char shades[MAX_SIDE * MAX_SIDE];
	bool suspected[MAX_SIDE];
};

static void find_median(struct map *map)
{
	double *known = allocate(map->side * map->side, sizeof(*known), "a heat map");
	size_t count = 0;

	for (size_t i = 0; known && i < map->side * map->side; i++) {
		known[count] = number_of(element(map->values, i));
		count += !isnan(known[count]);
	}
	map->median = count ? spread_of(known, count).median : NAN;
	free(known);
}

static void mark_suspect(struct map *map, double rank)
{
	if (rank < (double)(map->side * map->ranks_per_cell))
		map->suspected[(size_t)rank / map->ranks_per_cell] = true;
}

static void classify(struct map *map, struct json_object *failed, struct json_object *suspects)
{
	for (size_t i = 0; i < map->side * map->side; i++) {
		double value = number_of(element(map->values, i));
		double factor = map->latency ? value / map->median : map->median / value;

		map->shades[i] = SHADE_FAILED - 1;
		while (factor < shade_factors[map->shades[i]])
			map->shades[i]--;
		if (isnan(value))
			map->shades[i] = SHADE_UNMEASURED;
	}
	for (size_t i = 0; i < length_of(failed); i++)
		if (number_of(element(failed, i)) < (double)(map->side * map->side))
			map->shades[(size_t)number_of(element(failed, i))] = SHADE_FAILED;
	for (size_t i = 0; i < length_of(suspects); i++) {
		mark_suspect(map, field_number(element(suspects, i), "rank"));
		mark_suspect(map, field_number(element(suspects, i), "other_rank"));
	}
}

static void put_cell(const struct map *map, size_t row, size_t column)
{
	size_t index = row * map->side + column;
	int shade = map->shades[index];
	double x = MAP_LEFT + (double)column * map->cell, y = MAP_TOP + (double)row * map->cell;

	html(map->out,
	     "<rect class=\"h%d\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\">"
	     "<title>%zu to %zu: %s</title></rect>",
	     shade, x, y, map->cell - 1, map->cell - 1, row * map->ranks_per_cell,
	     column * map->ranks_per_cell,
	     shade == SHADE_FAILED
		     ? "failed"
		     : page_figure(number_of(element(map->values, index)), map->latency).text);
	if (shade == SHADE_FAILED)
		html(map->out,
		     "<path class=\"cross\" d=\"M%.1f %.1fl%.1f %.1fm0-%.1fl-%.1f %.1f\"/>",
		     x + map->cell * 0.3, y + map->cell * 0.3, map->cell / 3, map->cell / 3,
		     map->cell / 3, map->cell / 3, map->cell / 3);
}

/* One path a shade keeps a large map small. */
static void put_shade(const struct map *map, int shade)
{
	html(map->out, "<path class=\"h%d\" transform=\"translate(%d %d) scale(%g)\" d=\"M0 0",
	     shade, MAP_LEFT, MAP_TOP, map->cell);
	for (size_t row = 0; row < map->side; row++) {
		const unsigned char *shades = map->shades + row * map->side;

		for (size_t start = 0, end = 0; start < map->side; start = end) {
			while (end < map->side && shades[end] == shades[start])
				end++;
			if (shades[start] == shade)
				html(map->out, "M%zu %zuH%zuv1H%zuz", start, row, end, start);
		}
	}
	html(map->out, "\"/>\n");
}

static const char *rank_field(const struct map *map, double rank, const char *key)
{
	return rank >= 0 ? field_text(element(map->test_case->ranks, (size_t)rank), key) : "";
}

/* Up to the domain, and no more than fits. */
static const char *short_host(const struct map *map, struct texts *texts, size_t rank)
{
	const char *host = rank_field(map, (double)rank, "host");
	size_t bytes = strcspn(host, "."), cut = bytes > LABEL_BYTES ? bytes - LABEL_BYTES + 1 : 0;

	while (cut && (host[cut] & 0xc0) == 0x80)
		cut++;
	return texts_format(texts, "%s%.*s", cut ? "…" : "", (int)(bytes - cut), host + cut);
}

static void put_labels(const struct map *map, struct texts *texts)
{
	bool named = map->side <= MAX_NAMED_SIDE;
	size_t step = map->side <= 16 ? 1 : named ? 2 : map->side <= 64 ? 8 : 16;

	html(map->out,
	     "<text class=\"middle\" x=\"%d\" y=\"12\">to rank</text>"
	     "<text class=\"end\" x=\"%d\" y=\"%d\">from rank</text>\n",
	     MAP_LEFT + (int)(map->cell * (double)map->side / 2), MAP_LEFT - 10, MAP_TOP - 10);
	for (size_t i = 0; i < map->side; i++) {
		size_t rank = i * map->ranks_per_cell;
		double middle = ((double)i + 0.5) * map->cell;
		const char *tone = named && map->suspected[i] ? " suspect" : "";

		if (named || i % step == 0)
			html(map->out,
			     "<text class=\"end%s\" x=\"%d\" y=\"%.1f\">%s&#8194;%zu</text>", tone,
			     MAP_LEFT - 10, MAP_TOP + middle + 4,
			     named ? short_host(map, texts, rank) : "", rank);
		if (i % step == 0)
			html(map->out, "<text class=\"middle%s\" x=\"%.1f\" y=\"%d\">%zu</text>\n",
			     tone, MAP_LEFT + middle, MAP_TOP - 10, rank);
		if (map->suspected[i])
			html(map->out,
			     "<path class=\"suspect\" d=\"M%d %.1fl-6-4v8zM%.1f %dl-4-6h8z\"/>\n",
			     MAP_LEFT - 1, MAP_TOP + middle, MAP_LEFT + middle, MAP_TOP - 1);
	}
}

static void put_legend(const struct map *map)
{
	html(map->out, "<ul class=\"legend shades\">\n");
	for (int shade = 0; shade <= SHADE_UNMEASURED; shade++) {
		if (!memchr(map->shades, shade, map->side * map->side))
			continue;
		html(map->out,
		     "<li><svg viewBox=\"0 0 16 16\" aria-hidden=\"true\"><rect class=\"h%d\" "
		     "width=\"16\" height=\"16\"/></svg><span>",
		     shade);
		if (shade >= SHADE_FAILED)
			html(map->out, "%s", shade == SHADE_FAILED ? "failed" : "not measured");
		else if (shade < 2)
			html(map->out, "%s", shade ? "near the median" : "better");
		else
			html(map->out, "%s %s", map->latency ? "over" : "under",
			     page_figure(map->latency ? map->median * shade_factors[shade]
						      : map->median / shade_factors[shade],
					 map->latency)
				     .text);
		html(map->out, "</span>\n");
	}
	html(map->out, "</ul>\n");
}

static void put_flow(const struct map *map, struct json_object *flow)
{
	double from = field_number(flow, "from"), to = field_number(flow, "to");

	html(map->out, "<div>%s: %.0f (%s %s) to %.0f (%s %s)</div>",
	     page_figure(field_number(flow, map->latency ? "ns" : "bytes_per_s"), map->latency)
		     .text,
	     from, rank_field(map, from, "host"), rank_field(map, from, "device"), to,
	     rank_field(map, to, "host"), rank_field(map, to, "device"));
}

static void put_facts(const struct map *map)
{
	struct json_object *run = map->test_case->run;
	struct json_object *suspects = field(run, "suspects"), *flows = field(run, "slowest_flows");

	html(map->out, "<table class=\"text facts\">\n<tr><th>Suspects<td>%s",
	     length_of(suspects) ? "" : "none");
	for (size_t i = 0; i < length_of(suspects); i++)
		html(map->out, "<div class=\"bad\">%s</div>",
		     field_text(element(suspects, i), "reason"));
	html(map->out,
	     "\n<tr><th>Flows<td>%s measured, %s failed\n<tr><th>Median cell<td>%s\n"
	     "<tr><th>Fairness<td>%s\n<tr><th>Slowest<td>",
	     field_text(run, "flows"), field_text(run, "failed_flows"),
	     page_figure(map->median, map->latency).text,
	     number_words(field_number(run, "fairness"), "").text);
	for (size_t i = 0; i < length_of(flows) && i < MAX_LISTED_FLOWS; i++)
		put_flow(map, element(flows, i));
	if (map->ranks_per_cell > 1)
		html(map->out, "\n<tr><th>A cell<td>the worst flow between two groups of %zu ranks",
		     map->ranks_per_cell);
	html(map->out, "\n</table>\n");
}

static void put_map(const struct page *page, const struct test_case *test_case)
{
	struct json_object *run = case_parse_run(test_case), *matrix = field(run, "matrix");

	if (!run)
		return;

	struct map map = {
		.out = page->out,
		.test_case = test_case,
		.values = field(matrix, "values"),
		.side = (size_t)field_number(matrix, "side"),
		.ranks_per_cell =
			(size_t)fmin(fmax(field_number(matrix, "ranks_per_cell"), 1), 1e9),
		.latency = !strcmp(field_text(matrix, "unit"), "ns"),
	};

	map.cell = fmin((double)MAP_SIZE / (double)map.side, MAX_CELL);
	find_median(&map);
	classify(&map, field(matrix, "failed"), field(test_case->run, "suspects"));
	html(map.out,
	     "<div class=\"pair\">\n<figure>\n<figcaption>%s at %s</figcaption>\n"
	     "<svg class=\"chart\" viewBox=\"0 0 %d %d\" role=\"img\" "
	     "aria-label=\"Heat map of the flows between ranks\">\n",
	     test_case->label, size_words(test_case->size_bytes).text, MAP_LEFT + MAP_SIZE + 4,
	     MAP_TOP + (int)(map.cell * (double)map.side) + 4);
	if (map.side <= MAX_NAMED_SIDE)
		for (size_t i = 0; i < map.side * map.side; i++)
			put_cell(&map, i / map.side, i % map.side);
	else
		for (int shade = 0; shade <= SHADE_UNMEASURED; shade++)
			put_shade(&map, shade);
	put_labels(&map, page->results->texts);
	html(map.out, "</svg>\n");
	put_legend(&map);
	html(map.out, "</figure>\n");
	put_facts(&map);
	html(map.out, "</div>\n");
	json_object_put(run);
}

static bool has_map(const struct row *row)
{
	double side = field_number(field(row->test_case->run, "matrix"), "side");

	return side >= 1 && side <= MAX_SIDE;
}

static bool is_troubled(const struct row *row)
{
	return row->test_case->run_badness == INFINITY;
}

/* Of a sweep that went well: the smallest size for latency, and the largest for bandwidth. */
static bool stands_for_curve(const struct page *page, const struct row *row)
{
	ptrdiff_t neighbour = row - page->rows.items + (row->test_case->latency ? -1 : 1);

	return neighbour < 0 || (size_t)neighbour == page->rows.count ||
	       page->rows.items[neighbour].test_case->curve != row->test_case->curve;
}

void page_fabrics(const struct page *page)
{
	size_t count = 0;

	for (int troubled = 1; troubled >= 0; troubled--) {
		LIST_EACH (row, page->rows) {
			if (!has_map(row) || is_troubled(row) != troubled ||
			    !(troubled || stands_for_curve(page, row)))
				continue;
			if (!count)
				html(page->out, "<section id=\"fabric\">\n<h2>Fabric</h2>\n");
			if (count++ < MAX_MAPS)
				put_map(page, row->test_case);
		}
	}
	if (count > MAX_MAPS)
		html(page->out, "<p class=\"note\">These are the first %d of %zu maps.</p>\n",
		     MAX_MAPS, count);
	if (count)
		html(page->out, "</section>\n");
}
