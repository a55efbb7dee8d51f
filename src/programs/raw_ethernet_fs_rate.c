/* raw_ethernet_fs_rate: how fast flow rules are created. */
#include "bench/bench.h"

int main(int argc, char **argv)
{
	struct bench bench;

	if (bench_configure(&bench, TEST_RAW_FS_RATE, argc, argv) || bench_open_devices(&bench))
		goto cleanup;
	if (bench_go_alone(&bench) || bench_open_queues(&bench) || bench_connect_queues(&bench))
		goto cleanup;
	bench_run(&bench);
cleanup:
	return bench_close(&bench);
}
