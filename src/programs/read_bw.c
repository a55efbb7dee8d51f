/* ib_read_bw: the bandwidth of RDMA reads. */
#include "bench/bench.h"

int main(int argc, char **argv)
{
	struct bench bench;

	if (bench_configure(&bench, TEST_READ_BW, argc, argv) || bench_open_devices(&bench))
		goto cleanup;
	if (bench_meet_peer(&bench) || bench_open_queues(&bench) || bench_connect_queues(&bench))
		goto cleanup;
	bench_run(&bench);
cleanup:
	return bench_close(&bench);
}
