#include "bench/bench.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "bench/run.h"
#include "bench/waiting.h"

#include <inttypes.h>
#include <string.h>

int bench_configure(struct bench *bench, enum test test, int argc, char **argv)
{
	memset(bench, 0, sizeof(*bench));
	clock_start();
	if (signals_open() || config_parse(&bench->config, test, argc, argv))
		return -1;
	return report_open(&bench->report, &bench->config) ? -1 : tracing_open(&bench->config);
}

int bench_open_devices(struct bench *bench)
{
	const struct config *config = &bench->config;

	if (memory_prepare(config) || adapters_open(&bench->adapters, config))
		return -1;
	adapters_describe(&bench->adapters, &bench->setting.local);
	/* With rdma_cm the route picks the device, and a server may be asked for another test. */
	if (config->control.rdma_cm_qps || config->workload.test == TEST_ANY)
		return 0;
	return adapters_check(&bench->adapters, config);
}

static int settle_terms(struct bench *bench)
{
	const struct config *config = &bench->config;

	if (adapters_check(&bench->adapters, config) || memory_prepare(config) ||
	    placement_open(&bench->placement, config, &bench->adapters))
		return -1;
	adapters_describe(&bench->adapters, &bench->setting.local);
	bench->setting.remote = bench->peer.facts;
	bench->setting.native_peer = bench->peer.native;
	return counters_open(&bench->counters, &bench->adapters, config,
			     output_wants_facts(&config->output) || bench->peer.wants_details);
}

int bench_go_alone(struct bench *bench)
{
	bench->alone = true;
	return peer_do_without(&bench->peer, &bench->config, &bench->adapters)
		       ? -1
		       : settle_terms(bench);
}

int bench_meet_peer(struct bench *bench)
{
	struct config *config = &bench->config;

	if (config->control.connectionless)
		return bench_go_alone(bench);
	if (processes_reach_peer(bench) || tracing_take_client(config) ||
	    (!bench->adapters.count && adapters_open(&bench->adapters, config)) ||
	    peer_agree(&bench->peer, config, &bench->adapters))
		return -1;
	return settle_terms(bench);
}

static int check_memory_cap(const struct bench *bench)
{
	uint64_t cap = bench->config.serving.max_memory_bytes;
	uint64_t bytes = crew_buffer_bytes(&bench->crew);

	if (bench->config.control.host || bench->config.control.loopback || !bench->peer.native ||
	    bytes <= cap)
		return 0;
	return fail(STATUS_SETUP,
		    "the workload needs %" PRIu64
		    " MiB of buffers, and the server's --max-memory is %" PRIu64 " MiB",
		    (bytes + MIB - 1) / MIB, cap / MIB);
}

static void pin_workers(struct bench *bench)
{
	struct crew *crew = &bench->crew;

	if (!bench->config.placement.pin_threads)
		return;
	for (uint32_t i = 0; i < crew->count; i++)
		crew->workers[i].cpu =
			placement_take_cpu(&bench->placement, crew->workers[i].plan.device,
					   !bench->config.control.host);
	placement_step_aside(&bench->placement);
}

int bench_open_queues(struct bench *bench)
{
	const struct crew_terms terms = {
		.stock_peer = !bench->peer.native,
		.cycle_bytes = bench->peer.cycle_bytes,
		.line_bytes = bench->peer.cache_line_bytes,
		.peer_max_reads = bench->peer.max_reads,
		.peer_reorders = bench->peer.reorders,
	};

	if (crew_plan(&bench->crew, &bench->config, &bench->adapters, &terms) ||
	    check_memory_cap(bench))
		return -1;
	pin_workers(bench);
	return tracing_start(bench) ? -1 : watch_setup(bench, worker_open_queues);
}

static void describe_queues(struct bench *bench)
{
	struct queue_facts *queues = &bench->setting.queues;
	const struct crew *crew = &bench->crew;

	endpoint_describe(&crew->endpoints[0], queues);

	queues->numa_node = bench->placement.numa_node;
}

static int report_addresses(struct bench *bench, bool local)
{
	if (test_is_raw(bench->config.workload.test) || (bench->alone && !local))
		return 0;
	for (uint32_t i = 0; i < bench->crew.measuring; i++) {
		const struct endpoint *endpoint = &bench->crew.endpoints[i];

		for (uint32_t j = 0; j < endpoint->plan.connection_count; j++) {
			const struct connection *connection = &endpoint->connections[j];

			if (report_address(&bench->report,
					   local ? &connection->local : &connection->remote, local))
				return -1;
		}
	}
	return 0;
}

int bench_connect_queues(struct bench *bench)
{
	struct crew *crew = &bench->crew;

	if (peer_exchange_addresses(&bench->peer, crew->endpoints, crew->count) ||
	    watch_setup(bench, worker_connect_queues))
		return -1;
	describe_queues(bench);
	if (report_banner(&bench->report, &bench->setting) || report_addresses(bench, true) ||
	    report_addresses(bench, false) || report_begin(&bench->report, run_has_rows(bench)))
		return -1;
	return peer_confirm(&bench->peer);
}

int bench_run(struct bench *bench)
{
	const struct workload *workload = &bench->config.workload;

	for (uint32_t index = 0; index < workload->size_count * workload->repeats; index++)
		if (run_once(bench, index))
			return -1;
	return report_finish(&bench->report);
}

static void wait_before_destroying(const struct bench *bench)
{
	uint64_t pause_ns = bench->config.queue.wait_destroy_ns;

	if (!pause_ns || !bench->crew.count || failure_status() >= STATUS_SIGNAL)
		return;
	log_note("waiting %g s before releasing the resources", seconds_from_ns(pause_ns));
	wait_for(nullptr, 0, monotonic_ns() + pause_ns);
}

int bench_close(struct bench *bench)
{
	processes_announce_leaving(bench);
	peer_close(&bench->peer);
	wait_before_destroying(bench);
	crew_close(&bench->crew);
	counters_close(&bench->counters);
	adapters_close(&bench->adapters);
	tracing_close(&bench->tracing);
	partner_close(&bench->partner, bench->config.control.timeout_ns);
	report_close(&bench->report);
	return failure_status();
}
