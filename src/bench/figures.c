/* Both sides' accounts of a run, made into the figures that are reported. */
#include "bench/figures.h"

#include "base/allocate.h"
#include "bench/start.h"

#include <math.h>
#include <stdlib.h>

static void set_delivery(struct flow *flow, uint64_t sent, uint64_t arrived, bool counted)
{
	if (arrived == ARRIVAL_UNKNOWN)
		return;
	flow->delivery_known = true;
	flow->delivery = (struct delivery){ counted, sent, counted ? MIN(arrived, sent) : arrived };
}

static bool has_loss(const struct flow *flow)
{
	const struct delivery *delivery = &flow->delivery;

	return flow->delivery_known && delivery->sent &&
	       (delivery->counted ? delivery->arrived < delivery->sent : !delivery->arrived);
}

/* The sender's timing, of as much as the target says has arrived. */
static struct flow flow_between(const struct bench *bench, const struct measurement *sender,
				const struct measurement *target)
{
	const struct workload *workload = &bench->config.workload;
	struct flow flow = { .measured = true,
			     .rate = sender->sent,
			     .queue_full_share = sender->queue_full_share };

	if (target && bench->peer.native && transport_is_lossy(workload->transport))
		set_delivery(&flow, sender->total_sent, target->total_received,
			     workload_is_two_sided(workload) || workload->validate);
	if (has_loss(&flow)) {
		double share = (double)flow.delivery.arrived / (double)flow.delivery.sent;

		flow.rate.messages = (uint64_t)llround((double)flow.rate.messages * share);
		/* When the loss fell is unknown, so no shorter window can be vouched for. */
		flow.rate.peak_per_s = flow.rate.per_s *= share;
	}
	return flow;
}

static struct flow inbound_flow(const struct bench *bench, const struct outcome *outcome)
{
	const struct workload *workload = &bench->config.workload;
	struct flow flow = {};

	if (outcome->has_theirs) {
		flow = flow_between(bench, &outcome->theirs, &outcome->ours);
		flow.queue_known = bench->peer.native;
	} else if (lane_receives(&bench->crew.workers[0].lane)) {
		flow = (struct flow){ .measured = true, .rate = outcome->received };
	}
	/* A stock sender does not say how many it sent, but a counted one is known to send all. */
	if (!bench->peer.native && !bench->alone && outcome->peer_sent_all &&
	    workload_counts_loss(workload) && workload->end == END_BY_COUNT) {
		set_delivery(&flow, workload->iterations * workload->qps,
			     outcome->ours.total_received, true);
		if (has_loss(&flow))
			flow.rate = outcome->received;
	}
	return flow;
}

/*
 * Counted directions finish apart, and the sum of their rates may never have been carried at once.
 * As with threads, the run lasts from their shared start until the last end.
 */
static void span_both_directions(struct run *run, const struct outcome *outcome)
{
	double our_s = rate_seconds(&outcome->ours.sent),
	       their_s = rate_seconds(&outcome->theirs.sent);
	double seconds = fmax(our_s, their_s);

	if (!(seconds > 0))
		return;
	run->seconds = seconds;
	run->total.per_s =
		(run->outbound.rate.per_s * our_s + run->inbound.rate.per_s * their_s) / seconds;
	for (size_t port = 0; port < ARRAY_LENGTH(run->ports); port++)
		run->ports[port].per_s = (outcome->ours.ports[port].per_s * our_s +
					  outcome->theirs.ports[port].per_s * their_s) /
					 seconds;
}

static double two_way_peak_per_s(const struct run *run, const struct outcome *outcome)
{
	struct track both = outcome->ours.track;

	/* Without the peer's track, the peaks may not have coincided; the averages did. */
	if (!outcome->has_theirs || !outcome->theirs.track.count || has_loss(&run->outbound) ||
	    has_loss(&run->inbound))
		return run->total.per_s;
	track_merge(&both, &outcome->theirs.track);
	return fmax(run->total.per_s, track_peak_per_s(&both));
}

static void figure_bandwidth(struct run *run, const struct bench *bench,
			     const struct outcome *outcome)
{
	const struct config *config = &bench->config;

	if (config_sends(config)) {
		run->outbound = flow_between(bench, &outcome->ours,
					     outcome->has_theirs ? &outcome->theirs : nullptr);
		run->outbound.queue_known = true;
	}
	if (config_is_target(config))
		run->inbound = inbound_flow(bench, outcome);
	run->total = run->outbound.measured ? run->outbound.rate : run->inbound.rate;
	run->seconds = rate_seconds(&run->total);
	for (size_t port = 0; port < ARRAY_LENGTH(run->ports); port++) {
		run->ports[port] = outcome->ours.ports[port];
		if (outcome->has_theirs && config_is_target(config))
			run->ports[port].per_s += outcome->theirs.ports[port].per_s;
	}
	/* A forwarded frame counts once. */
	if (run->outbound.measured && run->inbound.measured && !config->raw.forward) {
		run->total.per_s += run->inbound.rate.per_s;
		if (outcome->has_theirs && start_is_shared(bench))
			span_both_directions(run, outcome);
		run->total.peak_per_s = two_way_peak_per_s(run, outcome);
	}
	if (config->output.no_peak)
		run->total.peak_per_s = run->outbound.rate.peak_per_s =
			run->inbound.rate.peak_per_s = 0;
}

static void figure_latency(struct run *run, const struct bench *bench,
			   const struct outcome *outcome)
{
	const struct workload *workload = &bench->config.workload;
	const struct lane *lane = &bench->crew.workers[0].lane;
	bool theirs_leads = !lane->initiates && bench->peer.native && outcome->has_theirs;
	const struct measurement *leader = theirs_leads ? &outcome->theirs : &outcome->ours;
	/*
	 * The answering side's samples would hold the other's pauses and its waits for lost pings,
	 * and lack its own last batch.
	 */
	bool borrowed = theirs_leads &&
			(!outcome->ours.latency.samples || leader->lost_pings || workload->gap_ns ||
			 workload->schedule_per_s > 0 || workload->validate || lane->job.mean_only);
	const struct measurement *shown = borrowed ? leader : &outcome->ours;

	run->latency = shown->latency;
	run->distribution = lane_distribution(lane, borrowed ? nullptr : lane->latency.in_window,
					      outcome->ticks_per_ns);
	run->distribution.samples = borrowed ? nullptr : lane->latency.samples;
	run->distribution.sample_count = borrowed ? 0 : lane->latency.sample_count;
	run->iterations =
		workload->end == END_BY_COUNT ? workload->iterations : run->latency.samples;
	run->seconds = rate_seconds(&shown->sent);
	if (lane->endpoint->plan.probes && (lane->initiates || theirs_leads))
		set_delivery(theirs_leads ? &run->inbound : &run->outbound, leader->total_sent,
			     leader->total_sent - leader->lost_pings, true);
	if (bench->crew.count > bench->crew.measuring)
		run->background =
			meter_rate(&bench->crew.workers[bench->crew.measuring].lane.sender.meter,
				   outcome->ticks_per_ns);
}

static int figure_threads(struct figures *figures, const struct crew *crew, double ticks_per_ns)
{
	struct run *run = &figures->run;

	figures->threads = allocate(crew->measuring, sizeof(*figures->threads), "the results");
	figures->qps = allocate(crew->workload.qps, sizeof(*figures->qps), "the results");
	if (!figures->threads || !figures->qps)
		return -1;
	run->threads = figures->threads;
	run->qps = figures->qps;
	for (uint32_t i = 0; i < crew->measuring; i++) {
		const struct worker *worker = &crew->workers[i];
		const struct lane *lane = &worker->lane;

		figures->threads[run->thread_count++] = (struct thread_result){
			.cpu = worker->cpu,
			.device = worker->plan.device->name,
			.rate = meter_rate(&lane->sender.meter, ticks_per_ns),
		};
		for (uint32_t j = 0; j < lane->sender.queue_count; j++)
			figures->qps[run->qp_count++] = (struct qp_result){
				.number = worker->endpoint->connections[j].local.qpn,
				.port = worker->endpoint->connections[j].port->number,
				.rate = queue_rate(lane, &lane->sender.queues[j], ticks_per_ns),
			};
	}
	return 0;
}

int figures_open(struct figures *figures, const struct bench *bench, const struct outcome *outcome)
{
	struct run *run = &figures->run;

	*figures = (struct figures){};
	run->size_bytes = outcome->size_bytes;
	run->cpu = outcome->cpu;
	run->counters = &outcome->ours.counters;
	if (outcome->has_theirs && bench->peer.native)
		run->peer_counters = &outcome->theirs.counters;
	if (!(outcome->ticks_per_ns > 0))
		return 0;
	if (bench->config.workload.latency) {
		figure_latency(run, bench, outcome);
		return 0;
	}
	figure_bandwidth(run, bench, outcome);
	return run->outbound.measured ? figure_threads(figures, &bench->crew, outcome->ticks_per_ns)
				      : 0;
}

void figures_close(struct figures *figures)
{
	free(figures->threads);
	free(figures->qps);
	figures->threads = nullptr;
	figures->qps = nullptr;
}
