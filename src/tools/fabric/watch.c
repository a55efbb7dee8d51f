/* One size in one round: starts the lanes, tells each flow's other end, and keeps the deadlines. */
#include "tools/fabric/fabric.h"

#include "base/log.h"
#include "base/units.h"
#include "bench/deadlines.h"
#include "bench/diagnosis.h"
#include "bench/figures.h"
#include "bench/intervals.h"
#include "bench/run.h"

#include <sys/eventfd.h>

/* MPI has no descriptor to sleep on. While the lanes are timed, it is looked at seldom. */
#define BUSY_GLANCE_NS (100 * NS_PER_MS)
#define ENDING_GLANCE_NS NS_PER_MS

struct watch {
	struct fabric *fabric;
	struct crew *crew;
	struct word *heard, *told;
	uint32_t told_count;
	uint32_t senders_heard;
	uint64_t expected;
	uint64_t started_ns;
	enum stop stop;
};

static uint64_t completed_on(const struct flow_end *flow, uint32_t qps)
{
	uint64_t completed = 0;

	for (uint32_t i = 0; i < qps; i++)
		completed += flow->worker->lane.sender.queues[flow->first_connection + i].completed;
	return completed;
}

/* Tells the other ends of the first `count` flows, where that has not been done. */
static void tell(struct watch *watch, uint32_t count)
{
	struct fabric *fabric = watch->fabric;

	for (uint32_t i = watch->told_count; i < count; i = ++watch->told_count) {
		const struct flow_end *flow = &fabric->flows[i];

		watch->told[i] = (struct word){ .failed = fabric->round_failed };
		if (flow->sends && !fabric->round_failed)
			watch->told[i].sent = completed_on(flow, fabric->options.qps_per_flow);
		MPI_Isend(&watch->told[i], sizeof(struct word), MPI_BYTE, (int)flow->peer,
			  flow->sends ? TAG_SENDER_WORD : TAG_TARGET_WORD, MPI_COMM_WORLD,
			  &fabric->requests[fabric->flow_count + i]);
	}
}

static void hear(struct watch *watch)
{
	struct fabric *fabric = watch->fabric;
	int index, done;

	while (!MPI_Testany((int)fabric->flow_count, fabric->requests, &index, &done,
			    MPI_STATUS_IGNORE) &&
	       done && index != MPI_UNDEFINED) {
		fabric->round_failed |= watch->heard[index].failed != 0;
		watch->expected += watch->heard[index].sent;
		watch->senders_heard += !fabric->flows[index].sends;
	}
}

static bool has_heard_all(const struct watch *watch)
{
	return watch->senders_heard == watch->fabric->flow_count - watch->fabric->sending_count;
}

/* Returns whether this rank's part is over. */
static bool follow(struct watch *watch, uint64_t *wake_ns)
{
	struct fabric *fabric = watch->fabric;
	const struct workload *workload = &watch->crew->workload;
	bool heard_all = has_heard_all(watch);
	uint64_t end_ns = watch->started_ns + workload->duration_ns, now_ns = monotonic_ns();

	if (workload->end == END_BY_TIME && now_ns >= end_ns)
		watch->stop = MAX(watch->stop, STOP_SENDING);
	else if (workload->end == END_BY_TIME)
		*wake_ns = MIN(*wake_ns, end_ns);
	if (crew_has_sent_all(watch->crew)) {
		tell(watch, fabric->sending_count);
		if (heard_all && workload->latency)
			watch->stop = STOP_WAITING;
		else if (heard_all && crew_totals(watch->crew).received >= watch->expected)
			watch->stop = STOP_ALL;
		/* Answering pings is as timed as sending them. */
		if (!workload->latency || !crew_is_busy(watch->crew))
			*wake_ns = MIN(*wake_ns, now_ns + ENDING_GLANCE_NS);
	}
	if (watch->stop)
		*wake_ns = MIN(*wake_ns, now_ns + ENDING_GLANCE_NS);
	for (uint32_t i = 0; watch->stop && i < watch->crew->count; i++)
		worker_stop(&watch->crew->workers[i], watch->stop);
	return heard_all && watch->told_count >= fabric->sending_count &&
	       !crew_is_busy(watch->crew);
}

static void name_peer(const struct fabric *fabric, const struct worker *worker)
{
	for (const struct flow_end *flow = fabric->flows; flow < fabric->flows + fabric->flow_count;
	     flow++)
		if (flow->worker == worker &&
		    worker->lane.fault.connection - flow->first_connection <
			    fabric->options.qps_per_flow &&
		    (worker->lane.fault.kind > FAULT_CALL ||
		     fabric->options.pattern == PATTERN_ALL_PAIRS))
			log_hint("that flow is %s rank %u, on %s %s", flow->sends ? "to" : "from",
				 flow->peer, fabric->ranks[flow->peer].place.host,
				 fabric->ranks[flow->peer].place.device);
}

static void watch_lanes(struct watch *watch)
{
	struct fabric *fabric = watch->fabric;
	struct bench *bench = &fabric->bench;
	struct stall stall = {};
	eventfd_t notices;

	deadlines_start(watch->crew, watch->started_ns);
	for (;;) {
		uint64_t wake_ns = monotonic_ns() + BUSY_GLANCE_NS;

		hear(watch);
		if (fabric->round_failed || crew_failed_worker(watch->crew) ||
		    follow(watch, &wake_ns))
			break;
		stall = deadlines_check(bench,
					has_heard_all(watch) && crew_has_sent_all(watch->crew),
					watch->started_ns, &wake_ns);
		if (stall.worker || device_take_events(&bench->adapters.devices[0]) ||
		    world_pause(&fabric->world, watch->crew->notice_fd, wake_ns))
			break;
		eventfd_read(watch->crew->notice_fd, &notices);
	}
	crew_join(watch->crew);

	const struct worker *culprit =
		stall.worker ? stall.worker : crew_failed_worker(watch->crew);

	if (!culprit || fabric->world.broken)
		return;
	if (stall.worker)
		diagnose_stall(bench, &stall);
	else
		diagnose_fault(bench, culprit, STATUS_TRAFFIC);
	name_peer(fabric, culprit);
}

static float measure_flow(struct fabric *fabric, const struct flow_end *flow, uint32_t size_bytes,
			  double ticks_per_ns)
{
	const struct lane *lane = &flow->worker->lane;
	uint32_t qps = fabric->options.qps_per_flow;
	double per_s = 0, least_per_s = INFINITY;

	if (lane->latency.in_window) {
		struct distribution samples =
			lane_distribution(lane, lane->latency.in_window, ticks_per_ns);

		histogram_add(fabric->latencies, samples.histogram,
			      samples.ns_per_unit / LATENCY_UNIT_NS);
		return (float)latency_summarise(&samples).median_ns;
	}
	for (uint32_t i = 0; i < qps; i++) {
		double queue_per_s =
			queue_rate(lane, &lane->sender.queues[flow->first_connection + i],
				   ticks_per_ns)
				.per_s;

		per_s += queue_per_s;
		least_per_s = fmin(least_per_s, queue_per_s);
	}
	/* A counted flow lasts until its slowest QP ends. */
	if (lane->job.count != ENDLESS)
		per_s = least_per_s * qps;
	return (float)(per_s * size_bytes);
}

static void measure(struct fabric *fabric, uint32_t size_bytes)
{
	const struct crew *crew = &fabric->bench.crew;
	double ticks_per_ns = clock_ticks_per_ns();

	for (uint32_t i = 0; i < fabric->sending_count; i++)
		fabric->row[fabric->flows[i].peer] =
			fabric->round_failed
				? FLOW_FAILED
				: measure_flow(fabric, &fabric->flows[i], size_bytes, ticks_per_ns);
	for (uint32_t i = 0; !fabric->round_failed && i < crew->count; i++) {
		struct rate rate = meter_rate(&crew->workers[i].lane.sender.meter, ticks_per_ns);

		if (!crew->workers[i].initiates || !rate.messages)
			continue;
		fabric->account.messages += rate.messages;
		fabric->account.per_s += rate.per_s;
		fabric->account.seconds =
			fmax(fabric->account.seconds, (double)rate.messages / rate.per_s);
	}
}

int round_run(struct fabric *fabric, uint32_t size_bytes)
{
	struct watch watch = { fabric, &fabric->bench.crew, .heard = fabric->words,
			       .told = fabric->words + fabric->flow_count };
	bool runs = fabric->flow_count && !fabric->round_failed;
	struct gate gate = {};

	for (uint32_t i = 0; i < fabric->flow_count; i++)
		MPI_Irecv(&watch.heard[i], sizeof(struct word), MPI_BYTE,
			  (int)fabric->flows[i].peer,
			  fabric->flows[i].sends ? TAG_TARGET_WORD : TAG_SENDER_WORD,
			  MPI_COMM_WORLD, &fabric->requests[i]);
	runs = runs && !run_prepare_lanes(&fabric->bench, !fabric->round_used, size_bytes, &gate);
	fabric->round_used = true;
	if (world_align(&fabric->world))
		return -1;
	watch.started_ns = monotonic_ns();
	if (runs && !crew_start_lanes(watch.crew))
		watch_lanes(&watch);
	crew_join(watch.crew);
	if (fabric->world.broken)
		return -1;
	fabric->round_failed |= failure_status() != STATUS_PASSED;
	tell(&watch, fabric->flow_count);
	if (world_wait(&fabric->world, fabric->requests, 2 * fabric->flow_count))
		return -1;
	for (uint32_t i = 0; i < fabric->flow_count; i++)
		fabric->round_failed |= watch.heard[i].failed != 0;
	measure(fabric, size_bytes);
	return 0;
}
