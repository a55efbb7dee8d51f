/* ib_send_lat: the latency of sends. */
#include "bench/bench.h"

int main(int argc, char **argv)
{
	struct bench bench;

	if (bench_configure(&bench, TEST_SEND_LAT, argc, argv) || bench_open_devices(&bench))
		goto cleanup;
	if (bench_meet_peer(&bench) || bench_open_queues(&bench) || bench_connect_queues(&bench))
		goto cleanup;
	bench_run(&bench);
cleanup:
	return bench_close(&bench);
}
