#pragma once

#include "tools/html/page.h"

/* Chooses what is drawn, and which curves share a chart. */

/* Rows that differ only in size. */
struct curve {
	const struct row *rows;
	size_t count;
	bool regressed;
};

struct curves {
	LIST(struct curve) drawn; /* by test; release it with free() */
	size_t left_out;
	size_t per_chart;
};

/*
 * Those of one kind that have from `least` to `most` sizes. If they are too many to draw, those
 * with a regression go first.
 */
int curves_choose(struct curves *curves, const struct page *page, bool latency, size_t least,
		  size_t most);

/* How many, from the one at `start`, share a chart. */
size_t curves_in_chart(const struct curves *curves, size_t start);

/* Says how many were left out, if any were. */
void curves_put_note(const struct curves *curves, FILE *out);
