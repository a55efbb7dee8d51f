#include "tools/html/curves.h"

#include "tools/html/chart.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_CURVES 60

/* A baseline doubles the lines. */
#define CURVES_WITH_BASELINE 4

/* By the test's name, which starts the workload. */
static int test_order(const struct curve *a, const struct curve *b)
{
	const char *first = a->rows->test_case->workload;

	return strncmp(b->rows->test_case->workload, first, strcspn(first, " ") + 1);
}

static int row_order(const struct curve *a, const struct curve *b)
{
	return (a->rows > b->rows) - (a->rows < b->rows);
}

static int by_test(const void *a, const void *b)
{
	return test_order(a, b) ? test_order(a, b) : row_order(a, b);
}

static int regressed_first(const void *first, const void *second)
{
	const struct curve *a = first, *b = second;

	return a->regressed != b->regressed ? b->regressed - a->regressed : row_order(a, b);
}

int curves_choose(struct curves *curves, const struct page *page, bool latency, size_t least,
		  size_t most)
{
	const struct row *rows = page->rows.items;

	*curves = (struct curves){ .per_chart =
					   page->comparison ? CURVES_WITH_BASELINE : CHART_STYLES };
	for (size_t next = 0; next < page->rows.count;) {
		struct curve curve = { .rows = rows + next };
		const struct test_case *first = curve.rows->test_case;
		bool measured = false;

		for (; next < page->rows.count && rows[next].test_case->curve == first->curve;
		     next++) {
			curve.count++;
			curve.regressed |= row_regressed(&rows[next]);
			measured |= rows[next].headline.count > 0;
		}
		if (measured && first->latency == latency && curve.count >= least &&
		    curve.count <= most && LIST_ADD(curves->drawn, curve))
			return -1;
	}
	if (curves->drawn.count > MAX_CURVES) {
		qsort(curves->drawn.items, curves->drawn.count, sizeof(struct curve),
		      regressed_first);
		curves->left_out = curves->drawn.count - MAX_CURVES;
		curves->drawn.count = MAX_CURVES;
	}
	if (curves->drawn.count)
		qsort(curves->drawn.items, curves->drawn.count, sizeof(struct curve), by_test);
	return 0;
}

size_t curves_in_chart(const struct curves *curves, size_t start)
{
	const struct curve *first = &curves->drawn.items[start];
	size_t left = curves->drawn.count - start, count = 0;

	/* Whole tests, for as long as they fit. */
	while (count < left) {
		size_t end = count + 1;

		while (end < left && !test_order(first + count, first + end))
			end++;
		/* A test that needs two charts is halved, so that neither is nearly empty. */
		if (end > curves->per_chart)
			return count ? count : MIN((end + 1) / 2, curves->per_chart);
		count = end;
	}
	return count;
}

void curves_put_note(const struct curves *curves, FILE *out)
{
	if (curves->left_out)
		html(out, "<p class=\"note\">Another %zu are only in the tables at the end.</p>\n",
		     curves->left_out);
}
