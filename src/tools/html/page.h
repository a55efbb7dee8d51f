#pragma once

#include "tools/compare/comparison.h"
#include "tools/html/markup.h"
#include "tools/results/words.h"

/* A case that has figures, or a series or a matrix to draw. */
struct row {
	const struct test_case *test_case;
	const struct change *change; /* nullptr if the baseline lacks it */
	struct summary headline;
};

static inline bool row_regressed(const struct row *row)
{
	return row->change && row->change->outcome == OUTCOME_REGRESSED;
}

struct page {
	FILE *out;
	const char *title; /* or nullptr */
	const struct results *results;
	const struct comparison *comparison; /* nullptr without a baseline */
	LIST(struct row) rows;		     /* in the order of the cases */
};

/* Takes a page that has all but its rows. The caller checks the stream for errors. */
int page_write(struct page *page);

/* A page that has only the recorded failure. It takes the stream and the title. Returns -1. */
int page_write_failure(const struct page *page);

/* figure_words(), with a micro sign. */
struct words page_figure(double figure, bool latency);

/* The sections. Each leaves itself out if it has nothing to show. */
void page_verdict(const struct page *page);
void page_findings(const struct page *page);
int page_regressions(const struct page *page);
void page_setup(const struct page *page);
void page_fabrics(const struct page *page);
int page_sizes(const struct page *page, bool latency);
int page_tails(const struct page *page);
int page_series(const struct page *page);
void page_limits(const struct page *page);
void page_cases(const struct page *page, bool latency);
