#include "tools/trace/stalls.h"

#include "base/units.h"

#include <string.h>
#include <sys/param.h>

/* An asynchronous event is timed when it is read, which may be after what it caused. */
#define NEAR_NS NS_PER_MS

static uint64_t length_of(const struct trace_event *request)
{
	return request->values[TRACE_SPAN];
}

static uint64_t overlap_ns(const struct trace_event *one, const struct trace_event *other)
{
	uint64_t start = MAX(trace_start_of(one), trace_start_of(other));
	uint64_t end = MIN(one->time, other->time);

	return end > start ? end - start : 0;
}

/* In a full queue each request overlaps the last a little, so the shorter must lie mostly within.
 */
static bool waited_together(const struct trace_event *one, const struct trace_event *other)
{
	uint64_t shorter = MIN(length_of(one), length_of(other));
	uint64_t longer = MAX(length_of(one), length_of(other));

	return one->thread == other->thread &&
	       overlap_ns(one, other) > (one->qp == other->qp ? shorter : longer) / 2;
}

static void add_context(struct stall *stall, const struct trace_event *event)
{
	const struct trace_event *request = &stall->request;

	if (event->type == TRACE_SWITCHES) {
		if (event->thread != request->thread || !overlap_ns(request, event))
			return;
		stall->sampled_ns += event->values[TRACE_SPAN];
		stall->sampled_until_ns = event->time;
		stall->off_cpu_ns += event->values[TRACE_SWITCHES_OFF_CPU];
		stall->involuntary += event->values[TRACE_SWITCHES_INVOLUNTARY];
		return;
	}
	if (event->time < trace_start_of(request) ||
	    trace_start_of(event) > request->time + NEAR_NS)
		return;
	if (stall->event_count < STALL_MAX_EVENTS)
		stall->events[stall->event_count] = *event;
	stall->event_count++;
}

static void add_recent_context(const struct stalls *stalls, struct stall *stall)
{
	uint64_t oldest = stalls->recent_count - MIN(stalls->recent_count, STALLS_RECENT);
	uint64_t start_ns = trace_start_of(&stall->request), at = stalls->recent_count;

	while (at > oldest && stalls->recent[(at - 1) % STALLS_RECENT].time >= start_ns)
		at--;
	for (; at < stalls->recent_count; at++)
		add_context(stall, &stalls->recent[at % STALLS_RECENT]);
}

/* False if a slower request stands for this one. Otherwise removes those that it stands for. */
static bool displace(struct stalls *stalls, const struct trace_event *request, bool *other_qps)
{
	for (uint32_t i = 0; i < stalls->count;) {
		struct stall *stall = &stalls->worst[i];

		if (!waited_together(&stall->request, request)) {
			i++;
			continue;
		}
		stall->other_qps |= stall->request.qp != request->qp;
		if (length_of(&stall->request) >= length_of(request))
			return false;
		*other_qps |= stall->other_qps;
		memmove(stall, stall + 1, (--stalls->count - i) * sizeof(*stall));
	}
	return true;
}

void stalls_take_request(struct stalls *stalls, const struct trace_event *request)
{
	bool other_qps = false;

	/* One that is not half as long as the least of them changes nothing. */
	if (stalls->count == stalls->room &&
	    length_of(request) <= length_of(&stalls->worst[stalls->count - 1].request) / 2)
		return;
	if (!displace(stalls, request, &other_qps))
		return;

	uint32_t at = stalls->count;

	while (at && length_of(&stalls->worst[at - 1].request) < length_of(request))
		at--;
	if (at == stalls->room)
		return;
	stalls->count = MIN(stalls->count + 1, stalls->room);

	struct stall *stall = &stalls->worst[at];

	memmove(stall + 1, stall, (stalls->count - 1 - at) * sizeof(*stall));
	*stall = (struct stall){ .request = *request, .other_qps = other_qps };
	add_recent_context(stalls, stall);
}

void stalls_take_context(struct stalls *stalls, const struct trace_event *event)
{
	stalls->recent[stalls->recent_count++ % STALLS_RECENT] = *event;
	for (uint32_t i = 0; i < stalls->count; i++)
		add_context(&stalls->worst[i], event);
}

uint64_t stall_depth(const struct stall *stall)
{
	const uint64_t *values = stall->request.values;

	if (stall->request.type == TRACE_ANSWER)
		return 1;
	return values[TRACE_SPAN_PRODUCER] - (stall->request.sequence - 1);
}
