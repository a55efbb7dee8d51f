#include "tools/commands.h"

#include "bench/bench.h"

int serve_main(int argc, char **argv)
{
	struct bench bench;

	if (bench_configure(&bench, TEST_ANY, argc, argv) || bench_open_devices(&bench))
		goto cleanup;
	if (bench_meet_peer(&bench) || bench_open_queues(&bench) || bench_connect_queues(&bench))
		goto cleanup;
	bench_run(&bench);
cleanup:
	return bench_close(&bench);
}
