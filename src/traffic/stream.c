/* The loop of every bandwidth test: the sender, the receiver, or both. */
#include "traffic/lane.h"

#include "base/units.h"
#include "traffic/tracing.h"

/* A mailbox wakes no one, so a lane that waits for events looks at it this often. */
#define MAILBOX_PERIOD_NS (50 * NS_PER_US)
#define MAX_ARREARS_NS (100 * NS_PER_MS)

ALWAYS_INLINE int take_arrivals(struct lane *lane, int count, const enum variant variant)
{
	uint64_t now = clock_ticks();

	receiver_count(&lane->receiver, count, now);
	if (receiver_take(&lane->receiver, count))
		return -1;
	if (variant != VARIANT_PLAIN && lane->trace)
		lane_trace_receives(lane, count, now);
	return count;
}

ALWAYS_INLINE int receive(struct lane *lane, const enum variant variant)
{
	int count = completions_poll(&lane->receiver.completions);

	return count <= 0 ? count : take_arrivals(lane, count, variant);
}

static int exchange_credits(struct lane *lane)
{
	int checked = credits_exchange(&lane->credits, lane->sender.queues);

	if (checked > 0 && !lane->receiver.queues)
		receiver_count(&lane->receiver, checked, clock_ticks());
	return checked;
}

static int sleep_until_needed(struct lane *lane)
{
	const struct sender *sender = &lane->sender;
	uint64_t timeout_ns = lane->credits.kind ? MAILBOX_PERIOD_NS : NO_DEADLINE;
	uint64_t unreleased = sender->target - sender->posted - sender->budget;

	if (sender->pacer.ticks_per_message > 0 && sender->first_ready && unreleased) {
		uint64_t due = pacer_next_release(&sender->pacer, unreleased), now = clock_ticks();
		double wait_ns = due > now ? (double)(due - now) / lane->job.ticks_per_ns : 0;

		timeout_ns = MIN(timeout_ns, (uint64_t)wait_ns);
	}
	return completions_sleep(lane->endpoint, timeout_ns, &lane->fault);
}

/* Runs until the sender has met its target and `awaited` messages have come, or until stopped. */
ALWAYS_INLINE int flow(struct lane *lane, uint64_t awaited, bool timed, const bool receives,
		       const enum variant variant)
{
	struct sender *sender = &lane->sender;
	const bool general = variant == VARIANT_GENERAL;
	enum stop obeyed = STOP_NONE;
	bool sending = true;

	for (;;) {
		enum stop stop = SAMPLE(lane->stop);
		int sent = 0, received = 0, checked = 0;

		if (UNLIKELY(stop != obeyed)) {
			if (stop == STOP_ALL)
				return 0;
			sender_wind_down(sender);
			obeyed = stop;
		}
		if ((sending || general) &&
		    (sender_refill(sender, variant) || (sent = sender_reap(sender, variant)) < 0))
			return -1;
		if (receives && (received = receive(lane, variant)) < 0)
			return -1;
		if (general && lane->credits.kind && (checked = exchange_credits(lane)) < 0)
			return -1;
		if (UNLIKELY(sender->completed == sender->target) &&
		    (!general || credits_settled(&lane->credits, sender->queues))) {
			if (sending && timed)
				lane_finish_sending(lane);
			sending = false;
			if (lane->receiver.received >= awaited)
				return 0;
		}
		if (UNLIKELY(!(sent | received | checked)) && lane->endpoint->channel &&
		    sleep_until_needed(lane))
			return -1;
	}
}

/* Apart, so that nothing in them can change the code of the specialised loops. */
NEVER_INLINE int flow_general(struct lane *lane, uint64_t awaited, bool timed, bool receives)
{
	return flow(lane, awaited, timed, receives, VARIANT_GENERAL);
}

NEVER_INLINE int flow_traced(struct lane *lane, uint64_t awaited, bool timed, bool receives)
{
	return flow(lane, awaited, timed, receives, VARIANT_TRACED);
}

static int flow_specialised(struct lane *lane, uint64_t awaited, bool timed)
{
	bool receives = lane->receiver.queues != nullptr;

	if (lane->sender.poster.checker || lane->credits.kind || lane->job.paced_per_s > 0)
		return flow_general(lane, awaited, timed, receives);
	if (lane->trace)
		return flow_traced(lane, awaited, timed, receives);
	return receives ? flow(lane, awaited, timed, true, VARIANT_PLAIN)
			: flow(lane, awaited, timed, false, VARIANT_PLAIN);
}

static void start_pacing(struct sender *sender, const struct lane_job *job, uint64_t now)
{
	double ticks_per_s = job->ticks_per_ns * (double)NS_PER_S;

	sender->pacer = (struct pacer){ .burst = MAX(job->burst, 1) };
	if (!(job->paced_per_s > 0))
		return;
	sender->pacer.ticks_per_message = ticks_per_s / job->paced_per_s;
	sender->pacer.max_arrears = MAX_ARREARS_NS * job->ticks_per_ns;
	/* At a low rate, the moderation alone would leave completions too far apart to time. */
	sender->signals_bursts =
		sender->poster.moderation * sender->queue_count / job->paced_per_s > 1e-3;
	pacer_start(&sender->pacer, now);
}

static uint64_t messages_awaited(const struct lane *lane)
{
	if (!lane_receives(lane))
		return 0;
	/* The peer needs our notices until it says that it has sent all. */
	if (lane->job.count == ENDLESS || lane->credits.kind == CREDITS_FOR_WRITES)
		return ENDLESS;
	return lane->job.count * lane->endpoint->plan.target_count;
}

/* What reached the CQ before the stop counts as delivered, however late this thread ran. */
static int take_last_arrivals(struct lane *lane)
{
	uint64_t limit = lane->receiver.received +
			 (uint64_t)lane->receiver.receives_each * lane->endpoint->plan.target_count;
	int count = 1;

	while (count > 0 && lane->receiver.received < limit)
		count = receive(lane, VARIANT_GENERAL);
	return count < 0 ? -1 : 0;
}

/*
 * A stock sender's timer starts with its first message, however late that is, and with no control
 * channel nothing else says that it is there. Returns how many entries were polled, or -1.
 */
static int await_first_message(struct lane *lane)
{
	for (;;) {
		uint64_t now = clock_ticks();
		int count = completions_poll(&lane->receiver.completions);

		if (count || SAMPLE(lane->stop))
			return count;
		lane->receiver.empty_ticks = now;
		/* A counted run is timed from here, and a late wake-up would shorten it. */
		if (lane->endpoint->channel && lane->job.count == ENDLESS &&
		    completions_sleep(lane->endpoint, NO_DEADLINE, &lane->fault))
			return -1;
	}
}

int stream_run(struct lane *lane)
{
	const struct workload *workload = lane->endpoint->plan.workload;
	struct sender *sender = &lane->sender;

	credits_start(&lane->credits);
	sender->pacer.ticks_per_message = 0;
	if (workload->warm_up && !workload_is_two_sided(workload) && !workload->validate) {
		sender_load(sender, sender->depth);
		if (flow_specialised(lane, 0, false))
			return -1;
	}
	sender_load(sender, lane->job.count);

	int first = lane_has_stock_peer(lane) && lane->receiver.queues && !lane->initiates
			    ? await_first_message(lane)
			    : 0;

	start_pacing(sender, &lane->job, lane_start(lane));
	if (first < 0 || (first && take_arrivals(lane, first, VARIANT_GENERAL) < 0))
		return -1;
	if (lane->job.background) {
		if (sender_refill_general(sender))
			return -1;
		gate_arrive(lane->job.gate);
	}

	int result = flow_specialised(lane, messages_awaited(lane), true);

	if (!result && lane->receiver.queues && SAMPLE(lane->stop) == STOP_ALL)
		result = take_last_arrivals(lane);
	lane_finish_sending(lane);
	return result;
}
