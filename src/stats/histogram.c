#include "stats/histogram.h"

#include <math.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

void histogram_reset(struct histogram *histogram)
{
	if (histogram_has_values(histogram)) {
		uint32_t first = histogram_bucket_of(histogram->min);
		uint32_t last = histogram_bucket_of(histogram->max);

		memset(&histogram->buckets[first], 0, (last - first + 1) * sizeof(uint64_t));
	}
	memset(histogram, 0, offsetof(struct histogram, buckets));
	histogram->min = UINT64_MAX;
}

static uint32_t bucket_shift(uint32_t bucket)
{
	return MAX(bucket >> HISTOGRAM_STEP_BITS, 1) - 1;
}

uint64_t histogram_bucket_low(uint32_t bucket)
{
	uint32_t shift = bucket_shift(bucket);

	return (uint64_t)(bucket - (shift << HISTOGRAM_STEP_BITS)) << shift;
}

static uint64_t bucket_middle(uint32_t bucket)
{
	return histogram_bucket_low(bucket) + (UINT64_C(1) << bucket_shift(bucket)) / 2;
}

/* Ranks count from 1. */
static double value_at_rank(const struct histogram *histogram, uint64_t rank)
{
	uint32_t bucket = histogram_bucket_of(histogram->min);

	if (!histogram_has_values(histogram))
		return 0;
	if (rank <= 1)
		return (double)histogram->min;
	if (rank >= histogram->count)
		return (double)histogram->max;
	for (uint64_t below = 0; (below += histogram->buckets[bucket]) < rank;)
		bucket++;
	return (double)MIN(MAX(bucket_middle(bucket), histogram->min), histogram->max);
}

double histogram_percentile(const struct histogram *histogram, double percent)
{
	/* 99.9% of 1000 is 999, though the product of the doubles lies just above it. */
	double rank = (double)histogram->count * percent / 100 * (1 - 1e-15);

	return value_at_rank(histogram, (uint64_t)ceil(rank));
}

double histogram_median(const struct histogram *histogram)
{
	return (value_at_rank(histogram, (histogram->count + 1) / 2) +
		value_at_rank(histogram, histogram->count / 2 + 1)) /
	       2;
}

double histogram_mean(const struct histogram *histogram)
{
	return histogram->count ? (double)histogram->sum / (double)histogram->count : 0;
}

double histogram_deviation(const struct histogram *histogram)
{
	if (!histogram->count)
		return 0;

	/* Squares are taken about the whole part of the mean, in integers, so nothing cancels. */
	uint64_t whole = histogram->sum / histogram->count;
	uint64_t rest = histogram->sum % histogram->count;
	unsigned __int128 about_zero = (unsigned __int128)whole * (histogram->sum + rest);
	double fraction = (double)rest / (double)histogram->count;

	if (histogram->sum_of_squares <= about_zero)
		return 0;
	double squares = (double)(histogram->sum_of_squares - about_zero);

	return sqrt(fmax(squares / (double)histogram->count - fraction * fraction, 0));
}

void histogram_add(struct histogram *sum, const struct histogram *part, double scale)
{
	if (!part->count)
		return;

	uint64_t min = (uint64_t)(scale * (double)part->min),
		 max = (uint64_t)(scale * (double)part->max);

	for (uint32_t bucket = histogram_bucket_of(part->min);
	     bucket <= histogram_bucket_of(part->max); bucket++) {
		uint64_t value = (uint64_t)(scale * (double)bucket_middle(bucket));

		sum->buckets[histogram_bucket_of(MIN(MAX(value, min), max))] +=
			part->buckets[bucket];
	}
	sum->count += part->count;
	sum->sum += (uint64_t)(scale * (double)part->sum);
	sum->sum_of_squares += (unsigned __int128)(scale * scale * (double)part->sum_of_squares);
	sum->min = MIN(sum->min, min);
	sum->max = MAX(sum->max, max);
}

void histogram_take_change(struct histogram *change, struct histogram *seen,
			   const struct histogram *live)
{
	for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
		uint64_t gained = SAMPLE(live->buckets[bucket]) - seen->buckets[bucket];

		if (!gained)
			continue;
		uint64_t value = bucket_middle(bucket);

		change->buckets[bucket] += gained;
		change->count += gained;
		change->sum += value * gained;
		change->sum_of_squares += (unsigned __int128)value * value * gained;
		change->min = MIN(change->min, value);
		change->max = MAX(change->max, value);
		seen->buckets[bucket] += gained;
	}
}
