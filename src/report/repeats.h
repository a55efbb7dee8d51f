#pragma once

#include "report/figures.h"

/* The headline of each finished run under --repeat: bytes a second, or the median latency in ns. */
struct repeats {
	const struct workload *workload;
	double *figures; /* a row of workload->repeats for each size; nullptr without --repeat */
	uint32_t counts[MAX_SIZES];
};

int repeats_open(struct repeats *repeats, const struct workload *workload);
void repeats_add(struct repeats *repeats, const struct run *run);

/* For the size at that index of the workload's, whose count must not be 0. */
struct spread repeats_spread(const struct repeats *repeats, uint32_t size_index);

void repeats_close(struct repeats *repeats);
