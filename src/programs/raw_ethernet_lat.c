/* raw_ethernet_lat: the latency of raw Ethernet frames. */
#include "bench/bench.h"

int main(int argc, char **argv)
{
	struct bench bench;

	if (bench_configure(&bench, TEST_RAW_LAT, argc, argv) || bench_open_devices(&bench))
		goto cleanup;
	if (bench_go_alone(&bench) || bench_open_queues(&bench) || bench_connect_queues(&bench))
		goto cleanup;
	bench_run(&bench);
cleanup:
	return bench_close(&bench);
}
