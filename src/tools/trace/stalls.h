#pragma once

#include "trace/events.h"

/*
 * The slowest requests, and what went on meanwhile. Requests that waited together are one stall,
 * which the slowest of them stands for.
 */

#define STALL_MAX_EVENTS 6
#define STALLS_RECENT 4096

struct stall {
	struct trace_event request;
	bool other_qps; /* of the same thread waited too */
	/* Sums over its thread's samples that overlap it. */
	uint64_t sampled_ns, off_cpu_ns, involuntary;
	uint64_t sampled_until_ns;
	uint64_t event_count; /* of all that coincided, of which the first few are kept */
	struct trace_event events[STALL_MAX_EVENTS];
};

struct stalls {
	struct stall *worst; /* the longest first */
	uint32_t count, room;
	uint64_t recent_count;
	struct trace_event recent[STALLS_RECENT];
};

void stalls_take_request(struct stalls *stalls, const struct trace_event *request);

/* For an event that may explain a stall, past or yet to end. */
void stalls_take_context(struct stalls *stalls, const struct trace_event *event);

/* How many requests its QP had in flight as the stall ended. */
uint64_t stall_depth(const struct stall *stall);
