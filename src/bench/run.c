#include "bench/run.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "bench/diagnosis.h"
#include "bench/figures.h"
#include "bench/watcher.h"
#include "traffic/arrival.h"

#include <inttypes.h>

bool run_has_rows(const struct bench *bench)
{
	const struct config *config = &bench->config;

	if (config->workload.test == TEST_RAW_BURST_LAT)
		return config_is_active(config);
	return !config->workload.latency || config_sends(config);
}

static double software_rate_per_s(const struct bench *bench, const struct worker *worker,
				  uint32_t size_bytes)
{
	const struct pacing_config *pacing = &bench->config.pacing;
	uint32_t connections = 0;

	for (uint32_t i = 0; i < bench->crew.measuring; i++)
		connections += bench->crew.workers[i].plan.connection_count;

	double share = (double)worker->plan.connection_count / connections;

	if (pacing->kind == PACING_NONE || worker->endpoint->paced_by_hardware)
		return 0;
	return share * (pacing->messages_per_s + pacing->bytes_per_s / size_bytes);
}

int run_prepare_lanes(struct bench *bench, bool first_run, uint32_t size_bytes, struct gate *gate)
{
	const struct workload *workload = &bench->config.workload;
	struct crew *crew = &bench->crew;
	struct lane_job job = {
		.size_bytes = size_bytes,
		.count = workload->end == END_BY_COUNT ? workload->iterations : ENDLESS,
		.window = WHOLE_RUN,
		.ticks_per_ns = clock_ticks_per_ns(),
		.burst = bench->config.pacing.burst,
		.mean_only = workload->end == END_BY_TIME &&
			     !config_wants_details(&bench->config) && !bench->peer.wants_details,
		.gate = gate,
		.notice_fd = crew->notice_fd,
	};

	if (workload->end == END_BY_TIME)
		job.window = (struct window){
			(uint64_t)((double)workload->margin_ns * job.ticks_per_ns),
			(uint64_t)((double)(workload->duration_ns - workload->margin_ns) *
				   job.ticks_per_ns),
		};
	for (uint32_t i = 0; i < crew->count; i++) {
		struct worker *worker = &crew->workers[i];

		job.paced_per_s = software_rate_per_s(bench, worker, size_bytes);
		if (i >= crew->measuring) {
			job.size_bytes = workload->load_size_bytes;
			job.count = ENDLESS;
			job.background = true;
			job.paced_per_s = 0;
		}
		if (lane_prepare(&worker->lane, &job, first_run))
			return diagnose_fault(bench, worker, STATUS_TRAFFIC);
		gate->expected += lane_has_work(&worker->lane);
	}
	return 0;
}

static bool arrival_is_silent(const struct bench *bench)
{
	const struct workload *workload = &bench->config.workload;

	return bench->peer.native && transport_is_lossy(workload->transport) &&
	       !workload->latency && !workload_is_two_sided(workload) && !workload->validate &&
	       config_is_target(&bench->config);
}

/* Calls `visit` for each endpoint until one gives other than 0, and returns that. */
static int each_target(const struct crew *crew, uint32_t size_bytes,
		       int (*visit)(const struct endpoint *, const struct layout *, uint32_t))
{
	int result = 0;

	for (uint32_t i = 0; !result && i < crew->measuring; i++)
		result = visit(&crew->endpoints[i], &crew->workers[i].layout, size_bytes);
	return result;
}

static int look_for_arrival(struct bench *bench, uint32_t size_bytes, struct measurement *ours)
{
	uint64_t give_up_ns = monotonic_ns() + DRAIN_NS;
	int seen;

	if (bench->config.memory.null_mr) {
		ours->total_received = ARRIVAL_UNKNOWN;
		return 0;
	}
	while (!(seen = each_target(&bench->crew, size_bytes, arrival_seen)) &&
	       monotonic_ns() < give_up_ns)
		if (wait_for(nullptr, 0, monotonic_ns() + NS_PER_MS))
			return -1;
	ours->total_received = seen > 0;
	return seen < 0 ? -1 : 0;
}

static int check_delivery(struct bench *bench, const struct run *run)
{
	const struct flow *flows[] = { &run->outbound, &run->inbound };

	for (size_t i = 0; i < ARRAY_LENGTH(flows); i++) {
		const struct delivery *delivery = &flows[i]->delivery;

		if (!flows[i]->delivery_known || !delivery->sent || delivery->arrived)
			continue;
		fail(STATUS_TRAFFIC,
		     "nothing arrived: all %" PRIu64 " messages of %u bytes %s the peer were lost",
		     delivery->sent, run->size_bytes, flows[i] == &run->outbound ? "to" : "from");
		diagnose_path(bench, &bench->crew.workers[0], 0);
		return -1;
	}
	return 0;
}

static bool shows_row(const struct bench *bench, const struct outcome *outcome)
{
	const struct workload *workload = &bench->config.workload;

	if (workload->end == END_NEVER || !run_has_rows(bench))
		return false;
	if (config_sends(&bench->config) || workload_is_two_sided(workload))
		return true;
	/* Stock's passive server shows only the last size of a sweep. */
	return outcome->has_theirs && (outcome->last || !workload->sweep);
}

/* Nothing tells a raw receiver what size the sender was given. */
static void take_frame_size(const struct bench *bench, struct outcome *outcome)
{
	const struct lane *lane = &bench->crew.workers[0].lane;
	uint64_t frames = lane->receiver.received;

	if (!config_is_target(&bench->config) || bench->config.workload.latency || !frames)
		return;

	uint32_t mean_bytes = (uint32_t)((lane->receiver.frame_bytes + frames / 2) / frames);

	if (mean_bytes == outcome->size_bytes)
		return;
	log_warning("the frames that arrived have %u bytes on average, not the --size of %u",
		    mean_bytes, outcome->size_bytes);
	if (!config_sends(&bench->config) || bench->config.raw.forward)
		outcome->size_bytes = mean_bytes;
}

/* Returns 1 if a stock peer goes on sending, or -1. It would wait for ever for our receives. */
static int look_for_surplus(struct bench *bench)
{
	struct pollfd channel = peer_watch_fd(&bench->peer);

	/* This costs no time: stock calibrates its clock for longer before its next step. */
	if (wait_for(&channel, 1, monotonic_ns() + DRAIN_NS) < 0)
		return -1;
	for (uint32_t i = 0; i < bench->crew.measuring; i++)
		if (receiver_has_more(&bench->crew.workers[i].lane.receiver))
			return 1;
	return 0;
}

/* A stock peer does not say what count it was given. */
static int check_count(struct bench *bench, uint64_t received)
{
	const struct workload *workload = &bench->config.workload;
	uint64_t expected = workload->iterations * workload->qps;

	if (workload->end != END_BY_COUNT || workload->latency ||
	    !lane_receives(&bench->crew.workers[0].lane) || transport_is_lossy(workload->transport))
		return 0;
	if (received < expected)
		return fail(STATUS_TRAFFIC,
			    "the peer stopped after %" PRIu64 " of %" PRIu64
			    " messages: was it given another --iters?",
			    received, expected);
	if (bench->peer.native)
		return 0;

	int surplus = received > expected ? 1 : look_for_surplus(bench);

	if (surplus <= 0)
		return surplus;
	return fail(STATUS_TRAFFIC,
		    "the peer sent more than %" PRIu64
		    " messages: was it given another --iters, or a --duration?",
		    expected);
}

static int run_traffic(struct bench *bench, struct outcome *outcome)
{
	bool marks = arrival_is_silent(bench);
	struct gate gate = {};

	if (run_prepare_lanes(bench, outcome->index == 0, outcome->size_bytes, &gate) ||
	    (marks && !bench->config.memory.null_mr &&
	     each_target(&bench->crew, outcome->size_bytes, arrival_mark)) ||
	    counters_read(&bench->counters, &outcome->ours.counters) ||
	    peer_begin_run(&bench->peer, outcome->index))
		return -1;

	int result = watch_traffic(bench, outcome);

	measure_crew(&bench->crew, outcome);
	if (counters_read(&bench->counters, &outcome->ours.counters) ||
	    tracing_sample(&bench->tracing) || result ||
	    check_count(bench, outcome->ours.total_received))
		return -1;
	if (test_is_raw(bench->config.workload.test))
		take_frame_size(bench, outcome);
	return marks ? look_for_arrival(bench, outcome->size_bytes, &outcome->ours) : 0;
}

static int end_run(struct bench *bench, struct outcome *outcome)
{
	if (bench->alone || outcome->peer_goes_on)
		return 0;

	int given = peer_end_run(&bench->peer, outcome->index, &outcome->ours, &outcome->theirs,
				 &outcome->size_bytes);

	if (given < 0)
		return -1;
	outcome->has_theirs = given;
	if (!outcome->last)
		return 0;
	/* Before the row, which may take long to print, and would pass for a finished run. */
	processes_announce_leaving(bench);
	return peer_finish(&bench->peer);
}

int run_once(struct bench *bench, uint32_t index)
{
	const struct workload *workload = &bench->config.workload;
	struct outcome outcome = { .index = index,
				   .last = workload_is_last_run(workload, index),
				   .size_bytes = workload->sizes[index / workload->repeats] };
	struct figures figures;
	int result = run_traffic(bench, &outcome) || end_run(bench, &outcome);
	struct run *run = &figures.run;

	if (figures_open(&figures, bench, &outcome))
		result = -1;
	run->repeat = index % workload->repeats;
	run->finished = !result && !check_delivery(bench, run);
	run->has_row = run->finished && shows_row(bench, &outcome);
	if (lane_has_work(&bench->crew.workers[0].lane) || outcome.has_theirs || !run->finished)
		result = report_run(&bench->report, run);
	bench->crew.seen_bytes_per_s = run->total.per_s * run->size_bytes;
	figures_close(&figures);
	return result || !run->finished ? -1 : 0;
}
