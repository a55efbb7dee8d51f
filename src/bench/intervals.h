#pragma once

#include "bench/bench.h"
#include "stats/cpu_load.h"

/* Samples a running test once a period, and reports each period. */
struct intervals {
	uint64_t period_ns; /* 0 when there are none */
	uint64_t start_ns, last_ns, due_ns;
	uint32_t size_bytes;
	struct period peers_used; /* as much of the peer's reports as rows have taken */
	double peers_per_s;	  /* in the last of those */
	struct totals last;
	struct cpu_times last_cpu;
	bool held; /* `interval` waits for the peer's direction */
	struct interval interval;
	struct histogram *histograms;
};

int intervals_open(struct intervals *intervals, const struct bench *bench, uint32_t size_bytes);
void intervals_close(struct intervals *intervals);

void intervals_start(struct intervals *intervals, uint64_t start_ns);

/* Reports a period if one has ended by now; after `ending`, no more. */
int intervals_attend(struct intervals *intervals, struct bench *bench, const struct peer_news *news,
		     bool ending);
