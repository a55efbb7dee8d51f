#pragma once

#include "options/config.h"
#include "stats/facts.h"

/* Figures derived from a run, shared by the table, the limits and the JSON. */

#define MESSAGES_PER_MPPS 1e6

/* What the banner and the JSON say about the run. It stays valid until report_close(). */
struct setting {
	struct host_facts local, remote;
	bool native_peer;
	struct queue_facts queues;
};

/* The unit in which the user sees bandwidth. */
struct bandwidth_unit {
	const char *name;
	double bytes_per_s;
};

struct bandwidth_unit bandwidth_unit(const struct output_config *output);

/* Of the slower of two ports, in one direction or both. A rate that is unknown is 0 or NaN. */
double link_capacity_bytes_per_s(double bits_per_s, double other_bits_per_s, bool two_way);

/* The slower side's rate, doubled for a two-way test; 0 when neither is known. */
double link_bytes_per_s(const struct workload *workload, const struct setting *setting);

/* False on a side that measured nothing and was told nothing. */
bool run_has_figures(const struct run *run, const struct workload *workload);

/* NAN for a percentile that the peer's summary does not hold. */
double run_percentile_ns(const struct run *run, double percent);

/* Sums the directions whose delivery is known; false if none is. */
bool run_delivery(const struct run *run, struct delivery *sum);

uint64_t delivery_lost(const struct delivery *delivery);
double delivery_loss_share(const struct delivery *delivery);

/* An interval as a finished run. */
struct run run_of_interval(const struct interval *interval);

enum bottleneck {
	BOTTLENECK_UNKNOWN,
	BOTTLENECK_CPU,
	BOTTLENECK_SEND_QUEUE,
	BOTTLENECK_RATE_LIMIT,
};

enum bottleneck flow_bottleneck(const struct flow *flow, bool paced);

struct spread {
	double min, median, max;
	double share; /* max - min, over the median; NAN if that is 0 */
};

/* Sorts the values, of which there must be at least one. */
struct spread spread_of(double *values, size_t count);

/* Of the QPs' messages a second; the run must have some. */
int run_qp_spread(const struct run *run, struct spread *spread);

/* Neighbouring buckets of a histogram, taken together. */
struct band {
	uint32_t next_bucket; /* start with a zeroed band */
	double low_ns, high_ns;
	uint64_t samples;
};

/* Moves to the next band that has samples, at 2^step_bits bands to each power of two. */
bool band_next(struct band *band, const struct distribution *distribution, unsigned int step_bits);
