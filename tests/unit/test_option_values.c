#include "options.h"

#define RAW_MACS "-B 02:00:00:00:00:01 -E 02:00:00:00:00:02 "

static void spellings_mean_the_same(void **)
{
	static const char *const lines[] = {
		"h -s 65536 -c UC -t 16 -D 90",
		"-s64k -cuc -t0x10 -D1.5m h",
		"--SIZE=64KiB --conn Uc h --tx_depth 020 --duration=90000MS",
		"-s 1 -s 0.0625MB -c RC -c UC -t +16 -D 90s\r -- h",
	};
	struct config first = parse(TEST_WRITE_BW, lines[0]);

	assert_int_equal(first.workload.sizes[0], 65536);
	assert_int_equal(first.workload.duration_ns, 90 * NS_PER_S);
	for (size_t i = 1; i < ARRAY_LENGTH(lines); i++) {
		struct config other = parse(TEST_WRITE_BW, lines[i]);

		assert_memory_equal(&first.workload, &other.workload, sizeof(first.workload));
		assert_int_equal(other.queue.tx_depth, 16);
		assert_string_equal(other.control.host, "h");
	}
	assert_true(parse(TEST_WRITE_BW, "-Fb\r").workload.bidirectional);
	assert_true(parse(TEST_WRITE_BW, "--no_ddp").queue.no_enhanced_reorder);
	assert_true(parse(TEST_READ_LAT, "--report-histogram").output.sorted_samples);
	assert_int_equal(parse(TEST_WRITE_BW, "-s 1G").workload.sizes[0], GIB);
}

static void size_lists_and_ranges(void **)
{
	static const uint32_t sizes[] = { 64, 4096, 100, 200, 400, MIB };
	struct config config = parse(TEST_WRITE_BW, "-s 64,4k,100:500,1M");

	assert_int_equal(config.workload.size_count, ARRAY_LENGTH(sizes));
	assert_memory_equal(config.workload.sizes, sizes, sizeof(sizes));
	assert_int_equal(parse(TEST_READ_BW, "-a -s 8").workload.size_count, 23);
	assert_refused(TEST_WRITE_BW, "-s 1:1G,1:1G,1:4", "up to 64");
	assert_refused(TEST_WRITE_BW, "-s 8:4", "--size takes");
	assert_refused(TEST_WRITE_BW, "-s 8,,16", "--size takes");
}

static void depths_follow_stock(void **)
{
	static const struct {
		enum test test;
		const char *line;
		uint32_t tx, rx, moderation, list;
	} cases[] = {
		{ TEST_SEND_BW, "", 128, 512, 1, 1 },
		{ TEST_SEND_BW, "-s 8192", 128, 512, 100, 1 },
		{ TEST_SEND_BW, "-a", 128, 512, 100, 1 },
		{ TEST_SEND_BW, "-e", 128, 512, 100, 1 },
		{ TEST_SEND_BW, "-c UD", 128, 1000, 100, 1 },
		{ TEST_SEND_BW, "-c UC -n 50000", 128, 16000, 1, 1 },
		{ TEST_SEND_BW, "-c UD -D 1", 128, 512, 100, 1 },
		{ TEST_SEND_BW, "-c SRD -s 8 -Q 4", 128, 512, 1, 1 },
		{ TEST_SEND_BW, "-s 8 -n 7", 7, 8, 7, 1 },
		{ TEST_SEND_BW, "-l 16", 128, 512, 16, 16 },
		{ TEST_SEND_BW, "-l 256", 256, 512, 256, 256 },
		{ TEST_SEND_BW, "-l 7 -Q 9 -t 5", 5, 512, 5, 5 },
		{ TEST_SEND_BW, "--use-srq -n 10", 10, 100, 1, 1 },
		{ TEST_SEND_BW, "--use-srq -r 4 -q 10", 128, 10, 1, 1 },
		{ TEST_SEND_LAT, "", 1, 512, 1, 1 },
		{ TEST_WRITE_BW, "--write_with_imm", 128, 512, 1, 1 },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct queue_config queue = parse(cases[i].test, cases[i].line).queue;

		if (queue.tx_depth != cases[i].tx || queue.rx_depth != cases[i].rx ||
		    queue.cq_moderation != cases[i].moderation || queue.post_list != cases[i].list)
			fail_msg("'%s' gave -t %u -r %u -Q %u -l %u", cases[i].line, queue.tx_depth,
				 queue.rx_depth, queue.cq_moderation, queue.post_list);
	}
}

static void other_defaults_follow_stock(void **)
{
	assert_int_equal(parse(TEST_WRITE_BW, "").workload.iterations, 5000);
	assert_int_equal(parse(TEST_READ_BW, "").workload.iterations, 1000);
	assert_int_equal(parse(TEST_READ_BW, "-D 11").workload.margin_ns, 2 * NS_PER_S);
	assert_int_equal(parse(TEST_READ_BW, "-D 3").workload.margin_ns, 0);
	assert_int_equal(parse(TEST_READ_BW, "--run_infinitely").output.interval_ns, 5 * NS_PER_S);
	assert_int_equal(parse(TEST_WRITE_BW, "").queue.poll_batch, 0);
	assert_int_equal(parse(TEST_READ_BW, "").queue.poll_batch, 16);
	assert_int_equal(parse(TEST_READ_BW, "-O -q 3").workload.qps, 6);
	assert_int_equal(parse(TEST_READ_BW, "-o 0").queue.outstanding_reads, UNSET);
	assert_int_equal(parse(TEST_READ_BW, "-m 1500").device.mtu_bytes, 0);
	assert_int_equal(parse(TEST_SEND_BW, "-g -c RC").workload.transport, TRANSPORT_UD);
	assert_false(parse(TEST_READ_BW, "--cpu_util").output.cpu_util);
}

static void limits_and_rates_are_in_base_units(void **)
{
	struct limit_config limits =
		parse(TEST_READ_LAT, "--limit-lat P99.9=5,MAX=1ms,median=300ns --limit-loss 0.5%")
			.limits;

	assert_int_equal(limits.latency_count, 3);
	assert_true(limits.latency[0].percent == 99.9 && limits.latency[0].ns == 5000);
	assert_true(limits.latency[1].statistic == LIMIT_MAX && limits.latency[1].ns == 1e6);
	assert_true(limits.latency[2].percent == 50 && limits.latency[2].ns == 300);
	assert_true(limits.has_loss && limits.loss_share == 0.005);
	assert_true(parse(TEST_READ_BW, "-w 100M").limits.bytes_per_s == 100 * MIB);
	assert_true(parse(TEST_READ_BW, "-w 80 --report_gbits").limits.bytes_per_s == 1e10);
	assert_true(parse(TEST_READ_BW, "-w 80Gb/s").limits.bytes_per_s == 1e10);
	assert_true(parse(TEST_READ_BW, "-w 50%").limits.link_share == 0.5);
	assert_true(parse(TEST_READ_BW, "-y 2.5").limits.messages_per_s == 2.5e6);
	assert_true(parse(TEST_READ_BW, "--rate_limit 8").pacing.bytes_per_s == 1e9);
	assert_int_equal(parse(TEST_READ_BW, "--rate_limit 8").pacing.kind, PACING_ANY);
	assert_int_equal(parse(TEST_READ_BW, "--rate_limit 8 --rate_units P").pacing.kind,
			 PACING_SOFTWARE);
	assert_true(parse(TEST_READ_LAT, "--rate 10k").workload.schedule_per_s == 1e4);
}

static void bad_input_names_its_cause(void **)
{
	static const struct {
		enum test test;
		const char *line, *reason;
	} cases[] = {
		{ TEST_WRITE_BW, "-s 2G", "from 1 to 2147483647" },
		{ TEST_WRITE_BW, "-s 1.5", "--size takes" },
		{ TEST_WRITE_BW, "-n 1e99", "--iters takes" },
		{ TEST_WRITE_BW, "-n -1", "--iters takes" },
		{ TEST_WRITE_BW, "-n 09", "--iters takes" },
		{ TEST_WRITE_BW, "-D nan", "--duration takes" },
		{ TEST_WRITE_BW, "-t 0 -t 1", "--tx-depth takes" },
		{ TEST_WRITE_BW, "-D 4 -f 2", "half of --duration" },
		{ TEST_WRITE_BW, "-w 10GB/s", "--limit_bw takes" },
		{ TEST_WRITE_BW, "-c U", "--connection takes" },
		{ TEST_WRITE_BW, "-c UD", "only sends" },
		{ TEST_WRITE_BW, "-c UC -R", "only RC and UD" },
		{ TEST_WRITE_BW, "-c UC --limit-loss 0", "needs --write_with_imm" },
		{ TEST_SEND_BW, "--limit-loss 1", "percent sign" },
		{ TEST_WRITE_BW, "--limit-lat max=1", "does not apply to ib_write_bw" },
		{ TEST_WRITE_BW, "--limit-intervals", "needs --interval" },
		{ TEST_WRITE_BW, "--rate_", "--rate_limit --rate_units" },
		{ TEST_WRITE_BW, "--aes_xts", "is not supported" },
		{ TEST_WRITE_BW, "--use_rocm 0 --mmap f", "where the buffers are" },
		{ TEST_WRITE_BW, "-d a,b -q 1", "more devices" },
		{ TEST_WRITE_BW, "-p 0 h", "is for a server" },
		{ TEST_WRITE_BW, "a b", "one host" },
		{ TEST_WRITE_LAT, "--use_cuda 0", "needs --write_with_imm" },
		{ TEST_READ_BW, "--use_cuda 0 --use_cuda_dmabuf --cuda_mem_type 3", "0 or 2" },
		{ TEST_READ_LAT, "-q 2", "does not apply" },
		{ TEST_ATOMIC_BW, "-s 16", "must be 8" },
		{ TEST_ANY, "-s 16", "for each client" },
		{ TEST_RAW_BW, RAW_MACS, "or --client" },
		{ TEST_RAW_BW, "-P -B 1:2:3:4:5:6", "--dest_mac" },
		{ TEST_RAW_BW, RAW_MACS "-P -k 1 -K 2", "both IP addresses" },
		{ TEST_RAW_BW, RAW_MACS "-P --local_ip ::1", "cannot be mixed" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		assert_refused(cases[i].test, cases[i].line, cases[i].reason);
}

static void multicast_groups_in_every_notation(void **)
{
	static const uint8_t mapped[16] = { [10] = 255, 255, 239, 1, 2, 3 };
	static const char *const lines[] = { "-gM 239.1.2.3", "-gM ::FFFF:239.1.2.3",
					     "-gM 0:0:0:0:0:0:0:0:0:0:0xff:255:239:1:2:3" };

	for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
		struct config config = parse(TEST_SEND_BW, lines[i]);

		assert_memory_equal(config.path.mgid, mapped, sizeof(mapped));
	}
	assert_int_equal(parse(TEST_SEND_BW, "-gM ff0e::7").path.mgid[15], 7);
	assert_refused(TEST_SEND_BW, "-gM 10.1.2.3", "a multicast address");
}

static void raw_addresses_follow_the_role(void **)
{
	struct config client = parse(TEST_RAW_BW, RAW_MACS "-P -j 10.0.0.1 -J 10.0.0.2 -k 1 -K 2");
	struct config server = parse(TEST_RAW_LAT, RAW_MACS "-Z -j 10.0.0.1 -J 10.0.0.2 -k 1 -K 2");

	assert_true(config_is_active(&client) && !config_is_active(&server));
	assert_true(client.raw.source.ip[3] == 1 && client.raw.destination.port == 2);
	assert_true(server.raw.source.ip[3] == 2 && server.raw.destination.port == 1);
	assert_true(server.raw.source.mac[5] == 1 && server.raw.protocol == RAW_UDP);
	assert_int_equal(client.workload.sizes[0], 1518);
	assert_int_equal(server.workload.sizes[0], 64);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spellings_mean_the_same),
		cmocka_unit_test(size_lists_and_ranges),
		cmocka_unit_test(depths_follow_stock),
		cmocka_unit_test(other_defaults_follow_stock),
		cmocka_unit_test(limits_and_rates_are_in_base_units),
		cmocka_unit_test(bad_input_names_its_cause),
		cmocka_unit_test(multicast_groups_in_every_notation),
		cmocka_unit_test(raw_addresses_follow_the_role),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
