/* The loop of every latency test: one request, then its answer. */
#include "traffic/exchange.h"
#include "traffic/tracing.h"

#define WARM_UP_EXCHANGES 8
#define LARGE_MESSAGE_BYTES MIB
#define LONGEST_BATCH 1024
#define LONGEST_BATCH_NS (100 * NS_PER_US)

static enum answer answer_for(const struct workload *workload)
{
	if (!workload_is_ping_pong(workload))
		return ANSWER_COMPLETION;
	return workload_is_two_sided(workload) ? ANSWER_RECEIVE : ANSWER_TAG;
}

ALWAYS_INLINE int post(struct exchange *exchange, const enum answer answer, const bool general)
{
	struct lane *lane = exchange->lane;
	struct poster *poster = &lane->sender.poster;
	const struct buffer *source = &exchange->connection->source;

	/* An answer bears its ping's number, which after a loss is not simply the next. */
	if (answer == ANSWER_TAG) {
		exchange->tag_sent = lane->initiates ? exchange->tag_sent + 1 : exchange->tag_seen;
		exchange->queue->sequence = exchange->tag_sent;
		if (!general || exchange->tag_out)
			*exchange->tag_out = exchange->tag_sent;
		else if (region_write(source->region, source->address + lane->job.size_bytes - 1,
				      &exchange->tag_sent, 1))
			return copy_failed(lane);
	}
	if (general && answer == ANSWER_RECEIVE && !lane->initiates)
		exchange->queue->sequence = lane->receiver.queues->sequence - 1;
	if (general)
		exchange->sent++;
	return poster->repeated_qp ? poster_repeat(poster)
				   : poster->post(poster, exchange->queue, 1);
}

/* Waits out the gap or the schedule, and returns when the next request counts as sent. */
static uint64_t pause_before_post(struct exchange *exchange)
{
	struct lane *lane = exchange->lane;
	bool timed = lane->latency.current;
	const struct workload *workload = lane->endpoint->plan.workload;
	bool scheduled = workload->schedule_per_s > 0 && lane->initiates && timed;
	uint64_t now = clock_ticks(), until = now;

	if (scheduled)
		until = pacer_take_time(&exchange->schedule);
	else if (lane_has_stock_peer(lane) || (lane->initiates && timed))
		until += ticks_from_ns(lane, workload->gap_ns);
	while (now < until && !SAMPLE(lane->stop))
		now = clock_ticks();
	return scheduled ? MIN(until, now) : now;
}

/* `begin` is 0 where no sample ends. */
ALWAYS_INLINE void trace_answer(struct lane *lane, enum answer answer, uint64_t begin, uint64_t now)
{
	struct trace_lane *trace = lane->trace;

	if (answer == ANSWER_RECEIVE)
		lane_trace_receives(lane, 1, now);
	if (answer == ANSWER_COMPLETION)
		trace_completed(trace, trace->sends, now, 1);
	else if (begin && lane->latency.current)
		trace_answered(trace, trace->sends, trace->sends->producer, now, begin);
}

ALWAYS_INLINE enum outcome await_answer(struct exchange *exchange, const enum answer answer,
					const enum variant variant, uint64_t *now)
{
	const bool general = variant == VARIANT_GENERAL;
	enum outcome outcome = answer == ANSWER_COMPLETION
				       ? await_completion(exchange->lane)
				       : await_message(exchange, answer, general);

	if (variant != VARIANT_UNTIMED)
		*now = clock_ticks();
	if (general && outcome == ARRIVED && exchange->lane->sender.poster.checker &&
	    exchange_check_answer(exchange, answer))
		return FAILED;
	return outcome;
}

/*
 * A sample runs from a post to the next message from the peer. Unless something pauses in between,
 * one clock reading ends a sample and begins the next, and is recorded while that is under way.
 */
ALWAYS_INLINE int exchange_messages(struct exchange *exchange, uint64_t count,
				    const enum answer answer, const enum variant variant)
{
	const bool general = variant == VARIANT_GENERAL;
	struct lane *lane = exchange->lane;
	const struct workload *workload = lane->endpoint->plan.workload;
	const bool initiates = answer == ANSWER_COMPLETION || lane->initiates;
	bool pauses =
		general && (workload->gap_ns || workload->schedule_per_s > 0 || workload->validate);
	/* No peer waits on a read, so unless its rate is reported, recording is left out of it. */
	const bool records_between = !general && variant != VARIANT_UNTIMED &&
				     answer == ANSWER_COMPLETION && lane->job.count != ENDLESS;
	struct trace_lane *trace = general || variant == VARIANT_TRACED ? lane->trace : nullptr;
	uint64_t begin = 0, now = variant == VARIANT_UNTIMED ? 0 : clock_ticks();
	enum outcome outcome = ARRIVED;

	while (count && !(initiates && SAMPLE(lane->stop))) {
		if (!initiates && (outcome = await_answer(exchange, answer, variant, &now)))
			break;
		if (trace && !initiates)
			trace_answer(lane, answer, pauses ? 0 : begin, now);
		if (pauses || records_between) {
			if (begin)
				lane_record(lane, begin, now);
			begin = 0;
			now = pauses ? pause_before_post(exchange) : clock_ticks();
		}
		if (post(exchange, answer, general))
			return -1;
		if (trace)
			trace_posted(trace, trace->sends, now, 1, 0, false);
		if (begin)
			lane_record(lane, begin, now);
		begin = now;
		if (answer != ANSWER_COMPLETION && (outcome = await_completion(lane)))
			break;
		if (trace && answer != ANSWER_COMPLETION)
			trace_completed(trace, trace->sends, clock_ticks(), 1);
		if (initiates && (outcome = await_answer(exchange, answer, variant, &now))) {
			if (trace && answer != ANSWER_COMPLETION)
				trace_unanswered(trace, trace->sends, trace->sends->producer, now,
						 begin);
			if (!general || outcome != LOST)
				break;
			lane->latency.lost_pings += lane->latency.current != nullptr;
			begin = 0;
			continue;
		}
		if (trace && initiates)
			trace_answer(lane, answer, begin, now);
		if (general)
			exchange->round_trip_ticks = now - begin;
		count--;
		if (variant == VARIANT_UNTIMED)
			PUBLISH(lane->left_of_batch, count);
	}
	if (initiates && begin && outcome == ARRIVED)
		lane_record(lane, begin, now);
	exchange->left = count;
	exchange->outcome = outcome;
	return outcome == FAILED ? -1 : 0;
}

ALWAYS_INLINE int exchange_for_answer(struct exchange *exchange, uint64_t count, enum answer answer,
				      const enum variant variant)
{
	if (answer == ANSWER_COMPLETION)
		return exchange_messages(exchange, count, ANSWER_COMPLETION, variant);
	if (answer == ANSWER_RECEIVE)
		return exchange_messages(exchange, count, ANSWER_RECEIVE, variant);
	return exchange_messages(exchange, count, ANSWER_TAG, variant);
}

/* Apart, so that nothing in them can change the code of the specialised loops. */
NEVER_INLINE int exchange_general(struct exchange *exchange, uint64_t count, enum answer answer)
{
	return exchange_messages(exchange, count, answer, VARIANT_GENERAL);
}

NEVER_INLINE int exchange_traced(struct exchange *exchange, uint64_t count, enum answer answer)
{
	return exchange_for_answer(exchange, count, answer, VARIANT_TRACED);
}

/* Reads the clock once for a batch, which is as long as leaves the window's edges sharp. */
NEVER_INLINE int exchange_in_batches(struct exchange *exchange, enum answer answer)
{
	struct lane *lane = exchange->lane;
	uint64_t longest_ticks = ticks_from_ns(lane, LONGEST_BATCH_NS);
	uint64_t batch = 1, begin = clock_ticks();

	do {
		if (exchange_for_answer(exchange, batch, answer, VARIANT_UNTIMED))
			return -1;

		uint64_t now = clock_ticks();

		/* A wait that was cut short is no part of any exchange, and no sign of life. */
		if (exchange->outcome == ARRIVED && exchange->left < batch)
			lane_record_batch(lane, begin, now, batch - exchange->left);
		batch = now - begin < longest_ticks ? MIN(2 * batch, LONGEST_BATCH) : 1;
		begin = now;
	} while (!exchange->left);
	return 0;
}

static int exchange_specialised(struct exchange *exchange, uint64_t count)
{
	const struct endpoint_plan *plan = &exchange->lane->endpoint->plan;
	const struct workload *workload = plan->workload;
	enum answer answer = answer_for(workload);

	if (workload->gap_ns || workload->schedule_per_s > 0 || workload->validate ||
	    plan->probes || (answer == ANSWER_TAG && !exchange->tag_in))
		return exchange_general(exchange, count, answer);
	if (exchange->lane->trace)
		return exchange_traced(exchange, count, answer);
	if (exchange->lane->job.mean_only && count == ENDLESS)
		return exchange_in_batches(exchange, answer);
	return exchange_for_answer(exchange, count, answer, VARIANT_PLAIN);
}

static int clear_tag(struct lane *lane, uint32_t size_bytes)
{
	const struct buffer *sink = &lane->endpoint->connections->sink;
	const uint8_t zero = 0;

	return region_write(sink->region, sink->address + size_bytes - 1, &zero, 1)
		       ? copy_failed(lane)
		       : 0;
}

int ping_pong_prepare(struct lane *lane, bool before_connecting)
{
	const struct workload *workload = lane->endpoint->plan.workload;

	lane->latency.current = nullptr;
	histogram_reset(lane->latency.in_window);
	histogram_reset(lane->latency.in_margins);
	lane->latency.sample_count = lane->latency.lost_pings = 0;
	if (answer_for(workload) != ANSWER_TAG)
		return 0;
	lane->checker.payload_bytes = lane->job.size_bytes - 1;
	/* Stock does not wait for us between sizes, so its first write may be here already. */
	for (uint32_t i = 0; before_connecting && i < workload->size_count; i++)
		if (clear_tag(lane, workload->sizes[i]))
			return -1;
	return before_connecting || lane_has_stock_peer(lane)
		       ? 0
		       : clear_tag(lane, lane->job.size_bytes);
}

static uint8_t *last_byte(const struct buffer *buffer, uint32_t size_bytes)
{
	return buffer->region && buffer->region->host ? buffer_bytes(buffer) + size_bytes - 1
						      : nullptr;
}

int ping_pong_run(struct lane *lane)
{
	const struct connection *connection = lane->endpoint->connections;
	const struct workload *workload = lane->endpoint->plan.workload;
	uint64_t untimed = lane->job.size_bytes > LARGE_MESSAGE_BYTES ? 2 : WARM_UP_EXCHANGES;
	uint64_t count = lane->job.count;
	struct exchange exchange = {
		.lane = lane,
		.queue = lane->sender.queues,
		.connection = connection,
		.tag_out = last_byte(&connection->source, lane->job.size_bytes),
		.tag_in = last_byte(&connection->sink, lane->job.size_bytes),
	};

	/* Stock knows no warm-up, and calibrates its clock during the first exchange. */
	if (lane_has_stock_peer(lane) && workload_is_ping_pong(workload)) {
		untimed = 1;
		count -= count != ENDLESS;
	}
	/* The other side alone knows how often it had to try. */
	if (lane->endpoint->plan.probes && !lane->initiates)
		count = ENDLESS;

	int result = exchange_specialised(&exchange, untimed);

	uint64_t start_ticks = lane_start(lane);

	if (workload->schedule_per_s > 0) {
		exchange.schedule.ticks_per_message =
			lane->job.ticks_per_ns * (double)NS_PER_S / workload->schedule_per_s;
		exchange.schedule.poisson = workload->poisson;
		pacer_start(&exchange.schedule, start_ticks);
	}
	if (!result && SAMPLE(lane->stop) < STOP_WAITING)
		result = exchange_specialised(&exchange, count);
	lane->sender.posted = lane->sender.completed = lane->sender.meter.last.messages;
	lane_finish_sending(lane);
	return result;
}
