#include "bench/deadlines.h"

#include "base/units.h"
#include "options/table.h"

#include <math.h>

/* Until the path has shown its rate, it is given the benefit of this one. */
#define SLOWEST_BYTES_PER_S ((double)MIB)
#define RATE_MARGIN 4
#define LONGEST_POISSON_GAP 30 /* in mean gaps; longer has a chance of 1e-13 */
#define LOOKS_PER_TIMEOUT 10
/* Stock's timer may run ahead of ours by its calibration, which takes 0.22 s. */
#define EARLY_END_NS (500 * NS_PER_MS)
/* The two sides of a timed raw test start a little apart. */
#define EARLY_END_SHARE 0.1

void deadlines_start(struct crew *crew, uint64_t now_ns)
{
	for (uint32_t i = 0; i < crew->count; i++)
		crew->workers[i].sending = crew->workers[i].receiving =
			(struct headway){ 0, now_ns };
}

void deadlines_forgive(struct crew *crew, uint64_t ns)
{
	for (uint32_t i = 0; i < crew->count; i++) {
		crew->workers[i].sending.since_ns += ns;
		crew->workers[i].receiving.since_ns += ns;
	}
}

static double bytes_per_s_seen(const struct crew *crew, const struct worker *worker,
			       uint64_t started_ns)
{
	uint64_t until_ns = MAX(worker->sending.since_ns, worker->receiving.since_ns);
	double bytes = (double)MAX(worker->sending.count, worker->receiving.count) *
		       worker->lane.job.size_bytes * crew->measuring;

	if (bytes > 0 && started_ns && until_ns > started_ns)
		return bytes / seconds_from_ns(until_ns - started_ns) / RATE_MARGIN;
	/* A sweep's small sizes say little about the large ones' bytes a second. */
	return fmax(crew->seen_bytes_per_s / RATE_MARGIN, SLOWEST_BYTES_PER_S);
}

/* How long a healthy run may go between two completions. */
static double quiet_seconds(const struct bench *bench, const struct worker *worker,
			    uint64_t started_ns)
{
	const struct workload *workload = worker->plan.workload;
	const struct lane_job *job = &worker->lane.job;
	/* The QPs share the link, so all may carry their messages before any signals. */
	double messages = workload->latency
				  ? 2
				  : (double)worker->lane.sender.poster.moderation * workload->qps;
	double seconds = seconds_from_ns(2 * workload->gap_ns);

	if (workload->schedule_per_s > 0)
		seconds += (workload->poisson ? LONGEST_POISSON_GAP : 1) / workload->schedule_per_s;
	if (job->paced_per_s > 0) {
		/* A stock sender's default burst is its whole queue. */
		uint32_t burst = job->burst		   ? job->burst
				 : worker->plan.stock_peer ? worker->plan.queue->tx_depth
							   : 1;

		return seconds + burst / job->paced_per_s + job->size_bytes / SLOWEST_BYTES_PER_S;
	}
	return seconds +
	       messages * job->size_bytes / bytes_per_s_seen(&bench->crew, worker, started_ns);
}

static uint64_t note_progress(struct headway *progress, uint64_t count, uint64_t now_ns)
{
	if (count != progress->count)
		*progress = (struct headway){ count, now_ns };
	return now_ns - progress->since_ns;
}

/* A native peer watches its own requests, and says so if they stall. */
static bool watches_sending(const struct lane *lane)
{
	return !SAMPLE(lane->sent_all) && (!lane->endpoint->plan.workload->latency ||
					   lane->initiates || lane_has_stock_peer(lane));
}

static bool watches_receiving(const struct lane *lane, bool peer_sent_all)
{
	const struct endpoint_plan *plan = &lane->endpoint->plan;

	if (plan->workload->latency)
		return peer_sent_all;
	if (!lane_receives(lane))
		return false;
	if (lane->sender.queue_count && !SAMPLE(lane->sent_all) && lane->job.count != ENDLESS)
		return false;
	return lane_has_stock_peer(lane) || peer_sent_all ||
	       transport_is_lossy(plan->workload->transport);
}

/* With no control channel, a server waits for its first message as others wait for a client. */
static bool awaits_client(const struct bench *bench, const struct worker *worker)
{
	const struct config *config = &bench->config;
	bool heard = worker->sending.count || worker->receiving.count;

	if (!bench->alone || config_is_active(config) || config_has(config, "timeout"))
		return false;
	return !heard || config->control.connectionless;
}

struct stall deadlines_check(struct bench *bench, bool peer_sent_all, uint64_t started_ns,
			     uint64_t *next_ns)
{
	uint64_t timeout_ns = bench->config.control.timeout_ns, now_ns = monotonic_ns();

	*next_ns = MIN(*next_ns, now_ns + timeout_ns / LOOKS_PER_TIMEOUT);
	for (uint32_t i = 0; i < bench->crew.count; i++) {
		struct worker *worker = &bench->crew.workers[i];
		const struct lane *lane = &worker->lane;

		if (SAMPLE(worker->state) != WORKER_BUSY)
			continue;

		uint64_t sent = SAMPLE(lane->sender.meter.last.messages);
		uint64_t received = SAMPLE(lane->receiver.meter.last.messages);

		if (worker->plan.workload->latency)
			sent = received = sent + received + SAMPLE(lane->left_of_batch);

		uint64_t sending_ns = note_progress(&worker->sending, sent, now_ns);
		uint64_t receiving_ns = note_progress(&worker->receiving, received, now_ns);
		double allowed_s =
			seconds_from_ns(timeout_ns) + quiet_seconds(bench, worker, started_ns);

		if (awaits_client(bench, worker))
			continue;
		if (watches_sending(lane) && seconds_from_ns(sending_ns) > allowed_s)
			return (struct stall){ worker,
					       !workload_is_ping_pong(worker->plan.workload),
					       sending_ns, false };
		/* It takes a heartbeat to learn that the peer is only held up. */
		if (bench->peer.native && !peer_sent_all)
			allowed_s = fmax(allowed_s, seconds_from_ns(SHORTEST_SILENCE_NS));
		if (watches_receiving(lane, peer_sent_all) &&
		    seconds_from_ns(receiving_ns) > allowed_s)
			return (struct stall){ worker, false, receiving_ns, false };
	}
	return (struct stall){};
}

/* By how much the peer's timer may end before ours. */
static double early_end_ns(const struct bench *bench)
{
	const struct workload *workload = &bench->config.workload;

	if (!bench->alone)
		return (double)EARLY_END_NS;
	return (double)workload->margin_ns +
	       EARLY_END_SHARE * (double)(workload->duration_ns - workload->margin_ns);
}

/* How long a stopped meter has been still, if that is too long for a healthy run; or 0. */
static uint64_t silence_ns(const struct bench *bench, const struct worker *worker,
			   const struct meter *meter, const struct headway *headway)
{
	const struct endpoint_plan *plan = &worker->plan;
	double ticks_per_ns = worker->lane.job.ticks_per_ns;
	/* A stock sender with a rate limit sends its whole queue at once, and then pauses. */
	double burst = plan->workload->latency || bench->alone
			       ? 1
			       : (double)plan->queue->tx_depth * plan->connection_count;

	if (!meter->last.messages)
		return monotonic_ns() - headway->since_ns;

	double busy_ns = (double)(meter->last.ticks - meter->start_ticks) / ticks_per_ns;
	double still_ns = ((double)clock_ticks() - (double)meter->last.ticks) / ticks_per_ns;
	double usual_ns = burst * busy_ns / (double)meter->last.messages;

	return still_ns > early_end_ns(bench) + RATE_MARGIN * usual_ns ? (uint64_t)still_ns : 0;
}

struct stall deadlines_check_end(const struct bench *bench)
{
	const struct crew *crew = &bench->crew;

	if (crew->workload.test == TEST_RAW_FS_RATE)
		return (struct stall){};
	for (uint32_t i = 0; i < crew->measuring; i++) {
		const struct worker *worker = &crew->workers[i];
		const struct lane *lane = &worker->lane;
		bool streams = !worker->plan.workload->latency;
		uint64_t silent_ns;

		if (lane->sender.queue_count && !(streams && bench->alone) &&
		    (silent_ns = silence_ns(bench, worker, &lane->sender.meter, &worker->sending)))
			return (struct stall){ worker, streams, silent_ns, true };
		if (streams && lane_receives(lane) &&
		    (silent_ns =
			     silence_ns(bench, worker, &lane->receiver.meter, &worker->receiving)))
			return (struct stall){ worker, false, silent_ns, true };
	}
	return (struct stall){};
}
