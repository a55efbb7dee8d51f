/* The loop of every latency test: one request, then its answer. */
#include "traffic/lane.h"

#include "base/units.h"
#include "traffic/tracing.h"

#define WARM_UP_EXCHANGES 8
#define LARGE_MESSAGE_BYTES MIB
#define FIRST_PATIENCE_NS NS_PER_MS
#define MAX_PATIENCE_NS (100 * NS_PER_MS)
#define PLACEMENT_GRACE_NS NS_PER_MS

enum answer {
	ANSWER_COMPLETION, /* of a read or an atomic */
	ANSWER_RECEIVE,
	ANSWER_TAG, /* a new value in the last byte of a write */
};

enum outcome {
	FAILED = -1,
	ARRIVED,
	STOPPED,
	LOST,
	PENDING
};

struct exchange {
	struct lane *lane;
	struct send_queue *queue;
	const struct connection *connection;
	uint8_t *tag_out; /* NULL, as is the next, where the CPU must not touch the buffer */
	const uint8_t *tag_in;
	uint8_t tag_sent, tag_seen;
	uint32_t probes_before_ping;
	uint64_t round_trip_ticks;
	uint64_t sent; /* kept only with validation */

	struct pacer schedule;
};

static enum answer answer_for(const struct workload *workload)
{
	if (!workload_is_ping_pong(workload))
		return ANSWER_COMPLETION;
	return workload_is_two_sided(workload) ? ANSWER_RECEIVE : ANSWER_TAG;
}

static uint64_t ticks_from_ns(const struct lane *lane, uint64_t ns)
{
	return (uint64_t)((double)ns * lane->job.ticks_per_ns);
}

static int copy_failed(struct lane *lane)
{
	return fault_set(&lane->fault, (struct fault){ .kind = FAULT_RECORDED });
}

ALWAYS_INLINE enum outcome await_completion(struct lane *lane)
{
	struct completions *completions = &lane->sender.completions;
	int count;

	while (!(count = completions_poll(completions))) {
		if (SAMPLE(lane->stop) == STOP_ALL)
			return STOPPED;
		if (lane->endpoint->channel &&
		    completions_sleep(lane->endpoint, NO_DEADLINE, &lane->fault))
			return FAILED;
	}
	if (UNLIKELY(count < 0))
		return FAILED;
	if (UNLIKELY(completions->entries->status))
		return fault_in_completion(&lane->fault, FAULT_SEND, completions->entries);
	return ARRIVED;
}

/*
 * On a lossy transport, a late answer must not pass for the next one's. So an overdue ping is not
 * sent again, but followed by a probe, an empty send that the peer echoes. Messages keep their
 * order: an echo without the answer proves the loss, and an answer before it is a true sample.
 */

static enum outcome send_probe(struct lane *lane, uint32_t number)
{
	struct request request = { .immediate = number };

	if (poster_post_control(&lane->sender.poster, request_id(0, CONTROL_REQUEST),
				IBV_WR_SEND_WITH_IMM, &request, NULL))
		return FAILED;

	enum outcome outcome = await_completion(lane);

	return outcome == ARRIVED ? PENDING : outcome;
}

static bool is_probe(const struct lane *lane, const struct ibv_wc *entry)
{
	return lane->endpoint->plan.probes && !entry->status && entry->opcode == IBV_WC_RECV &&
	       entry->byte_len == lane->layout->header_bytes;
}

static enum outcome take_probe(struct exchange *exchange, const struct ibv_wc *entry)
{
	struct lane *lane = exchange->lane;
	uint32_t number = entry->imm_data;

	if (receiver_repost(&lane->receiver, entry->wr_id, 1))
		return FAILED;
	if (!lane->initiates)
		return send_probe(lane, number);
	return (int32_t)(number - exchange->probes_before_ping) > 0 ? LOST : PENDING;
}

ALWAYS_INLINE enum outcome look_at_tag(struct exchange *exchange, const bool general)
{
	const struct buffer *sink = &exchange->connection->sink;
	uint8_t tag;

	if (!general || exchange->tag_in)
		tag = __atomic_load_n(exchange->tag_in, __ATOMIC_ACQUIRE);
	else if (region_read(sink->region, sink->address + exchange->lane->job.size_bytes - 1, &tag,
			     1))
		return copy_failed(exchange->lane);
	if (tag == exchange->tag_seen)
		return PENDING;
	exchange->tag_seen = tag;
	return ARRIVED;
}

ALWAYS_INLINE enum outcome look_for_message(struct exchange *exchange, const enum answer answer,
					    const bool general)
{
	struct lane *lane = exchange->lane;
	struct receiver *receiver = &lane->receiver;
	const struct ibv_wc *entry = receiver->completions.entries;
	int count = 0;

	if (answer == ANSWER_RECEIVE || (general && lane->endpoint->plan.probes))
		count = completions_poll(&receiver->completions);
	if (count < 0)
		return FAILED;
	if (answer == ANSWER_TAG) {
		/* After the poll, so that a write is seen before the probe that followed it. */
		enum outcome outcome = look_at_tag(exchange, general);

		if (!general || !count || outcome == FAILED)
			return outcome;
		if (outcome == ARRIVED && !entry->status)
			return receiver_repost(receiver, entry->wr_id, 1) ? FAILED : ARRIVED;
	}
	if (!count)
		return PENDING;
	if (general && is_probe(lane, entry))
		return take_probe(exchange, entry);
	if (receiver_inspect(receiver, entry) ||
	    (general && receiver->checker && receiver_check(receiver, 0, entry)) ||
	    receiver_repost(receiver, entry->wr_id, 1))
		return FAILED;
	return ARRIVED;
}

ALWAYS_INLINE enum outcome await_message(struct exchange *exchange, const enum answer answer,
					 const bool general)
{
	struct lane *lane = exchange->lane;
	bool probes = general && lane->endpoint->plan.probes && lane->initiates;
	uint64_t patience = 0, overdue_ticks = 0;
	enum outcome outcome;

	if (probes) {
		patience = ticks_from_ns(lane, FIRST_PATIENCE_NS) + 2 * exchange->round_trip_ticks;
		overdue_ticks = clock_ticks() + patience;
		exchange->probes_before_ping = lane->probes_sent;
	}
	while ((outcome = look_for_message(exchange, answer, general)) == PENDING) {
		if (SAMPLE(lane->stop) >= STOP_WAITING)
			return STOPPED;
		if (probes && clock_ticks() > overdue_ticks) {
			outcome = send_probe(lane, ++lane->probes_sent);
			if (outcome != PENDING)
				break;
			patience = MIN(2 * patience, ticks_from_ns(lane, MAX_PATIENCE_NS));
			overdue_ticks = clock_ticks() + patience;
		} else if (answer == ANSWER_RECEIVE && lane->endpoint->channel &&
			   completions_sleep(lane->endpoint,
					     probes ? FIRST_PATIENCE_NS : NO_DEADLINE,
					     &lane->fault)) {
			return FAILED;
		}
	}
	return outcome;
}

static int check_tagged_write(struct exchange *exchange)
{
	struct lane *lane = exchange->lane;
	uint8_t due = (uint8_t)(exchange->tag_sent + !lane->initiates);
	uint64_t give_up_ticks = clock_ticks() + ticks_from_ns(lane, PLACEMENT_GRACE_NS);
	int result;

	if (exchange->tag_seen != due && (lane->initiates || !lane->endpoint->plan.probes))
		result = fault_set(&lane->fault, (struct fault){ .kind = FAULT_BYTE,
								 .offset = lane->job.size_bytes - 1,
								 .expected = due,
								 .found = exchange->tag_seen });
	else
		/* Not every device places a message's bytes in order. */
		while ((result = checker_written(&lane->checker, 0, exchange->tag_seen, false)) &&
		       lane->fault.kind == FAULT_BYTE && clock_ticks() < give_up_ticks)
			lane->fault.kind = FAULT_NONE;
	lane->fault.message = exchange->sent - lane->initiates;
	return result;
}

static int check_answer(struct exchange *exchange, enum answer answer)
{
	if (answer == ANSWER_TAG)
		return check_tagged_write(exchange);
	if (answer == ANSWER_COMPLETION)
		return checker_returned(&exchange->lane->checker, 0, exchange->queue->sequence - 1);
	return 0;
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
	return poster->post(poster, exchange->queue, 1);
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
	else if (lane->stock_peer || (lane->initiates && timed))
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
					const bool general, uint64_t *now)
{
	enum outcome outcome = answer == ANSWER_COMPLETION
				       ? await_completion(exchange->lane)
				       : await_message(exchange, answer, general);

	*now = clock_ticks();
	if (general && outcome == ARRIVED && exchange->lane->sender.poster.checker &&
	    check_answer(exchange, answer))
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
	const bool records_between =
		!general && answer == ANSWER_COMPLETION && lane->job.count != ENDLESS;
	struct trace_lane *trace = variant == VARIANT_PLAIN ? NULL : lane->trace;
	uint64_t begin = 0, now = clock_ticks();
	enum outcome outcome = ARRIVED;

	while (count && !(initiates && SAMPLE(lane->stop))) {
		if (!initiates && (outcome = await_answer(exchange, answer, general, &now)))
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
		if (initiates && (outcome = await_answer(exchange, answer, general, &now))) {
			if (!general || outcome != LOST)
				break;
			lane->latency.lost_pings += lane->latency.current != NULL;
			begin = 0;
			continue;
		}
		if (trace && initiates)
			trace_answer(lane, answer, begin, now);
		if (general)
			exchange->round_trip_ticks = now - begin;
		count--;
	}
	if (initiates && begin && outcome == ARRIVED)
		lane_record(lane, begin, now);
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

	lane->latency.current = NULL;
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
	return before_connecting || lane->stock_peer ? 0 : clear_tag(lane, lane->job.size_bytes);
}

static uint8_t *last_byte(const struct buffer *buffer, uint32_t size_bytes)
{
	return buffer->region && buffer->region->host ? buffer_bytes(buffer) + size_bytes - 1
						      : NULL;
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
	if (lane->stock_peer && workload_is_ping_pong(workload)) {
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
