#pragma once

#include "base/compiler.h"

#include <stdint.h>

/*
 * A log-linear histogram of tick counts. Values below 1024 have a bucket each; above, each power of
 * two has 512, so a bucket's middle is within 0.1% of all that it holds. Count, extremes, mean and
 * deviation are exact. One thread records; another may take snapshots meanwhile.
 */

#define HISTOGRAM_STEP_BITS 9
#define HISTOGRAM_BUCKETS ((64 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS)

struct histogram {
	uint64_t count;
	uint64_t sum;
	uint64_t min;
	uint64_t max;
	unsigned __int128 sum_of_squares;
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

static inline uint32_t histogram_bucket_of(uint64_t value)
{
	uint32_t top_bit = 63 ^ (uint32_t)__builtin_clzll(value | 1U << HISTOGRAM_STEP_BITS);
	uint32_t shift = top_bit - HISTOGRAM_STEP_BITS;

	return (shift << HISTOGRAM_STEP_BITS) + (uint32_t)(value >> shift);
}

static inline void histogram_record(struct histogram *histogram, uint64_t value)
{
	uint64_t *bucket = &histogram->buckets[histogram_bucket_of(value)];

	PUBLISH(*bucket, *bucket + 1);
	histogram->sum += value;
	histogram->count++;
	histogram->sum_of_squares += (unsigned __int128)value * value;
	if (UNLIKELY(value < histogram->min))
		histogram->min = value;
	if (UNLIKELY(value > histogram->max))
		histogram->max = value;
}

/* For samples of which only the total is known. They give a count and a mean, and no more. */
static inline void histogram_record_total(struct histogram *histogram, uint64_t total,
					  uint64_t count)
{
	histogram->sum += total;
	histogram->count += count;
}

static inline bool histogram_has_values(const struct histogram *histogram)
{
	return histogram->count && histogram->min <= histogram->max;
}

/* Makes a zeroed or used histogram empty. */
void histogram_reset(struct histogram *histogram);

/* The least value that a bucket holds. */
uint64_t histogram_bucket_low(uint32_t bucket);

/* The smallest sample that at least `percent` of all do not exceed. These give 0 when empty. */
double histogram_percentile(const struct histogram *histogram, double percent);
double histogram_median(const struct histogram *histogram);
double histogram_mean(const struct histogram *histogram);
double histogram_deviation(const struct histogram *histogram);

/* Adds another's samples, each multiplied by `scale`. That moves them to the nearest bucket. */
void histogram_add(struct histogram *sum, const struct histogram *part, double scale);

/*
 * Adds to `change` what `live` has gained over `seen`, and brings `seen` up to date. All figures
 * of `change` but its count are as exact as the buckets.
 */
void histogram_take_change(struct histogram *change, struct histogram *seen,
			   const struct histogram *live);
