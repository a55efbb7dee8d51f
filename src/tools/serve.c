#include "tools/commands.h"

#include "bench/bench.h"

int test_main(enum test test, int argc, char **argv)
{
	struct bench bench;

	if (bench_configure(&bench, test, argc, argv) || bench_open_devices(&bench))
		goto cleanup;
	if (bench_meet_peer(&bench) || bench_open_queues(&bench) || bench_connect_queues(&bench))
		goto cleanup;
	bench_run(&bench);
cleanup:
	return bench_close(&bench);
}

int serve_main(int argc, char **argv)
{
	return test_main(TEST_ANY, argc, argv);
}
