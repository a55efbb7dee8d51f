#pragma once

#include "tools/html/axis.h"
#include "tools/results/list.h"

#include <stdio.h>

/* A line chart as inline SVG. Lines differ in marker as well as colour, for print. */

#define CHART_STYLES 6

struct point {
	double x, y;
	double low, high; /* the band around y; both 0 for none */
	bool flagged;	  /* as a regression */
	bool apart;	  /* a marker that the line does not lead to */
};

struct line {
	const char *label; /* nullptr leaves it out of the legend */
	LIST(struct point) points;
};

struct chart {
	const char *title, *note; /* the note may be nullptr */
	struct axis x, y;	  /* only their titles and scales are needed */
	struct line lines[CHART_STYLES];
	struct line baselines[CHART_STYLES]; /* dashed, in the style of the line beside them */
	double link_rate;		     /* drawn if the data comes near it */
	bool failed;
};

/* Ignores a point that the axes cannot show. */
void chart_add(struct chart *chart, struct line *line, struct point point);

/* Draws it, unless it is empty, and releases the points. Fails if chart_add() lacked memory. */
int chart_finish(struct chart *chart, FILE *out);
