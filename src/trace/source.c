#include "trace/source.h"

#include "trace/packing.h"

#include <sys/param.h>

/* The rest of the ring is for what comes while the writer sleeps. */
#define HELD_SHARE 4

uint64_t drain_ns(const struct drain *drain, uint64_t ticks)
{
	int64_t since = (int64_t)(ticks - drain->origin_ticks);

	return since > 0 ? (uint64_t)(int64_t)((double)since * drain->ns_per_tick) : 0;
}

static uint64_t span_ns(const struct drain *drain, uint64_t ticks)
{
	return drain_ns(drain, drain->origin_ticks + ticks);
}

static void write_event(struct source *source, struct drain *drain, struct trace_event *event)
{
	uint64_t stopped_ticks = 0;
	bool follows = trace_unpack(event, &stopped_ticks);
	/* The scale improves from round to round, which must not turn time back. */
	uint64_t time_ns = MAX(drain_ns(drain, event->time), drain->horizon_ns);

	event->time = source->last_ns = MAX(time_ns, source->last_ns);
	event->thread = source->thread;
	if (trace_has_span(event->type))
		event->values[TRACE_SPAN] = span_ns(drain, event->values[TRACE_SPAN]);
	drain->latest_ns = MAX(drain->latest_ns, event->time);
	encoder_event(drain->encoder, event);
	if (follows && event->type == TRACE_POST)
		encoder_stop(drain->encoder);
	else if (follows)
		encoder_wake(drain->encoder, event, span_ns(drain, stopped_ticks));
}

/* Lets go of the held events before `end`. Routine ones are written only from `from_ticks` on. */
static void let_go(struct source *source, struct drain *drain, uint64_t end, uint64_t from_ticks)
{
	uint64_t position = source->ring.tail;
	struct trace_event event = {};

	while (position < end) {
		position = ring_peek(&source->ring, position, &event);
		if (event.time >= from_ticks || !trace_declarations[event.type].routine ||
		    (event.type == TRACE_SWITCHES &&
		     trace_start_of(&event) <= source->keep_until_ticks))
			write_event(source, drain, &event);
	}
	ring_release(&source->ring, position);
}

static uint64_t margin_before(const struct drain *drain, uint64_t ticks)
{
	return ticks - MIN(ticks, drain->margin_ticks);
}

/* For the event just seen, which lay at `position`. */
static void sift(struct source *source, struct drain *drain, const struct trace_event *event,
		 uint64_t position)
{
	bool none_held = position == source->ring.tail;

	if (trace_is_slower(event, drain->slow_ticks)) {
		let_go(source, drain, source->seen, margin_before(drain, trace_start_of(event)));
		source->keep_until_ticks = event->time + drain->margin_ticks;
	} else if (event->time <= source->keep_until_ticks) {
		let_go(source, drain, source->seen, 0);
	} else if (event->type == TRACE_RUN_END ||
		   (none_held && !trace_declarations[event->type].routine)) {
		let_go(source, drain, source->seen, UINT64_MAX);
	}
}

bool source_drain(struct source *source, struct drain *drain, uint64_t most)
{
	uint64_t head = ring_head(&source->ring);
	uint64_t most_held = (source->ring.mask + 1) / HELD_SHARE;
	struct trace_event event = {};

	for (; most && source->seen < head; most--) {
		uint64_t position = source->seen;

		source->seen = ring_peek(&source->ring, position, &event);
		source->last_ticks = event.time;
		if (drain->slow_ticks)
			sift(source, drain, &event, position);
		else
			write_event(source, drain, &event);
	}
	if (!drain->slow_ticks)
		ring_release(&source->ring, source->seen);
	else if (source->seen > most_held)
		let_go(source, drain, source->seen - most_held, UINT64_MAX);
	return source->seen < head;
}

uint64_t source_horizon(const struct source *source, bool running, uint64_t now_ticks)
{
	struct trace_event oldest;

	if (source->ring.tail == ring_head(&source->ring))
		return running ? source->last_ticks : now_ticks;
	ring_peek(&source->ring, source->ring.tail, &oldest);
	return oldest.time;
}

void source_finish(struct source *source, struct drain *drain)
{
	source_drain(source, drain, UINT64_MAX);
	let_go(source, drain, source->seen, margin_before(drain, source->last_ticks));

	struct trace_event loss = { .type = TRACE_LOST,
				    .time = source->last_ticks,
				    .values = { SAMPLE(source->ring.lost) } };

	if (loss.values[TRACE_LOST_COUNT])
		write_event(source, drain, &loss);
}
