#include "stats/histogram.h"
#include "traffic/meter.h"
#include "traffic/pacer.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static struct histogram histogram;

static void assert_near(double found, double expected, double share)
{
	if (fabs(found - expected) > share * fabs(expected))
		fail_msg("%.17g is not within %g of %.17g", found, share, expected);
}

static int compare(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void test_buckets_tile_the_range(void **)
{
	assert_int_equal(histogram_bucket_low(0), 0);
	assert_int_equal(histogram_bucket_of(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
	for (uint32_t bucket = 1; bucket < HISTOGRAM_BUCKETS; bucket++) {
		assert_int_equal(histogram_bucket_of(histogram_bucket_low(bucket)), bucket);
		assert_int_equal(histogram_bucket_of(histogram_bucket_low(bucket) - 1), bucket - 1);
	}
}

static void test_percentiles_are_within_a_thousandth(void **)
{
	unsigned short seed[3] = { 1, 2, 3 };
	uint64_t samples[1000];

	for (int round = 0; round < 50; round++) {
		histogram_reset(&histogram);
		for (size_t i = 0; i < ARRAY_LENGTH(samples); i++) {
			samples[i] = (uint64_t)exp2(erand48(seed) * (round + 1));
			histogram_record(&histogram, samples[i]);
		}
		qsort(samples, ARRAY_LENGTH(samples), sizeof(*samples), compare);
		for (size_t rank = 1; rank <= ARRAY_LENGTH(samples); rank += 1 + rank % 7)
			assert_near(histogram_percentile(&histogram, (double)rank / 10),
				    (double)samples[rank - 1], 1e-3);
		assert_int_equal(histogram.max, samples[999]);
	}
}

static void test_small_jitter_on_large_values_is_exact(void **)
{
	const uint64_t base = UINT64_C(1) << 45;

	histogram_reset(&histogram);
	for (uint64_t i = 0; i < 1000; i++)
		histogram_record(&histogram, base + i % 2);
	assert_near(histogram_deviation(&histogram), 0.5, 1e-12);
	assert_near(histogram_mean(&histogram), (double)base + 0.5, 1e-15);
}

static void test_a_change_holds_only_what_is_new(void **)
{
	static struct histogram seen, change;

	histogram_reset(&histogram);
	for (uint64_t value = 100; value <= 300; value += 100) {
		histogram_record(&histogram, value);
		histogram_reset(&change);
		histogram_take_change(&change, &seen, &histogram);
		assert_int_equal(change.count, 1);
		assert_int_equal(change.min, value);
		assert_int_equal(change.max, value);
	}
}

/* 300 M messages a second on a 3 GHz counter, sampled each second. */
static void test_a_run_of_days_keeps_its_figures(void **)
{
	const uint64_t ticks_per_s = 3000000000, per_s = 300000000, start = UINT64_C(1) << 60;
	const uint64_t hour = 3600, seconds = 60 * hour;
	struct meter meter;

	meter_start(&meter, start, (struct window){ hour * ticks_per_s, 59 * hour * ticks_per_s });
	for (uint64_t second = 1; second <= seconds; second++)
		meter_note(&meter, start + second * ticks_per_s, second * per_s, second * per_s);
	meter_stop(&meter, seconds * per_s);
	assert_int_equal(meter.closed.messages - meter.opened.messages, (58 * hour + 1) * per_s);
	assert_int_equal(meter.closed.ticks - meter.opened.ticks, (58 * hour + 1) * ticks_per_s);
	assert_in_range(meter.track.count, TRACK_POINTS / 2, TRACK_POINTS);
	track_scale_to_ns(&meter.track, 3);
	assert_near(track_peak_per_s(&meter.track), (double)per_s, 1e-9);
}

static void test_a_stall_over_the_whole_window_is_in_it(void **)
{
	struct meter meter;

	meter_start(&meter, 1000, (struct window){ 100, 200 });
	meter_note(&meter, 1050, 10, 10);
	meter_note(&meter, 1500, 11, 11);
	meter_note(&meter, 1501, 99, 99);
	meter_stop(&meter, 99);
	assert_int_equal(meter.closed.messages - meter.opened.messages, 1);
	assert_int_equal(meter.closed.ticks - meter.opened.ticks, 450);
}

static void test_the_peak_leaves_out_what_was_already_in_flight(void **)
{
	const struct track track = { 3, { { 0, 0, 0 }, { 999, 100, 0 }, { 1000, 100, 100 } } };

	assert_near(track_peak_per_s(&track), 1e8, 1e-12);
}

static void test_peaks_that_did_not_coincide_are_not_added(void **)
{
	struct track early = { 3, { { 0, 0, 0 }, { 1000, 90, 90 }, { 2000, 100, 100 } } };
	const struct track late = { 3, { { 0, 0, 0 }, { 1000, 10, 10 }, { 2000, 100, 100 } } };

	track_merge(&early, &late);
	assert_near(track_peak_per_s(&early), 1e8, 1e-12);
}

static void test_the_pacer_ends_on_time_whatever_the_burst(void **)
{
	for (uint32_t burst = 1; burst < 40; burst++) {
		struct pacer pacer = { .ticks_per_message = 33.3,
				       .burst = burst,
				       .max_arrears = 1e4 };
		uint64_t left = 100, now = 5000;

		pacer_start(&pacer, now);
		while (left)
			left -= pacer_release(&pacer, ++now, left);
		assert_in_range(now - 5000, 3330, 3331);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_buckets_tile_the_range),
		cmocka_unit_test(test_percentiles_are_within_a_thousandth),
		cmocka_unit_test(test_small_jitter_on_large_values_is_exact),
		cmocka_unit_test(test_a_change_holds_only_what_is_new),
		cmocka_unit_test(test_a_run_of_days_keeps_its_figures),
		cmocka_unit_test(test_a_stall_over_the_whole_window_is_in_it),
		cmocka_unit_test(test_the_peak_leaves_out_what_was_already_in_flight),
		cmocka_unit_test(test_peaks_that_did_not_coincide_are_not_added),
		cmocka_unit_test(test_the_pacer_ends_on_time_whatever_the_burst),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
