#pragma once

#include "report/figures.h"

/*
 * The intervals of one run, in constant memory. When the points run out, neighbours are merged,
 * and each keeps the extremes of the intervals in it. Zeroed, it is empty.
 */

#define SERIES_POINTS 1024

struct series_point {
	double start_s, seconds;
	double messages; /* or exchanges */
	double lowest_per_s;
	double samples, total_ns;
	double p99_ns, max_ns; /* the highest among its intervals */
};

struct series {
	uint64_t interval_count;
	uint32_t merges; /* each point but the last holds 2^merges intervals */
	uint32_t point_count;
	struct series_point lowest;  /* the interval with the lowest rate */
	struct series_point slowest; /* the one with the longest latency sample */
	struct series_point points[SERIES_POINTS];
};

void series_reset(struct series *series);

/* A `stub` is the lowest only if it is the first. */
void series_add(struct series *series, const struct run *interval, double start_s, bool stub);
