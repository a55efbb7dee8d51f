/* Stock's formats, byte for byte, against fixed figures. */
#include "report_fixture.h"

#include "report/table.h"

#include <string.h>

#define RULE TABLE_RULE
#define BANDWIDTH_HEADER                                                                           \
	" #bytes     #iterations    BW peak[MiB/sec]    BW average[MiB/sec]   MsgRate[Mpps]"
#define LATENCY_HEADER                                                                             \
	" #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    "    \
	"t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec] \n"
#define LATENCY_ROW                                                                                \
	" 2       3          1.00           9.00         2.00     \t       4.00        \t3.56   "  \
	"\t\t9.00    \t\t9.00   \n"

static struct run three_pings(void)
{
	static uint64_t samples[3];

	memcpy(samples, (uint64_t[]){ 72000, 8000, 16000 }, sizeof(samples));
	return latency_run(samples, 3);
}

static void print_banner(enum test test, const char *options, uint32_t qpn)
{
	struct qp_address address = { .has_gid = true,
				      .gid = { [10] = 255, 255, 10, 77, 0, 1 },
				      .outstanding_reads = 128,
				      .qpn = qpn,
				      .psn = 0x1cec22,
				      .srqn = 7,
				      .rkey = 0x300,
				      .address = 0x56554acbd000 };

	fixture_open(test, options);
	fixture.setting.queues.buffer_bytes = 131072;
	fixture.setting.queues.buffer_address = 0x7f0000;
	report_banner(&fixture.report, &fixture.setting);
	report_address(&fixture.report, &address, true);
	fixture_close();
}

static void client_banner(void **)
{
	print_banner(TEST_WRITE_BW, "-n 200 host", 0x11);
	assert_string_equal(
		fixture.out, RULE
		"                    RDMA_Write BW Test\n"
		" Dual-port       : OFF\t\tDevice         : dev0\n"
		" Number of qps   : 1\t\tTransport type : IB\n"
		" Connection type : RC\t\tUsing SRQ      : OFF\n"
		" PCIe relax order: ON\t\tLock-free      : OFF\n"
		" ibv_wr* API     : OFF\t\tUsing Enhanced Reorder      : OFF\n"
		" TX depth        : 128\n"
		" CQ Moderation   : 1\n"
		" CQE Poll Batch  : 16\n"
		" Mtu             : 4096[B]\n"
		" Link type       : Ethernet\n"
		" GID index       : 1\n"
		" Max inline data : 0[B]\n"
		" rdma_cm QPs\t : OFF\n"
		" Data ex. method : Ethernet\n"
		" NUMA node       : 0\n" RULE
		" local address: LID 0000 QPN 0x0011 PSN 0x1cec22 RKey 0x000300 VAddr 0x0056554acbd000\n"
		" GID: 00:00:00:00:00:00:00:00:00:00:255:255:10:77:00:01\n");
}

static void banner_variants(void **)
{
	static const struct {
		enum test test;
		const char *options, *expected;
	} cases[] = {
		{ TEST_READ_LAT, "host", " PSN 0x1cec22 OUT 0x80 RKey 0x000300 " },
		{ TEST_READ_LAT, "host", "1\n Outstand reads  : 16\n rdma_cm" },
		{ TEST_READ_BW, "-z host", " PSN 0x1cec22\n" },
		{ TEST_ATOMIC_BW, "host", "  Atomic FETCH_AND_ADD BW Test\n" },
		{ TEST_SEND_BW, "-c XRC host", " PSN 0x1cec22 SRQn 0x000007\n" },
		{ TEST_SEND_BW, "-b -l 4", "  Send Bidirectional Post List BW Test\n" },
		{ TEST_SEND_BW, "-b -l 4",
		  ": 128\n Post List       : 4\n RX depth        : 512\n" },
		{ TEST_SEND_LAT, "-e", "Test\n Test with events. Using dev0_comp0\n Dual-port" },
		{ TEST_SEND_BW, "-g", " Multicast Test\n MultiCast runs on UD!\n" },
		{ TEST_RAW_BW, "--server -B 02:00:00:00:00:ab",
		  "Ethernet\n" RULE "MAC attached  : 02:00:00:00:00:AB\n" },
		{ TEST_WRITE_BW, "--write_with_imm", "  RDMA_Write_imm BW Test\n" },
		{ TEST_WRITE_BW, "-R -T 41 host",
		  " Data ex. method : rdma_cm \tTOS    : 41\n NUMA" },
		{ TEST_WRITE_BW, "-R", "rdma_cm\n" RULE " Waiting for client rdma_cm QP" },
		{ TEST_WRITE_BW, "--use_rocm=0",
		  "allocated 131072 bytes of GPU buffer at 0x7f0000\n" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		print_banner(cases[i].test, cases[i].options, 0x11);
		assert_contains(fixture.out, cases[i].expected);
	}
	print_banner(TEST_SEND_BW, "-g", 0xffffff);
	assert_contains(fixture.out, "\n MGID: 00:00:");
}

static void bandwidth_table(void **)
{
	struct run run = bandwidth_run(65536, 684);

	fixture_report(TEST_WRITE_BW, "host", &run);
	assert_string_equal(fixture.out, RULE BANDWIDTH_HEADER
			    "\n 65536      5000             85.50              42.75  \t\t     "
			    "0.000684\n" RULE);
	assert_string_equal(fixture.err, "");
}

static void bandwidth_variants(void **)
{
	static const struct {
		enum test test;
		double per_s;
		const char *options, *expected;
	} cases[] = {
		{ TEST_WRITE_BW, 1e6, "--report_gbits",
		  "[Gb/sec]   MsgRate[Mpps]\n 1000       5000             16.00              8.00   "
		  "\t\t     1.000000\n" },
		{ TEST_WRITE_BW, 1e3, "--report_gbits",
		  "\n 1000       5000           0.016000            0.008000            0.001000\n" },
		{ TEST_WRITE_BW, 1e6, "-N", " 5000             0.00               953.67 \t" },
		{ TEST_WRITE_BW, 1e6, "-D 5 --cpu_util", "[Mpps]    CPU_Util[%]\n" },
		{ TEST_WRITE_BW, 1e6, "-D 5 --cpu_util", "1.000000\t    12.50\n" },
		{ TEST_WRITE_BW, 1e6, "-D 5 -O --report-per-port",
		  "[Mpps]   BW Port1[MiB/sec]   MsgRate Port1[Mpps]   BW Port2[MiB/sec]   MsgRate "
		  "Port2[Mpps]\n 1000       5000           1907.35            953.67 \t\t   1.000000"
		  "        238.42             0.250000              715.26             0.750000\n" },
		{ TEST_RAW_BW, 1e6, "--server -B 02:00:00:00:00:01 -S 3",
		  " #bytes    #sl      #iterations    BW peak[MiB/sec]    BW average[MiB/sec]   "
		  "MsgRate[Mpps]\n 1000       3           5000           1907.35            953.67"
		  "                   1.000000\n\n" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct run run = bandwidth_run(1000, cases[i].per_s);

		run.cpu.machine_percent = 12.5;
		run.ports[0].per_s = 250000;
		run.ports[1].per_s = 750000;
		fixture_report(cases[i].test, cases[i].options, &run);
		assert_contains(fixture.out, cases[i].expected);
		assert_int_equal(strspn(fixture.out, "-"),
				 fixture.config.output.per_port ? 163 : 87);
	}
}

static void both_directions(void **)
{
	struct run run = bandwidth_run(1 << 20, 1000);

	run.inbound = bandwidth_run(1 << 20, 2000).outbound;
	run.total.per_s = 3000;
	fixture_report(TEST_WRITE_BW, "-b --report-both -N", &run);
	assert_string_equal(
		fixture.out, RULE BANDWIDTH_HEADER
		"\n 1048576    5000             0.00               3000.00\t\t     0.003000\n" RULE
		"\n Local results: \n" RULE BANDWIDTH_HEADER
		"\n 1048576    5000             0.00               1000.00\t\t     0.001000\n" RULE
		"\n Remote results: \n" RULE BANDWIDTH_HEADER
		"\n 1048576    5000             0.00               2000.00\t\t     0.002000\n" RULE);
	fixture_report(TEST_ATOMIC_BW, "-b --report-both", &run);
	assert_contains(fixture.out, " Local results:\n");
}

static void latency_table(void **)
{
	struct run run = three_pings();

	fixture_report(TEST_SEND_LAT, "host", &run);
	assert_string_equal(fixture.out, RULE LATENCY_HEADER LATENCY_ROW RULE);
	fixture_report(TEST_SEND_LAT, "-D 2 host", &run);
	assert_string_equal(fixture.out,
			    RULE " #bytes        #iterations       t_avg[usec]    tps average\n"
				 " 2             3            4.00           1234.50\n" RULE);
}

static void sample_lists(void **)
{
	struct run run = three_pings();

	fixture_report(TEST_SEND_LAT, "-H -U host", &run);
	assert_string_equal(fixture.out, RULE LATENCY_HEADER
			    "#, usec\n1, 9\n2, 1\n3, 2\n"
			    "#, usec\n1, 1\n2, 2\n3, 9\n" RULE LATENCY_HEADER LATENCY_ROW RULE);
	run = three_pings();
	fixture_report(TEST_SEND_LAT, "-C -U host", &run);
	assert_contains(fixture.out, "#, cycles\n1, 36000\n");
	assert_contains(fixture.out, " 3          4000.00        36000.00 ");
}

static void bare_numbers(void **)
{
	struct run run = bandwidth_run(65536, 684);

	fixture_report(TEST_WRITE_BW, "--output=bandwidth --explain", &run);
	assert_string_equal(fixture.out, "42.750000\n");
	assert_contains(fixture.err, " link: ");
	fixture_report(TEST_WRITE_BW, "--output=message_rate", &run);
	assert_string_equal(fixture.out, "0.000684\n");
	run = three_pings();
	fixture_report(TEST_SEND_LAT, "--output=latency", &run);
	assert_string_equal(fixture.out, "4.000000\n");
}

static void only_named_counters_follow_the_row(void **)
{
	struct counter_changes counters = { 3, { { "a/b", 7 }, { "a/c", 0 }, { "other", 1 } } };
	struct run run = bandwidth_run(65536, 684);

	run.counters = &counters;
	fixture_report(TEST_WRITE_BW, "-W a/b,a/c", &run);
	assert_contains(fixture.out, "0.000684\n\ta/b=7\n\ta/c=0\n\n" RULE);
}

static void endless_run_has_rows_and_no_closing_rule(void **)
{
	struct run run = bandwidth_run(65536, 684);
	struct interval interval = { .size_bytes = 65536, .seconds = 5, .total = { 80, 16, 0 } };

	run.has_row = false;
	fixture_begin(TEST_WRITE_BW, "--run_infinitely host");
	report_interval(&fixture.report, &interval);
	report_run(&fixture.report, &run);
	report_finish(&fixture.report);
	fixture_close();
	assert_string_equal(
		fixture.out, RULE BANDWIDTH_HEADER
		"\n 65536      80               0.00               1.00   \t\t     0.000016\n");
}

static void unfinished_run_has_no_row(void **)
{
	struct run run = bandwidth_run(65536, 684);

	run.finished = false;
	fixture_begin(TEST_WRITE_BW, "host");
	report_run(&fixture.report, &run);
	fixture_close();
	assert_string_equal(fixture.out, RULE BANDWIDTH_HEADER "\n");
	assert_string_equal(fixture.err, "program: size 65536 did not finish; so far 5000 messages "
					 "in 1.000 s, 42.75 MiB/sec\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(client_banner),
		cmocka_unit_test(banner_variants),
		cmocka_unit_test(bandwidth_table),
		cmocka_unit_test(bandwidth_variants),
		cmocka_unit_test(both_directions),
		cmocka_unit_test(latency_table),
		cmocka_unit_test(sample_lists),
		cmocka_unit_test(bare_numbers),
		cmocka_unit_test(only_named_counters_follow_the_row),
		cmocka_unit_test(endless_run_has_rows_and_no_closing_rule),
		cmocka_unit_test(unfinished_run_has_no_row),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
