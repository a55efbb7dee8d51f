/* The error rates of whole comparisons, on seeded samples. An argument multiplies the trials. */
#include "tools/compare/intervals.h"
#include "tools/compare/student.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define THRESHOLD 0.05
#define MAX_REPEATS 10

struct scenario {
	const char *name;
	size_t cases, repeats_before, repeats_after;
	double least_noise, most_noise; /* each case has its own, evenly on a log scale */
	double noise_factor_after;
	double share_of_noisy;	  /* cases with 20% noise */
	double share_of_outliers; /* repeats that are half as fast */
};

static size_t effort = 1;

static double gaussian(void)
{
	return sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
}

static struct summary draw(const struct scenario *scenario, size_t repeats, double mean,
			   double noise)
{
	struct sample samples[MAX_REPEATS];
	struct test_case test_case = { .samples = { samples, repeats } };

	for (size_t i = 0; i < repeats; i++)
		samples[i].figures[0] = mean * exp(noise * gaussian()) /
					(drand48() < scenario->share_of_outliers ? 2 : 1);
	return case_summary(&test_case, 0);
}

/* The first case changes by `factor`, at 3% noise. With no change, any regression counts. */
static double alarm_rate(const struct scenario *scenario, enum figure figure, double factor)
{
	size_t trials = effort * (scenario->cases < 1000 ? 20000 / (scenario->cases + 10) : 20);
	struct change *changes = test_calloc(scenario->cases, sizeof(*changes));
	size_t alarms = 0;

	srand48(1);
	for (size_t trial = 0; trial < trials; trial++) {
		bool alarm = false;

		for (size_t i = 0; i < scenario->cases; i++) {
			double noise = scenario->least_noise *
				       pow(scenario->most_noise / scenario->least_noise, drand48());
			bool planted = !i && factor != 1;

			noise = planted ? 0.03 : drand48() < scenario->share_of_noisy ? 0.2 : noise;
			changes[i].figure = figure;
			changes[i].before = draw(scenario, scenario->repeats_before, 1, noise);
			changes[i].after =
				draw(scenario, scenario->repeats_after, planted ? factor : 1,
				     noise * scenario->noise_factor_after);
		}
		assert_int_equal(intervals_judge(changes, scenario->cases, THRESHOLD), 0);
		for (size_t i = 0; i < (factor == 1 ? scenario->cases : 1); i++)
			alarm |= changes[i].outcome == OUTCOME_REGRESSED;
		alarms += alarm;
	}
	test_free(changes);
	print_message("%-24s %5zu cases, %-9s x%.2f: %5.1f%% of %zu\n", scenario->name,
		      scenario->cases, figure_info[figure].name, factor,
		      100.0 * (double)alarms / (double)trials, trials);
	return (double)alarms / (double)trials;
}

static void test_false_alarms(void **)
{
	static const struct scenario scenarios[] = {
		{ "3% noise", 0, 5, 5, 0.03, 0.03, 1, 0, 0 },
		{ "20% noise", 0, 5, 5, 0.2, 0.2, 1, 0, 0 },
		{ "1% to 30% noise", 0, 5, 5, 0.01, 0.3, 1, 0, 0 },
		{ "a few noisy cases", 0, 5, 5, 0.01, 0.01, 1, 0.02, 0 },
		{ "a noisier new side", 0, 5, 5, 0.03, 0.03, 6, 0, 0 },
		{ "outliers", 0, 5, 5, 0.03, 0.03, 1, 0, 0.05 },
		{ "three repeats", 0, 3, 3, 0.03, 0.3, 1, 0, 0 },
		{ "two repeats", 0, 2, 2, 0.03, 0.3, 1, 0, 0 },
		{ "ten repeats and one", 0, 10, 1, 0.03, 0.3, 1, 0, 0 },
	};
	static const size_t sizes[] = { 1, 5, 23, 100, 1000 };

	/* Only long runs have enough trials of the largest size to tell 2% from 5%. */
	for (size_t size = 0; size < ARRAY_LENGTH(sizes) - (effort == 1); size++) {
		for (size_t i = 0; i < ARRAY_LENGTH(scenarios); i++) {
			struct scenario scenario = scenarios[i];

			scenario.cases = sizes[size];
			assert_true(alarm_rate(&scenario, FIGURE_BANDWIDTH, 1) <= 0.05);
		}
	}
}

static void test_regressions_are_found(void **)
{
	static const size_t sizes[] = { 1, 5, 23, 100, 1000, 10000 };

	for (size_t size = 0; size < ARRAY_LENGTH(sizes) - (effort == 1); size++) {
		struct scenario scenario = { "3% noise", sizes[size], 5, 5, 0.03, 0.03, 1, 0, 0 };

		assert_true(alarm_rate(&scenario, FIGURE_BANDWIDTH, 0.85) >= 0.95);
		assert_true(alarm_rate(&scenario, FIGURE_MEDIAN, 1.15) >= 0.95);

		/* Cases that are unlike say less about each other, which large comparisons feel. */
		double least = scenario.cases <= 1000 ? 0.95 : 0.8;

		scenario = (struct scenario){
			"1% to 5% noise", sizes[size], 5, 5, 0.01, 0.05, 1, 0, 0
		};
		assert_true(alarm_rate(&scenario, FIGURE_BANDWIDTH, 0.85) >= least);
		assert_true(alarm_rate(&scenario, FIGURE_MEDIAN, 1.15) >= least);
	}
}

static void test_critical_values(void **)
{
	/* One and two degrees of freedom have closed forms. */
	for (double tail = 0.025; tail > 1e-9; tail /= 7) {
		assert_float_equal(student_critical(tail, 1) * tan(M_PI * tail), 1, 1e-5);
		assert_float_equal(student_critical(tail, 2) * sqrt(2 * tail * (1 - tail)) /
					   (1 - 2 * tail),
				   1, 1e-5);
		assert_float_equal(erfc(student_critical(tail, 1e6) / M_SQRT2) / 2 / tail, 1, 1e-3);
	}
	assert_float_equal(student_critical(0.025, 8), 2.306, 1e-3);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_critical_values),
		cmocka_unit_test(test_false_alarms),
		cmocka_unit_test(test_regressions_are_found),
	};

	if (argc > 1)
		effort = strtoul(argv[1], nullptr, 10);
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
