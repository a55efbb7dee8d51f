#pragma once

#include "stats/histogram.h"
#include "stats/track.h"

#include <stdint.h>

/* What a run measured, as plain data in base units. docs/figures.md defines each figure. */

#define MAX_PERCENTILES 16
#define MAX_COUNTERS 64

struct rate {
	uint64_t messages;
	double per_s;	   /* messages a second; times the size gives bytes */
	double peak_per_s; /* 0 when not measured */
};

/* Times are already halved where a sample is a ping-pong. */
struct latency {
	uint64_t samples;
	/* All but the mean are 0 where the samples were not timed one by one. */
	double min_ns, max_ns, median_ns, mean_ns, deviation_ns, p99_ns, p999_ns;
	double exchanges_per_s;
};

struct delivery {
	bool counted; /* else `arrived` only says whether anything did: 0 or 1 */
	uint64_t sent;
	uint64_t arrived;
};

struct cpu_load {
	double machine_percent; /* all CPUs, in every state but idle */
	double process_percent; /* of one CPU */
};

struct counter_changes {
	uint32_t count;
	struct counter_change {
		char name[64];
		uint64_t change;
	} items[MAX_COUNTERS];
};

/* One side's account of a run, which it exchanges with its peer. */
struct measurement {
	struct rate sent;     /* of the requests that this side posted, reads included */
	struct rate ports[2]; /* of `sent`, with -O */
	struct track track;
	uint64_t total_sent; /* the totals include the margins */
	uint64_t total_received;
	uint64_t lost_pings;
	struct latency latency;
	double queue_full_share; /* of polls, those that found the sender waiting on the device */
	struct counter_changes counters;
};

/* One direction of a run. */
struct flow {
	bool measured;
	struct rate rate; /* on a lossy transport, of what arrived, where that is known */
	bool delivery_known;
	struct delivery delivery;
	bool queue_known;
	double queue_full_share; /* near 1 the send queue was the limit; near 0, the CPU */
};

/* The samples behind a latency summary. They live only as long as the call that passes them. */
struct distribution {
	const struct histogram *histogram; /* nullptr when the figures are the peer's */
	double ns_per_unit;		   /* of the histogram and the samples; includes halving */
	double ticks_per_ns;		   /* for -C */
	uint64_t *samples;		   /* in time order, with -U or -H; the report may sort */
	uint64_t sample_count;
};

struct thread_result {
	int cpu; /* -1 when not pinned */
	const char *device;
	struct rate rate;
};

struct qp_result {
	uint32_t number;
	uint8_t port;
	struct rate rate; /* over the timed window, or until its last completion */
};

/* One size, run once. */
struct run {
	uint32_t size_bytes;
	uint32_t repeat; /* from 0 */
	bool finished;	 /* else the figures are those so far: never a row */
	bool has_row;	 /* false where stock's table has none on this side */
	double seconds;	 /* of the measured window */

	/* Bandwidth: `total` is the row. `outbound` is what this side posts, `inbound` the peer. */
	struct rate total;
	struct flow outbound, inbound;
	struct rate ports[2]; /* with -O */

	/* Latency: lost pings are in the delivery of the side that sends them. */
	uint64_t iterations; /* the row's count */
	struct latency latency;
	struct distribution distribution;
	struct rate background; /* with --load */

	struct cpu_load cpu;
	const struct counter_changes *counters, *peer_counters; /* or nullptr */
	const struct thread_result *threads;
	uint32_t thread_count;
	const struct qp_result *qps;
	uint32_t qp_count;
};

/* A period of a run, with --interval or --run_infinitely. */
struct interval {
	uint32_t size_bytes;
	double start_s; /* since the run began */
	double seconds;
	struct rate total;
	struct latency latency;
	struct distribution distribution;
	struct cpu_load cpu;
};

struct latency latency_summarise(const struct distribution *distribution);
