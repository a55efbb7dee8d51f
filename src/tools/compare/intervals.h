#pragma once

#include "tools/results/results.h"

/* Confidence intervals for many changes at once. docs/comparing.md gives the reasoning. */

/* The chance that all the intervals of a comparison hold. */
#define CONFIDENCE 0.95

enum outcome {
	OUTCOME_REGRESSED,
	OUTCOME_UNJUDGED, /* beyond the threshold, with no repeats to tell the noise */
	OUTCOME_NOISY,	  /* beyond the threshold, but not beyond the noise */
	OUTCOME_IMPROVED,
	OUTCOME_UNCHANGED,
	OUTCOME_COUNT
};

struct change {
	const struct test_case *baseline, *current;
	enum figure figure;
	struct summary before, after;

	double share;	  /* after over before, less 1 */
	double low, high; /* its interval; NAN if neither side has repeats */
	bool worse;
	enum outcome outcome;
};

/* Takes each change's figure and summaries, and fills in the rest. Fails for want of memory. */
int intervals_judge(struct change *changes, size_t count, double threshold);

/* Whether the interval leaves room for a regression of that share. */
bool change_could_hide(const struct change *change, double threshold);
