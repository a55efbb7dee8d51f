#include "report/figures.h"

#include "base/allocate.h"
#include "base/units.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

struct bandwidth_unit bandwidth_unit(const struct output_config *output)
{
	if (output->gbits)
		return (struct bandwidth_unit){ "Gb/sec", GIGABIT_BYTES };
	return (struct bandwidth_unit){ "MiB/sec", (double)MIB };
}

double link_capacity_bytes_per_s(double bits_per_s, double other_bits_per_s, bool two_way)
{
	double slower = fmin(bits_per_s > 0 ? bits_per_s : NAN,
			     other_bits_per_s > 0 ? other_bits_per_s : NAN);

	return isnan(slower) ? 0 : slower / 8 * (two_way ? 2 : 1);
}

double link_bytes_per_s(const struct workload *workload, const struct setting *setting)
{
	return link_capacity_bytes_per_s((double)setting->local.link_bits_per_s,
					 (double)setting->remote.link_bits_per_s,
					 workload->bidirectional);
}

bool run_has_figures(const struct run *run, const struct workload *workload)
{
	if (workload->latency)
		return run->latency.samples;
	return run->has_row || run->total.messages || run->outbound.measured ||
	       run->inbound.measured;
}

double run_percentile_ns(const struct run *run, double percent)
{
	const struct distribution *distribution = &run->distribution;

	if (percent == 50)
		return run->latency.median_ns;
	if (percent == 99)
		return run->latency.p99_ns;
	if (percent == 99.9)
		return run->latency.p999_ns;
	if (percent == 100)
		return run->latency.max_ns;
	if (!distribution->histogram)
		return NAN;
	return distribution->ns_per_unit * histogram_percentile(distribution->histogram, percent);
}

bool run_delivery(const struct run *run, struct delivery *sum)
{
	const struct flow *flows[] = { &run->outbound, &run->inbound };
	bool known = false;

	*sum = (struct delivery){ .counted = true };
	for (size_t i = 0; i < ARRAY_LENGTH(flows); i++) {
		if (!flows[i]->delivery_known)
			continue;
		known = true;
		sum->counted &= flows[i]->delivery.counted;
		sum->sent += flows[i]->delivery.sent;
		sum->arrived += flows[i]->delivery.arrived;
	}
	return known;
}

uint64_t delivery_lost(const struct delivery *delivery)
{
	return delivery->sent - MIN(delivery->arrived, delivery->sent);
}

double delivery_loss_share(const struct delivery *delivery)
{
	return delivery->sent ? (double)delivery_lost(delivery) / (double)delivery->sent : 0;
}

struct run run_of_interval(const struct interval *interval)
{
	return (struct run){
		.size_bytes = interval->size_bytes,
		.finished = true,
		.has_row = true,
		.seconds = interval->seconds,
		.total = interval->total,
		.iterations = interval->latency.samples,
		.latency = interval->latency,
		.distribution = interval->distribution,
		.cpu = interval->cpu,
	};
}

enum bottleneck flow_bottleneck(const struct flow *flow, bool paced)
{
	if (!flow->queue_known)
		return BOTTLENECK_UNKNOWN;
	if (paced)
		return BOTTLENECK_RATE_LIMIT;
	return flow->queue_full_share >= 0.5 ? BOTTLENECK_SEND_QUEUE : BOTTLENECK_CPU;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

struct spread spread_of(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);

	double min = values[0], max = values[count - 1];
	double median = (values[(count - 1) / 2] + values[count / 2]) / 2;

	return (struct spread){ min, median, max, median > 0 ? (max - min) / median : NAN };
}

int run_qp_spread(const struct run *run, struct spread *spread)
{
	double *rates = allocate(run->qp_count, sizeof(*rates), "the QPs' rates");

	if (!rates)
		return -1;
	for (uint32_t i = 0; i < run->qp_count; i++)
		rates[i] = run->qps[i].rate.per_s;
	*spread = spread_of(rates, run->qp_count);
	free(rates);
	return 0;
}

bool band_next(struct band *band, const struct distribution *distribution, unsigned int step_bits)
{
	const struct histogram *histogram = distribution->histogram;
	uint32_t bucket = band->next_bucket, last = histogram_bucket_of(histogram->max);

	while (bucket <= last && !histogram->buckets[bucket])
		bucket++;
	if (bucket > last)
		return false;

	uint64_t low = histogram_bucket_low(bucket);
	unsigned int top_bit = 63 - (unsigned int)__builtin_clzll(low | 1U << step_bits);
	uint64_t width = UINT64_C(1) << (top_bit - step_bits);

	low -= low % width;
	band->low_ns = distribution->ns_per_unit * (double)low;
	band->high_ns = distribution->ns_per_unit * ((double)low + (double)width);
	band->next_bucket = histogram_bucket_of(low + (width - 1)) + 1;
	for (band->samples = 0; bucket < band->next_bucket; bucket++)
		band->samples += histogram->buckets[bucket];
	return true;
}
