#pragma once

#include "tools/results/words.h"

enum scale {
	SCALE_LINEAR, /* from 0 */
	SCALE_LOG,
	SCALE_SIZE,	  /* bytes, by powers of two */
	SCALE_PERCENTILE, /* a value of n is the percentile with n nines */
};

#define MAX_TICKS 12

struct axis {
	const char *title;
	enum scale scale;
	double low, high; /* the data's; axis_settle() widens them */
	double ticks[MAX_TICKS];
	size_t tick_count;
};

/* Chooses the ends and the ticks, once `low` and `high` are set. */
void axis_settle(struct axis *axis);

/* From 0 at the low end to 1 at the high one. */
double axis_position(const struct axis *axis, double value);

struct words axis_label(const struct axis *axis, double tick);

/* Where a percentile lies on SCALE_PERCENTILE. The maximum lies at the axis's high end. */
double nines_of(double percent);
