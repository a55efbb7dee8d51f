#pragma once

#include "bench/bench.h"

/* In `total_received`, from a side that cannot tell. */
#define ARRIVAL_UNKNOWN UINT64_MAX

/* All that is known of one run, before it is made into figures. */
struct outcome {
	uint32_t index; /* over sizes, then repeats */
	bool last;
	uint32_t size_bytes;
	struct measurement ours, theirs;
	bool has_theirs;
	struct rate received; /* as timed here */
	double ticks_per_ns;
	struct cpu_load cpu;
	bool peer_sent_all;
	bool peer_goes_on; /* our user ended an endless run, and a stock peer cannot be told */
};

/* A run as the report takes it, and the memory behind it. */
struct figures {
	struct run run;
	struct thread_result *threads;
	struct qp_result *qps;
};

/* Fills `ours` and `received`, once the crew has stopped. */
void measure_crew(const struct crew *crew, struct outcome *outcome);

/* The time over which it was taken; 0 if it has no messages. */
double rate_seconds(const struct rate *rate);

struct distribution lane_distribution(const struct lane *lane, const struct histogram *histogram,
				      double ticks_per_ns);

/* The run is usable even if this fails, and points into `outcome`. */
int figures_open(struct figures *figures, const struct bench *bench, const struct outcome *outcome);
void figures_close(struct figures *figures);

/* For figures.c. */

struct rate meter_rate(const struct meter *meter, double ticks_per_ns);
struct rate queue_rate(const struct lane *lane, const struct send_queue *queue,
		       double ticks_per_ns);
