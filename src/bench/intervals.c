#include "bench/intervals.h"

#include "base/allocate.h"
#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "bench/figures.h"
#include "options/table.h"

#include <math.h>
#include <stdlib.h>

enum {
	CHANGE,
	SEEN_IN_WINDOW,
	SEEN_IN_MARGINS,
	HISTOGRAMS
};

static bool peer_times_other_direction(const struct bench *bench)
{
	return bench->config.workload.bidirectional && !lane_receives(&bench->crew.workers[0].lane);
}

int intervals_open(struct intervals *intervals, const struct bench *bench, uint32_t size_bytes)
{
	*intervals = (struct intervals){ .size_bytes = size_bytes, .due_ns = NO_DEADLINE };
	if (lane_has_work(&bench->crew.workers[0].lane))
		intervals->period_ns = bench->config.output.interval_ns;
	if (intervals->period_ns && peer_times_other_direction(bench) && !bench->peer.native)
		log_warning(
			"stock perftest reports no periods, so these rows hold this side's direction only");
	if (!intervals->period_ns || !bench->config.workload.latency)
		return 0;
	intervals->histograms = allocate(HISTOGRAMS, sizeof(struct histogram), "histograms");
	return intervals->histograms ? 0 : -1;
}

void intervals_close(struct intervals *intervals)
{
	free(intervals->histograms);
	intervals->histograms = nullptr;
}

void intervals_start(struct intervals *intervals, uint64_t start_ns)
{
	if (!intervals->period_ns)
		return;
	intervals->start_ns = intervals->last_ns = start_ns;
	intervals->due_ns = start_ns + intervals->period_ns;
	intervals->last_cpu = cpu_times_now();
}

static void sample_latency(struct intervals *intervals, const struct lane *lane)
{
	struct histogram *histograms = intervals->histograms;
	struct interval *interval = &intervals->interval;

	histogram_reset(&histograms[CHANGE]);
	histogram_take_change(&histograms[CHANGE], &histograms[SEEN_IN_WINDOW],
			      lane->latency.in_window);
	histogram_take_change(&histograms[CHANGE], &histograms[SEEN_IN_MARGINS],
			      lane->latency.in_margins);
	interval->distribution = lane_distribution(lane, &histograms[CHANGE], clock_ticks_per_ns());
	interval->latency = latency_summarise(&interval->distribution);
	interval->latency.exchanges_per_s = interval->total.per_s;
}

/* The period ends now, or at `end_ns` unless that is 0. */
static int sample(struct intervals *intervals, struct bench *bench, uint64_t end_ns)
{
	const struct lane *lane = &bench->crew.workers[0].lane;
	struct totals totals = crew_totals(&bench->crew);
	uint64_t now_ns = end_ns ? end_ns : monotonic_ns();
	struct cpu_times cpu = cpu_times_now();
	struct period sent = { totals.sent - intervals->last.sent, now_ns - intervals->last_ns };
	double seconds = seconds_from_ns(sent.ns);
	uint64_t received = totals.received - intervals->last.received;

	intervals->interval = (struct interval){
		.size_bytes = intervals->size_bytes,
		.start_s = seconds_from_ns(intervals->last_ns - intervals->start_ns),
		.seconds = seconds,
		.total = { .messages = lane->sender.queue_count ? sent.messages : received,
			   .per_s = (double)(sent.messages + received) / seconds },
		.cpu = cpu_load_between(&intervals->last_cpu, &cpu),
	};
	if (intervals->histograms)
		sample_latency(intervals, lane);
	intervals->last = totals;
	intervals->last_cpu = cpu;
	intervals->last_ns = now_ns;
	intervals->held = true;
	/* After a late wake-up, the next period is not squeezed into what is left of it. */
	while (intervals->due_ns < now_ns + intervals->period_ns / 2)
		intervals->due_ns += intervals->period_ns;
	return peer_times_other_direction(bench) ? peer_tell_interval(&bench->peer, sent) : 0;
}

/* The peer's periods need not match ours: either side may wake late, or have another --interval. */
static double take_peers_per_s(struct intervals *intervals, const struct bench *bench,
			       const struct peer_news *news)
{
	const struct workload *workload = &bench->config.workload;
	bool finished = workload->end == END_BY_COUNT &&
			news->reported.messages >= workload->iterations * workload->qps;
	uint64_t messages = news->reported.messages - intervals->peers_used.messages;
	double seconds = seconds_from_ns(news->reported.ns - intervals->peers_used.ns);

	intervals->peers_used = news->reported;
	/* A counted peer may have finished within our period, or long before it. */
	if (seconds > 0)
		intervals->peers_per_s = (double)messages /
					 fmax(seconds, finished ? intervals->interval.seconds : 0);
	else if (finished)
		intervals->peers_per_s = 0;
	return intervals->peers_per_s;
}

static int give_up_on_peer(struct intervals *intervals, const struct bench *bench)
{
	static const char reason[] =
		"the peer reported no interval of its direction: give --interval to the client";

	intervals->due_ns = NO_DEADLINE;
	if (config_has(&bench->config, "limit-intervals"))
		return fail(STATUS_LIMIT, "--limit-intervals cannot be judged, as %s", reason);
	log_warning("%s", reason);
	return 0;
}

static int release(struct intervals *intervals, struct bench *bench, const struct peer_news *news)
{
	struct rate *total = &intervals->interval.total;

	if (!intervals->held)
		return 0;
	intervals->held = false;
	if (peer_times_other_direction(bench) && bench->peer.native) {
		/* A two-way row of one direction would be a wrong one. */
		if (!news->reported.ns)
			return news->sent_all ? give_up_on_peer(intervals, bench) : 0;
		total->per_s += take_peers_per_s(intervals, bench, news);
	}
	if (!bench->config.output.no_peak)
		total->peak_per_s = total->per_s;
	return report_interval(&bench->report, &intervals->interval);
}

/* When a past reading of clock_ticks() was taken, by monotonic_ns(). */
static uint64_t ns_at_ticks(uint64_t ticks)
{
	double ticks_per_ns = clock_ticks_per_ns();
	double ago_ns = ((double)clock_ticks() - (double)ticks) / ticks_per_ns;

	return monotonic_ns() - (uint64_t)fmax(ago_ns, 0);
}

/* When a counted run that has ended took its last message, if that was in this period; or 0. */
static uint64_t last_message_ns(const struct intervals *intervals, const struct crew *crew)
{
	uint64_t ticks = 0;

	if (crew->workload.end != END_BY_COUNT || crew_is_busy(crew))
		return 0;
	for (uint32_t i = 0; i < crew->measuring; i++) {
		const struct lane *lane = &crew->workers[i].lane;

		ticks = MAX(ticks,
			    MAX(lane->sender.meter.last.ticks, lane->receiver.meter.last.ticks));
	}

	uint64_t when_ns = ns_at_ticks(ticks);

	return when_ns > intervals->last_ns ? when_ns : 0;
}

/* Whether a run that is ending has a part left that no period has shown. */
static bool has_remainder(const struct intervals *intervals, const struct crew *crew)
{
	const struct workload *workload = &crew->workload;
	struct totals totals = crew_totals(crew);

	/* A sliver may hold no completion, and would read as a stall. */
	if (workload->end == END_BY_TIME)
		return intervals->last_ns + MIN(intervals->period_ns, workload->duration_ns) / 10 <
		       intervals->start_ns + workload->duration_ns;
	return workload->end == END_BY_COUNT &&
	       (totals.sent != intervals->last.sent || totals.received != intervals->last.received);
}

/* Whether its reports reach into the later half of our last period. */
static bool peer_has_caught_up(const struct intervals *intervals, const struct peer_news *news)
{
	const struct interval *last = &intervals->interval;

	return news->sent_all ||
	       seconds_from_ns(news->reported.ns) >= last->start_s + last->seconds / 2;
}

int intervals_attend(struct intervals *intervals, struct bench *bench, const struct peer_news *news,
		     bool ending)
{
	if (intervals->due_ns != NO_DEADLINE) {
		bool tail = ending && has_remainder(intervals, &bench->crew);

		if ((tail || monotonic_ns() >= intervals->due_ns) &&
		    (release(intervals, bench, news) ||
		     sample(intervals, bench, tail ? last_message_ns(intervals, &bench->crew) : 0)))
			return -1;
	}
	if (ending)
		intervals->due_ns = NO_DEADLINE;
	if (bench->peer.native && peer_times_other_direction(bench) &&
	    !peer_has_caught_up(intervals, news))
		return 0;
	return release(intervals, bench, news);
}
