#include "bench/watcher.h"

#include "base/failure.h"
#include "bench/deadlines.h"
#include "bench/diagnosis.h"
#include "bench/intervals.h"
#include "bench/start.h"
#include "bench/waiting.h"

#include <signal.h>

#define GLANCE_NS NS_PER_MS
#define THREAD_START_NS (20 * NS_PER_US)
/* Stock's ib_write_lat closes its socket while its last write may still be under way. */
#define CLOSE_GRACE_NS (500 * NS_PER_MS)

struct watch {
	struct bench *bench;
	struct outcome *outcome;
	struct peer_news news;
	struct intervals intervals;
	struct stall stall;
	uint64_t now_ns, wake_ns;
	uint64_t started_ns, stopped_ns, closed_ns;
	struct headway drain;
	enum stop stop;
	bool held; /* the lanes wait for the peer's */
	uint32_t held_ups_seen;
	bool interrupted, told_sent_all;
	bool abandoned; /* what is still in flight will not be waited for */
	enum meter_phase cpu_phase;
	struct cpu_times cpu_at_open;
};

static void wake_by(struct watch *watch, uint64_t when_ns)
{
	watch->wake_ns = MIN(watch->wake_ns, when_ns);
}

static void stop_lanes(struct watch *watch, enum stop stop)
{
	watch->stop = MAX(watch->stop, stop);
}

static const struct lane *first_lane(const struct watch *watch)
{
	return &watch->bench->crew.workers[0].lane;
}

/* Stock stops on its own timer, and leaves unanswered whatever needs it. */
static enum stop stop_for_time(const struct watch *watch)
{
	const struct workload *workload = &watch->bench->config.workload;
	bool needs_peer = workload_is_two_sided(workload) || workload_is_ping_pong(workload);

	return !watch->bench->peer.native && needs_peer ? STOP_ALL : STOP_SENDING;
}

static void follow_cpu(struct watch *watch, bool ended)
{
	const struct config *config = &watch->bench->config;
	bool timed = config->workload.end == END_BY_TIME;
	uint64_t margin_ns = timed ? config->workload.margin_ns : 0;
	uint64_t open_ns = timed ? watch->started_ns + margin_ns : 0;
	uint64_t close_ns =
		timed ? watch->started_ns + config->workload.duration_ns - margin_ns : NO_DEADLINE;

	if (!config->output.cpu_util && !output_wants_facts(&config->output))
		return;
	if (watch->cpu_phase == METER_BEFORE && watch->now_ns >= open_ns) {
		watch->cpu_at_open = cpu_times_now();
		watch->cpu_phase = METER_OPEN;
	}
	if (watch->cpu_phase == METER_OPEN && (ended || watch->now_ns >= close_ns)) {
		struct cpu_times now = cpu_times_now();

		watch->outcome->cpu = cpu_load_between(&watch->cpu_at_open, &now);
		watch->cpu_phase = METER_AFTER;
	}
	if (watch->cpu_phase != METER_AFTER)
		wake_by(watch, watch->cpu_phase == METER_OPEN ? close_ns : open_ns);
}

static int follow_start(struct watch *watch)
{
	if (!watch->held)
		return 0;
	watch->held = !crew_started_ns(&watch->bench->crew);
	if (!watch->held)
		return start_with_peer(watch->bench);
	wake_by(watch, watch->now_ns + THREAD_START_NS);
	return 0;
}

static void follow_clock(struct watch *watch)
{
	const struct workload *workload = &watch->bench->config.workload;

	if (watch->held)
		return;
	if (!watch->started_ns) {
		watch->started_ns = lane_has_work(first_lane(watch))
					    ? crew_started_ns(&watch->bench->crew)
					    : watch->now_ns;
		if (watch->started_ns)
			intervals_start(&watch->intervals, watch->started_ns);
	}
	if (!watch->started_ns) {
		/* A lane does not wake us as it starts, since that would show in its figures. */
		if (workload->end == END_BY_TIME || watch->intervals.period_ns)
			wake_by(watch, watch->now_ns + GLANCE_NS);
		return;
	}
	follow_cpu(watch, false);
	if (workload->end != END_BY_TIME || watch->stop)
		return;
	if (watch->now_ns >= watch->started_ns + workload->duration_ns)
		stop_lanes(watch, stop_for_time(watch));
	else
		wake_by(watch, watch->started_ns + workload->duration_ns);
}

static bool is_done_sending(const struct watch *watch)
{
	return watch->abandoned || crew_has_sent_all(&watch->bench->crew);
}

/*
 * Large messages may be in flight for many seconds after the time is up. Once every lane's window
 * has closed, they matter only to a further run, or to a count of what arrived.
 */
static void follow_leftovers(struct watch *watch)
{
	const struct workload *workload = &watch->bench->config.workload;
	struct crew *crew = &watch->bench->crew;

	if (watch->stop != STOP_SENDING || watch->abandoned || workload->end == END_BY_COUNT ||
	    !watch->outcome->last || workload->latency || workload->validate ||
	    workload_counts_loss(workload) || crew_has_sent_all(crew))
		return;
	if (!watch->stopped_ns) {
		watch->stopped_ns = watch->now_ns;
		crew_mark_sending(crew);
	}
	watch->abandoned =
		watch->now_ns - watch->stopped_ns >= DRAIN_NS && crew_has_passed_marks(crew);
	if (watch->abandoned && !lane_receives(first_lane(watch)))
		stop_lanes(watch, STOP_ALL);
	wake_by(watch, watch->now_ns + DRAIN_NS / 10);
}

static int follow_senders(struct watch *watch)
{
	struct crew *crew = &watch->bench->crew;
	bool drives = crew->workload.bidirectional || first_lane(watch)->initiates;

	if (!drives || !is_done_sending(watch))
		return 0;
	for (uint32_t i = crew->measuring; i < crew->count; i++) {
		worker_stop(&crew->workers[i], STOP_SENDING);
		wake_by(watch, watch->now_ns + GLANCE_NS);
	}
	/* With no lane still receiving, the end of the run says as much. */
	if (watch->told_sent_all || !crew->workload.bidirectional ||
	    !lane_receives(first_lane(watch)) || crew_failed_worker(crew))
		return 0;
	watch->told_sent_all = true;
	return peer_tell_sent_all(&watch->bench->peer, crew_totals(crew).sent);
}

/* Once the peer has sent all, waits for the last of it: briefly where some may be lost. */
static void follow_receivers(struct watch *watch)
{
	const struct bench *bench = watch->bench;
	const struct workload *workload = &bench->config.workload;
	uint64_t received = crew_totals(&bench->crew).received;
	uint64_t expected =
		bench->peer.native ? watch->news.total_sent : workload->iterations * workload->qps;

	if (!is_done_sending(watch) || watch->stop == STOP_ALL)
		return;
	if (!watch->drain.since_ns || received != watch->drain.count)
		watch->drain = (struct headway){ received, watch->now_ns };
	if (received >= expected ||
	    ((transport_is_lossy(workload->transport) || !bench->peer.native) &&
	     watch->now_ns - watch->drain.since_ns >= DRAIN_NS))
		stop_lanes(watch, STOP_ALL);
	wake_by(watch, watch->now_ns + GLANCE_NS);
}

static int follow_peer(struct watch *watch)
{
	const struct bench *bench = watch->bench;
	const struct lane *lane = first_lane(watch);
	const struct workload *workload = &bench->config.workload;

	if (watch->news.stop)
		stop_lanes(watch, STOP_SENDING);
	if (watch->news.closed) {
		if (!watch->closed_ns)
			watch->closed_ns = watch->now_ns;
		if (watch->now_ns - watch->closed_ns >= CLOSE_GRACE_NS)
			return peer_fail_as_lost(&bench->peer);
		wake_by(watch, watch->closed_ns + CLOSE_GRACE_NS);
	}
	if (!watch->news.sent_all)
		return 0;
	if (!bench->peer.native && workload->end != END_BY_COUNT) {
		if (stop_for_time(watch) == STOP_ALL)
			stop_lanes(watch, STOP_ALL);
	} else if (workload->latency) {
		if (bench->peer.native && !lane->initiates &&
		    (workload->end != END_BY_COUNT || lane->endpoint->plan.probes))
			stop_lanes(watch, STOP_WAITING);
	} else if (lane_receives(lane)) {
		follow_receivers(watch);
	}
	return 0;
}

static void show_progress(struct watch *watch)
{
	struct bench *bench = watch->bench;
	const struct workload *workload = &bench->config.workload;
	struct totals totals = crew_totals(&bench->crew);
	double messages = (double)MAX(totals.sent, totals.received), share = -1;

	if (!watch->started_ns || watch->now_ns <= watch->started_ns ||
	    !lane_has_work(first_lane(watch)))
		return;

	double seconds = seconds_from_ns(watch->now_ns - watch->started_ns);

	if (workload->end == END_BY_TIME)
		share = seconds / seconds_from_ns(workload->duration_ns);
	else if (workload->end == END_BY_COUNT)
		share = messages / (double)workload->iterations / workload->qps;
	if (share >= 0)
		share = (watch->outcome->index + MIN(share, 1)) /
			(workload->size_count * workload->repeats);
	report_progress(&bench->report, watch->outcome->size_bytes, share, messages / seconds);
}

static bool is_over(const struct watch *watch)
{
	const struct crew *crew = &watch->bench->crew;

	if (lane_has_work(first_lane(watch)))
		return !crew_is_busy(crew) || crew_failed_worker(crew);
	/* A passive side only waits for a stock peer's next step, unless its user may end that. */
	return watch->news.sent_all || watch->stop == STOP_ALL ||
	       (!watch->bench->peer.native && crew->workload.end != END_NEVER);
}

/* The first Ctrl-C is how an endless run is meant to end. */
static int take_signal(struct watch *watch, int signal_number)
{
	struct bench *bench = watch->bench;

	if (signal_number != SIGINT || bench->config.workload.end != END_NEVER ||
	    watch->interrupted)
		return fail_by_signal(signal_number);
	watch->interrupted = true;
	watch->outcome->peer_goes_on = !bench->peer.native && !config_is_active(&bench->config);
	stop_lanes(watch, bench->peer.native ? STOP_SENDING : STOP_ALL);
	return peer_tell_stop(&bench->peer);
}

/* A wait for stragglers is no period of the run. */
static bool is_ending(const struct watch *watch)
{
	return watch->stop || watch->news.closed ||
	       (watch->news.sent_all && crew_has_sent_all(&watch->bench->crew));
}

static int attend(struct watch *watch)
{
	struct bench *bench = watch->bench;

	watch->now_ns = monotonic_ns();
	watch->wake_ns = watch_next_heartbeat_ns(bench);
	if (peer_attend(&bench->peer, &watch->news) || follow_start(watch))
		return -1;
	follow_clock(watch);
	follow_leftovers(watch);
	if (follow_senders(watch) || follow_peer(watch) ||
	    tracing_attend(&bench->tracing, watch->now_ns, &watch->wake_ns))
		return -1;
	for (uint32_t i = 0; watch->stop && i < bench->crew.measuring; i++)
		worker_stop(&bench->crew.workers[i], watch->stop);
	if (watch->stop && bench->config.queue.events)
		wake_by(watch, watch->now_ns + GLANCE_NS);
	if (intervals_attend(&watch->intervals, bench, &watch->news, is_ending(watch)))
		return -1;
	wake_by(watch, watch->intervals.due_ns);
	show_progress(watch);
	/* If output held us up, the news is stale, and a lane may only have been waiting for us. */
	deadlines_forgive(&bench->crew, monotonic_ns() - watch->now_ns);
	/* A peer that its output holds up cannot say that it has sent all. */
	if (watch->news.held_ups != watch->held_ups_seen)
		deadlines_start(&bench->crew, monotonic_ns());
	watch->held_ups_seen = watch->news.held_ups;
	watch->stall =
		deadlines_check(bench, watch->news.sent_all, watch->started_ns, &watch->wake_ns);
	return watch->stall.worker ? -1 : 0;
}

static int watch_until_over(struct watch *watch)
{
	while (!is_over(watch)) {
		if (attend(watch))
			return -1;
		if (is_over(watch))
			break;

		int result = watch_sleep(watch->bench, watch->wake_ns);

		if (result < 0 || (result && take_signal(watch, result)))
			return -1;
	}
	return 0;
}

/* Our last period's row needs the peer's, which may end later. */
static int finish_intervals(struct watch *watch)
{
	struct bench *bench = watch->bench;

	while (!intervals_attend(&watch->intervals, bench, &watch->news, true)) {
		if (!watch->intervals.held)
			return 0;

		int result = watch_sleep(bench, watch_next_heartbeat_ns(bench));

		if (result < 0 || (result && take_signal(watch, result)) ||
		    peer_attend(&bench->peer, &watch->news))
			break;
	}
	return -1;
}

static bool was_cut_short(const struct watch *watch)
{
	return watch->bench->config.workload.end == END_BY_TIME && stop_for_time(watch) == STOP_ALL;
}

int watch_traffic(struct bench *bench, struct outcome *outcome)
{
	struct watch watch = { .bench = bench, .outcome = outcome, .held = start_is_held(bench) };
	struct crew *crew = &bench->crew;
	int result = intervals_open(&watch.intervals, bench, outcome->size_bytes);

	deadlines_start(crew, monotonic_ns());
	if (crew->workload.end != END_BY_TIME)
		follow_cpu(&watch, false);
	if (!result)
		result = start_lanes(bench) || watch_until_over(&watch);
	crew_join(crew);
	follow_cpu(&watch, true);
	outcome->peer_sent_all = watch.news.sent_all || !result;
	if (!result && !crew_failed_worker(crew) && was_cut_short(&watch))
		watch.stall = deadlines_check_end(bench);
	if (watch.stall.worker)
		result = diagnose_stall(bench, &watch.stall);
	else if (!result && crew_failed_worker(crew))
		result = diagnose_fault(bench, crew_failed_worker(crew), STATUS_TRAFFIC);
	else if (!result)
		result = finish_intervals(&watch);
	intervals_close(&watch.intervals);
	return result ? -1 : 0;
}
