#pragma once

#include "tools/compare/intervals.h"

/* Two sets of results, matched and judged. */

struct criteria {
	double threshold; /* a share */
	enum figure latency;
	bool allow_missing;
};

/* nullptr for a value that one side lacks. */
struct difference {
	const char *name, *before, *after;
	size_t case_count; /* 0 for a fact about the hosts */
};

struct comparison {
	struct criteria criteria;
	const struct results *baseline, *current;

	LIST(struct change) changes; /* in the order of the current cases */
	LIST(const struct test_case *) missing, added;
	LIST(struct difference) differences;

	size_t outcomes[OUTCOME_COUNT];
	size_t without_repeats, worse_without_repeats;
	size_t without_tail; /* a side lacks the percentile that was asked for */
	size_t too_noisy;    /* not regressed, but the interval has room for a large loss */

	int status;	    /* passed, a missed limit for a regression, or else set-up */
	const char *reason; /* empty for a pass */
};

extern const char *const outcome_names[OUTCOME_COUNT];

/* Takes one that is zeroed but for its first three members. Fails only for want of memory. */
int comparison_open(struct comparison *comparison);

void comparison_close(struct comparison *comparison);

/* A sentence on what the repeats were too few to show; nullptr if they were enough. */
const char *comparison_caveat(const struct comparison *comparison);

/* Lists what differs in the hosts, and in the settings of the matched cases. */
int comparison_find_differences(struct comparison *comparison);
