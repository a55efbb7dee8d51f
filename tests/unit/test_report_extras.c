/* Limits, series, notes and JSON, against fixed figures. */
#include "report_fixture.h"

#include <json.h>
#include <stdio.h>
#include <string.h>

#define MEBIBYTE (1 << 20)

static void report_rates(const char *options, const uint32_t *sizes, const double *rates, int count)
{
	fixture_begin(TEST_WRITE_BW, options);
	for (int i = 0; i < count; i++) {
		struct run run = bandwidth_run(sizes[i], rates[i]);

		report_run(&fixture.report, &run);
	}
	report_finish(&fixture.report);
	fixture_close();
}

/* Intervals of a second at 1000 MiB/sec but for one at 10. */
static void report_dip(const char *options, int count, int dip)
{
	struct run run = bandwidth_run(MEBIBYTE, 900);

	fixture_begin(TEST_WRITE_BW, options);
	for (int i = 0; i < count; i++) {
		struct interval interval = { .size_bytes = MEBIBYTE, .start_s = i, .seconds = 1 };

		interval.total.per_s = i == dip ? 10 : 1000;
		report_interval(&fixture.report, &interval);
	}
	report_run(&fixture.report, &run);
	report_finish(&fixture.report);
	fixture_close();
}

static struct run hundred_pings(void)
{
	static uint64_t samples[100];

	for (size_t i = 0; i < ARRAY_LENGTH(samples); i++)
		samples[i] = i < 90 ? 800 : i < 99 ? 1000 : 8000000;
	return latency_run(samples, ARRAY_LENGTH(samples));
}

static double number_at(const char *pointer)
{
	struct json_object *document = json_tokener_parse(fixture.out), *value;

	assert_non_null(document);
	if (json_pointer_get(document, pointer, &value))
		fail_msg("no %s in:\n%s", pointer, fixture.out);

	double number = json_object_get_double(value);

	json_object_put(document);
	return number;
}

static void limits_name_the_sizes(void **)
{
	const uint32_t sizes[] = { 2, 4, 8 };
	const double rates[] = { 10 * MEBIBYTE, 10 * MEBIBYTE, 10 * MEBIBYTE };

	report_rates("-s 2:8 --limit_bw=50 host", sizes, rates, 3);
	assert_int_equal(failure_status(), STATUS_LIMIT);
	assert_string_equal(failure_reason(), "--limit_bw was missed at sizes 2, 4: as low as 20 "
					      "MiB/sec, against a limit of 50");
	report_rates("-s 2:8 --limit_bw=20 host", sizes, rates, 3);
	assert_int_equal(failure_status(), STATUS_PASSED);
}

static void limits_at_their_edges(void **)
{
	static const struct {
		enum test test;
		const char *met, *missed;
	} cases[] = {
		{ TEST_SEND_BW, "-y 5", "-y 5.001" },
		{ TEST_SEND_BW, "--report_gbits -w 40", "--report_gbits -w 40.01" },
		{ TEST_SEND_BW, "-w 39.9%", "-w 40.1%" },
		{ TEST_SEND_BW, "-b -w 19.9%", "-b -w 20.1%" },
		{ TEST_SEND_BW, "-c UD --limit-loss=1%", "-c UD --limit-loss=0.99%" },
		{ TEST_SEND_LAT, "--limit-lat=min=100ns", "--limit-lat=min=99ns" },
		{ TEST_SEND_LAT, "--limit-lat=p90=100ns", "--limit-lat=p91=124ns" },
		{ TEST_SEND_LAT, "--limit-lat=p99=125ns,max=1ms", "--limit-lat=p99=1ms,max=999us" },
		{ TEST_SEND_LAT, "--limit-lat=avg=10.2us", "--limit-lat=avg=10.1us" },
		{ TEST_SEND_LAT, "--limit-lat=stdev=100us", "--limit-lat=stdev=99us" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct run run =
			cases[i].test == TEST_SEND_LAT ? hundred_pings() : bandwidth_run(1000, 5e6);

		run.outbound.delivery_known = true;
		run.outbound.delivery = (struct delivery){ true, 5000, 4950 };
		fixture_report(cases[i].test, cases[i].met, &run);
		assert_string_equal(failure_reason(), "");
		fixture_report(cases[i].test, cases[i].missed, &run);
		assert_contains(failure_reason(), "was missed at size");
	}
}

static void unjudged_limit_is_no_silent_pass(void **)
{
	struct run run = bandwidth_run(1000, 5e6);

	fixture_report(TEST_SEND_BW, "-c UD --limit-loss=1% host", &run);
	assert_int_equal(failure_status(), STATUS_LIMIT);
	assert_contains(failure_reason(), "--limit-loss cannot be judged at size 1000");
	fixture_report(TEST_SEND_BW, "-c UD --limit-loss=1%", &run);
	assert_int_equal(failure_status(), STATUS_PASSED);
	assert_contains(fixture.err, " WARNING: --limit-loss was not judged");

	fixture_begin(TEST_READ_LAT, "--limit-lat=max=1ms");
	report_finish(&fixture.report);
	fixture_close();
	assert_contains(fixture.err, " WARNING: --limit-lat max was not judged at any size");

	fixture_open(TEST_WRITE_BW, "-w 90% host");
	fixture.setting.local.link_bits_per_s = 0;
	report_banner(&fixture.report, &fixture.setting);
	fixture_close();
	assert_contains(failure_reason(), "neither port reports its rate");
}

static void intervals_show_a_dip(void **)
{
	report_dip("--interval=1 -w 500 host", 3, 1);
	assert_int_equal(failure_status(), STATUS_PASSED);
	assert_contains(fixture.out,
			" interval    2.000 to    3.000 s:    1000.00 MiB/sec, 0.001000");
	assert_contains(fixture.out, "MsgRate[Mpps]\n 1048576    5000 ");
	assert_contains(fixture.out, " lowest      1.000 to    2.000 s:      10.00 MiB/sec");
	report_dip("--interval=1 -w 500 --limit-intervals host", 3, 1);
	assert_contains(failure_reason(), "as low as 10 MiB/sec");
	report_dip("--run_infinitely -D 1 -w 500 host", 3, 1);
	assert_contains(failure_reason(), "as low as 10 MiB/sec");
	report_dip("--run_infinitely -D 1 -w 950 host", 3, -1);
	assert_int_equal(failure_status(), STATUS_PASSED);
}

static void long_series_keeps_its_lowest(void **)
{
	report_dip("--run_infinitely -D 1 --out_json_file=- host", 100000, 77777);
	assert_true(number_at("/runs/0/series/intervals") == 100000);
	assert_true(number_at("/runs/0/series/intervals_per_point") == 128);
	assert_true(number_at("/runs/0/series/lowest/start_s") == 77777);
	assert_true(number_at("/runs/0/series/lowest/seconds") == 1);
	assert_true(number_at("/runs/0/series/lowest/bytes_per_s") == 10 * MEBIBYTE);
	assert_true(number_at("/runs/0/series/points/start_s/607") == 607 * 128);
	assert_true(number_at("/runs/0/series/points/messages_per_s/607") == 1000 - 990.0 / 128);
	assert_true(number_at("/runs/0/series/points/lowest_bytes_per_s/607") == 10 * MEBIBYTE);
	assert_true(number_at("/runs/0/series/points/lowest_bytes_per_s/781") == 1000 * MEBIBYTE);
}

static void repeats_give_median_and_spread(void **)
{
	const uint32_t sizes[] = { MEBIBYTE, MEBIBYTE, MEBIBYTE, MEBIBYTE };
	const double rates[] = { 130, 80, 104, 96 };

	report_rates("-s 1M --repeat=4 host", sizes, rates, 4);
	assert_contains(fixture.out,
			"\n size 1048576, 4 repeats: median 100.00 MiB/sec, from 80.00 "
			"to 130.00, spread 50.0%\n");
}

static void percentiles_and_histogram(void **)
{
	struct run run = hundred_pings();

	fixture_report(TEST_SEND_LAT, "--percentiles=90,99.5 --draw-histogram --explain", &run);
	assert_contains(fixture.out, " percentiles: p90 0.10, p99.5 1000.00 usec\n");
	assert_contains(fixture.out, "0.100 to         0.101           90    90.0000%  ====");
	assert_contains(fixture.out, "  1   100.0000%  =======\n");
	assert_lacks(fixture.out, "BW");
	fixture_report(TEST_SEND_LAT, "-D 2 --percentiles=92 --out_json_file=-", &run);
	assert_contains(fixture.out, "\"percent\": [1.0,10.0,25.0,50.0,75.0,90.0,92.0,95.0,");
	assert_contains(fixture.out, "\"samples\": [90,9,1]\n");
	assert_true(number_at("/runs/0/latency/percentiles/ns/6") == 125);
	assert_true(number_at("/runs/0/latency/max_ns") == 1e6);
}

static void explanation(void **)
{
	struct counter_changes ours = { 1, { { "named", 0 } } };
	struct counter_changes theirs = { 1, { { "out_of\033buffer", 12 } } };
	struct run run = bandwidth_run(1000, 5e6);

	run.outbound.queue_known = true;
	run.outbound.queue_full_share = 0.02;
	run.counters = &ours;
	run.peer_counters = &theirs;
	fixture_begin(TEST_WRITE_BW, "--explain host");
	fixture.setting.local.device_numa_node = 1;
	fixture.setting.local.pcie_bits_per_s = 63000000000;
	fixture.setting.local.pcie_lanes = 8;
	fixture.setting.local.pcie_max_lanes = 16;
	report_run(&fixture.report, &run);
	report_finish(&fixture.report);
	fixture_close();
	assert_contains(fixture.out, " link: the payload took 40.0% of 100 Gb/sec\n");
	assert_contains(fixture.out, " limit: this side's CPU;");
	assert_contains(fixture.out, " local counters: none moved\n");
	assert_contains(fixture.out, " remote counters: out_of?buffer +12\n");
	assert_contains(fixture.out, "dev0 is on node 1 but the test is on node 0");
	assert_contains(fixture.out, "63.0 Gb/sec on 8 lanes of the card's 16, too slow for");
}

static void stock_keys_come_first(void **)
{
	struct run run = bandwidth_run(65536, 684);

	fixture_report(TEST_WRITE_BW, "--out_json_file=- host", &run);
	assert_contains(fixture.out,
			"{\n\"test_info\": {\n\"test\": \"RDMA_Write_BW_Test\",\n\"Dual_port\": ");
	assert_contains(
		fixture.out,
		"\"Data_ex_method\": \"Ethernet\"\n},\n\"results\": {\n\"MsgSize\": 65536,\n"
		"\"n_iterations\": 5000,\n\"BW_peak\": 85.50,\n\"BW_average\": 42.75,\n"
		"\"MsgRate\": 0.000684\n},\n");
	assert_lacks(fixture.out, "\n ");
}

static void foreign_text_stays_text(void **)
{
	static const char *const cases[][2] = {
		{ "a\"b\\\n", "\"a\\\"b\\\\\\n\"" },
		{ "é€𝄞", "\"é€𝄞\"" },
		{ "\xff\x80 \xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82",
		  "\"?? ?? ??? ???? ??\"" },
		{ "t_avg BW_average", "\"t\\u005favg BW\\u005faverage\"" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		fixture_begin(TEST_WRITE_BW, "--out_json_file=- host");
		snprintf(fixture.setting.remote.host, FACT_BYTES, "%s", cases[i][0]);
		fixture_close();
		assert_contains(fixture.out, cases[i][1]);
		assert_true(number_at("/schema") == 1);
	}
}

static void broken_off_run_has_no_results(void **)
{
	struct run run = bandwidth_run(2, 684);

	fixture_begin(TEST_WRITE_BW, "-a --out_json_file=- host");
	report_run(&fixture.report, &run);
	failure_record(STATUS_TRAFFIC, "the cable fell out");
	fixture_close();
	assert_lacks(fixture.out, "\"results\"");
	assert_contains(fixture.out, "\"reason\": \"the cable fell out\"");
	assert_true(number_at("/verdict/status") == STATUS_TRAFFIC);
	assert_true(number_at("/runs/0/bandwidth/bytes_per_s") == 1368);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(limits_name_the_sizes),
		cmocka_unit_test(limits_at_their_edges),
		cmocka_unit_test(unjudged_limit_is_no_silent_pass),
		cmocka_unit_test(intervals_show_a_dip),
		cmocka_unit_test(long_series_keeps_its_lowest),
		cmocka_unit_test(repeats_give_median_and_spread),
		cmocka_unit_test(percentiles_and_histogram),
		cmocka_unit_test(explanation),
		cmocka_unit_test(stock_keys_come_first),
		cmocka_unit_test(foreign_text_stays_text),
		cmocka_unit_test(broken_off_run_has_no_results),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
