#include "options.h"

static int offer_to(struct config *server, enum test test, const char *client_line)
{
	struct config client = parse(test, client_line);
	char offer[OFFER_BYTES];

	config_offer(&client, offer);
	return config_adopt(server, offer);
}

static struct config adopt(enum test test, const char *server_line, const char *client_line)
{
	struct config server = parse(test, server_line);

	assert_int_equal(offer_to(&server, test, client_line), 0);
	return server;
}

static void client_decides_the_workload(void **)
{
	struct config server = adopt(TEST_SEND_BW, "-a -n 7 -c UC -t 9 --cpu_util",
				     "h -D 8 -b -t 64 -r 32 --threads 4 -d a -I 64 -e --mmap f");

	assert_true(!server.workload.sweep && server.workload.transport == TRANSPORT_RC);
	assert_true(server.workload.end == END_BY_TIME && server.workload.bidirectional);
	assert_true(server.workload.qps == 4 && server.placement.threads == 4);
	assert_true(server.queue.tx_depth == 9 && server.queue.rx_depth == 32);
	assert_true(!server.device.count && !server.queue.events && !server.memory.file_path);
	assert_int_equal(server.queue.inline_bytes, UNSET);
	assert_true(server.output.cpu_util);

	server = adopt(TEST_READ_BW, "--interval 3", "h --run_infinitely --interval 250ms");
	assert_int_equal(server.output.interval_ns, 250 * NS_PER_MS);
	server = adopt(TEST_READ_BW, "--rate_limit 8", "h --rate_limit 5 --rate_units p");
	assert_true(server.pacing.bytes_per_s == 1e9 && server.pacing.messages_per_s == 0);
}

static void server_options_give_way(void **)
{
	struct config server = parse(TEST_ANY, "-e --use-srq --output bandwidth -w 1 --threads 8");

	server.output.silent = true;
	assert_int_equal(offer_to(&server, TEST_WRITE_LAT, "h"), 0);
	assert_int_equal(server.workload.test, TEST_WRITE_LAT);
	assert_true(!server.queue.events && !server.queue.srq && server.placement.threads == 1);
	assert_true(server.output.bare == OUTPUT_TABLE && server.limits.bytes_per_s == 0);
	assert_true(server.output.silent);
	server = parse(TEST_ANY, "-R");
	assert_int_equal(offer_to(&server, TEST_READ_BW, "h -z"), 0);
	assert_true(server.control.over_rdma_cm && !server.control.rdma_cm_qps);
	assert_null(adopt(TEST_READ_BW, "--payload_file_path f", "h --data_validation")
			    .memory.payload_path);
}

static void offers_are_not_trusted(void **)
{
	static const char *const cases[][2] = {
		{ "ib_read_bw", "the client runs ib_read_bw" },
		{ "ib_write_bw\nout_json_file=/tmp/x", "may not set --out_json_file" },
		{ "ib_write_bw\nmax-qps=9", "may not set" },
		{ "ib_write_bw\nfuture=1", "does not know" },
		{ "ib_write_bw\nsize=0", "--size takes" },
		{ "ib_write_bw\nconnection=UD", "only sends" },
		{ "ib_write_bw\nrdma_cm=", "--rdma_cm" },
		{ "ib_write_bw\nqp=5\ndualport=", "--max-qps is 8" },
		{ "ib_write_bw\nqp=8\nthreads=3", "--max-threads is 2" },
		{ "ib_write_bw\nqp=8\ntx-depth=5000", "--max-memory is 1048576" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct config server =
			parse(TEST_WRITE_BW, "--max-qps 8 --max-threads 2 --max-memory 1M");

		assert_int_equal(config_adopt(&server, cases[i][0]), -1);
		assert_reason(cases[i][1]);
	}
}

static void caps_admit_the_servers_own_workload(void **)
{
	assert_true(parse(TEST_WRITE_BW, "-q 1024 -a").serving.max_memory_bytes >= 16 * GIB);
	adopt(TEST_SEND_BW, "-q 16384 -O -t 1000 -r 16384 -D 1",
	      "h -q 16384 -O -t 1000 -r 16384 -D 1");
}

static void sizes_fit_the_path(void **)
{
	struct config plain = parse(TEST_SEND_BW, "-c UD"), sweep = parse(TEST_SEND_BW, "-c UD -a");
	struct config given = adopt(TEST_SEND_BW, "", "h -c UD -s 8,4097");

	assert_int_equal(config_fit_sizes(&plain, 4096, "the MTU"), 0);
	assert_int_equal(plain.workload.sizes[0], 4096);
	assert_int_equal(config_fit_sizes(&sweep, 1024, "the MTU"), 0);
	assert_int_equal(sweep.workload.size_count, 10);
	assert_int_equal(config_fit_sizes(&given, 4096, "the MTU"), -1);
	assert_reason("4097 is above the MTU");
}

static void stock_peers_get_only_what_they_can_follow(void **)
{
	static const char *const beyond[] = { "--data_validation",
					      "-s 1,2",
					      "--repeat 2",
					      "-D 1.5",
					      "-a -D 1",
					      "-b --run_infinitely",
					      "-c UD --limit-loss 0" };
	struct config config = parse(TEST_SEND_BW, "h -a -b -q 4 --threads 2 --interval 1");

	assert_int_equal(config_check_for_stock(&config), 0);
	for (size_t i = 0; i < ARRAY_LENGTH(beyond); i++) {
		config = parse(TEST_SEND_BW, beyond[i]);
		assert_int_equal(config_check_for_stock(&config), -1);
		assert_reason("needs rdmaperf at both ends");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(client_decides_the_workload),
		cmocka_unit_test(server_options_give_way),
		cmocka_unit_test(offers_are_not_trusted),
		cmocka_unit_test(caps_admit_the_servers_own_workload),
		cmocka_unit_test(sizes_fit_the_path),
		cmocka_unit_test(stock_peers_get_only_what_they_can_follow),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
