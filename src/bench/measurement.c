/* This side's own account of a run, read from its lanes. */
#include "bench/figures.h"

#include "base/units.h"

#include <math.h>

static double seconds_between(uint64_t from_ticks, uint64_t to_ticks, double ticks_per_ns)
{
	return to_ticks > from_ticks
		       ? (double)(to_ticks - from_ticks) / ticks_per_ns / (double)NS_PER_S
		       : 0;
}

static struct rate rate_over(uint64_t messages, double seconds)
{
	return (struct rate){ .messages = messages,
			      .per_s = seconds > 0 ? (double)messages / seconds : 0 };
}

double rate_seconds(const struct rate *rate)
{
	return rate->per_s > 0 ? (double)rate->messages / rate->per_s : 0;
}

static double meter_seconds(const struct meter *meter, double ticks_per_ns)
{
	return seconds_between(meter->opened.ticks, meter->closed.ticks, ticks_per_ns);
}

struct rate meter_rate(const struct meter *meter, double ticks_per_ns)
{
	return rate_over(meter->closed.messages - meter->opened.messages,
			 meter_seconds(meter, ticks_per_ns));
}

struct rate queue_rate(const struct lane *lane, const struct send_queue *queue, double ticks_per_ns)
{
	const struct meter *meter = &lane->sender.meter;
	/* Where every QP sends as many, they differ in when they finish. */
	uint64_t end_ticks = lane->job.count == ENDLESS ? meter->closed.ticks : queue->last_ticks;

	return rate_over(queue->completed_at_close - queue->completed_at_open,
			 seconds_between(meter->opened.ticks, end_ticks, ticks_per_ns));
}

static void rate_add(struct rate *sum, struct rate part)
{
	sum->messages += part.messages;
	sum->per_s += part.per_s;
}

/*
 * Between the first arrival and the last lie all messages but one. The first is timed by when it
 * had not yet come, as a thread that looks late would find them all waiting.
 */
static struct rate counted_arrivals(const struct crew *crew, double ticks_per_ns)
{
	uint64_t from_ticks = UINT64_MAX, to_ticks = 0, messages = 0;

	for (uint32_t i = 0; i < crew->measuring; i++) {
		const struct receiver *receiver = &crew->workers[i].lane.receiver;

		if (!receiver->received)
			continue;
		from_ticks = MIN(from_ticks, receiver->empty_ticks);
		to_ticks = MAX(to_ticks, receiver->meter.last.ticks);
		messages += receiver->received;
	}

	struct rate rate = rate_over(messages - (messages > 1),
				     seconds_between(from_ticks, to_ticks, ticks_per_ns));

	rate.messages = messages;
	return rate;
}

static void measure_ports(const struct lane *lane, struct outcome *outcome)
{
	const struct endpoint *endpoint = lane->endpoint;
	double seconds = meter_seconds(&lane->sender.meter, outcome->ticks_per_ns);

	for (uint32_t i = 0; i < lane->sender.queue_count; i++) {
		const struct send_queue *queue = &lane->sender.queues[i];
		ptrdiff_t port = endpoint->connections[i].port - endpoint->plan.device->ports;

		rate_add(&outcome->ours.ports[port],
			 rate_over(queue->completed_at_close - queue->completed_at_open, seconds));
	}
}

/* Counted threads finish apart, and the sum of their rates was never carried at once. */
static void take_common_window(const struct crew *crew, struct outcome *outcome, double longest_s)
{
	struct measurement *ours = &outcome->ours;

	ours->sent = rate_over(ours->sent.messages, longest_s);
	for (size_t port = 0; port < ARRAY_LENGTH(ours->ports); port++)
		ours->ports[port] = rate_over(ours->ports[port].messages, longest_s);
	outcome->received = counted_arrivals(crew, outcome->ticks_per_ns);
}

static void measure_streams(const struct crew *crew, struct outcome *outcome)
{
	struct measurement *ours = &outcome->ours;
	uint64_t batches = 0, waited = 0;
	double longest_s = 0;

	for (uint32_t i = 0; i < crew->measuring; i++) {
		const struct lane *lane = &crew->workers[i].lane;
		struct track track = lane->sender.meter.track;

		rate_add(&outcome->received,
			 meter_rate(&lane->receiver.meter, outcome->ticks_per_ns));
		ours->total_received += lane->receiver.received;
		if (!lane->sender.queue_count)
			continue;
		rate_add(&ours->sent, meter_rate(&lane->sender.meter, outcome->ticks_per_ns));
		longest_s =
			fmax(longest_s, meter_seconds(&lane->sender.meter, outcome->ticks_per_ns));
		ours->total_sent += lane->sender.completed;
		batches += lane->sender.batches;
		waited += lane->sender.batches_waited_for;
		track_scale_to_ns(&track, outcome->ticks_per_ns);
		track_merge(&ours->track, &track);
		measure_ports(lane, outcome);
	}
	if (crew->workload.end == END_BY_COUNT)
		take_common_window(crew, outcome, longest_s);
	ours->sent.peak_per_s = fmax(ours->sent.per_s, track_peak_per_s(&ours->track));
	outcome->received.peak_per_s = outcome->received.per_s;
	ours->queue_full_share = batches ? (double)waited / (double)batches : 0;
}

struct distribution lane_distribution(const struct lane *lane, const struct histogram *histogram,
				      double ticks_per_ns)
{
	const struct workload *workload = lane->endpoint->plan.workload;
	bool halved = workload_is_ping_pong(workload) && workload->test != TEST_RAW_FS_RATE;

	return (struct distribution){
		.histogram = histogram,
		.ns_per_unit = (halved ? 0.5 : 1) / ticks_per_ns,
		.ticks_per_ns = ticks_per_ns,
	};
}

static void measure_latency(const struct lane *lane, struct outcome *outcome)
{
	struct distribution distribution =
		lane_distribution(lane, lane->latency.in_window, outcome->ticks_per_ns);
	struct measurement *ours = &outcome->ours;

	ours->latency = latency_summarise(&distribution);
	ours->sent = meter_rate(&lane->sender.meter, outcome->ticks_per_ns);
	ours->latency.exchanges_per_s = ours->sent.per_s;
	ours->lost_pings = lane->latency.lost_pings;
	ours->total_sent = lane->sender.completed + ours->lost_pings;
}

void measure_crew(const struct crew *crew, struct outcome *outcome)
{
	const struct lane *first = &crew->workers[0].lane;

	outcome->ticks_per_ns = clock_ticks_per_ns();
	if (!crew->workload.latency)
		measure_streams(crew, outcome);
	else if (lane_has_work(first))
		measure_latency(first, outcome);
}
