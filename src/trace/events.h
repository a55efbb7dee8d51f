#pragma once

#include <stdint.h>

/* What a trace can hold. The numbers are the file's: add at the end of a list, and reuse none. */

enum trace_type {
	TRACE_POST,
	TRACE_COMPLETE,
	TRACE_STOP,
	TRACE_WAKE,
	TRACE_RECEIVE_POST,
	TRACE_RECEIVE,
	TRACE_ANSWER,
	TRACE_UNFINISHED,
	TRACE_SWITCHES,
	TRACE_COUNTER,
	TRACE_ALLOCATE,
	TRACE_RELEASE,
	TRACE_QP_STATE,
	TRACE_ASYNC,
	TRACE_LOST,
	TRACE_RUN_BEGIN,
	TRACE_RUN_END,
	TRACE_SIGNAL,
	TRACE_TYPES
};

enum trace_resource {
	TRACE_DEVICE,
	TRACE_PD,
	TRACE_THREAD_DOMAIN,
	TRACE_XRC_DOMAIN,
	TRACE_CHANNEL,
	TRACE_CQ,
	TRACE_SRQ,
	TRACE_QP,
	TRACE_AH,
	TRACE_MR,
	TRACE_DEVICE_MEMORY,
	TRACE_FLOW,
	TRACE_RESOURCES
};

/* Keys in the header that a reader looks for. */
#define FACT_START "clock.start_unix_ns"
#define FACT_SLOW "slow_ns"
#define FACT_COUNTER "counter."
#define FACT_TEST "test"
#define FACT_LOCAL "local"
#define FACT_REMOTE "remote"

#define TRACE_MAX_VALUES 5
#define TRACE_MAX_COUNTERS 256
#define TRACE_NAME_BYTES 64
/* Thread 0 stands for all that is not traffic. */
#define TRACE_MAX_THREADS 2048

struct trace_event {
	uint64_t time;	   /* ticks in a ring; in a file, ns since the trace began */
	uint64_t sequence; /* on a queue, the number of the first request concerned, from 1 */
	uint32_t qp;	   /* its QPN, or 0 */
	uint16_t type, thread;
	uint64_t values[TRACE_MAX_VALUES];
};

/* Places in `values`, for those who want a field by its meaning. */
enum {
	TRACE_SPAN = 0,
	TRACE_SPAN_PRODUCER = 2, /* complete, unfinished */
	TRACE_SPAN_CONSUMER,
	TRACE_POST_PRODUCER = 1,
	TRACE_POST_CONSUMER,
	TRACE_SWITCHES_INVOLUNTARY = 1,
	TRACE_SWITCHES_OFF_CPU = 3,
	TRACE_RESOURCE_KIND = 0,
	TRACE_RESOURCE_ID,
	TRACE_LOST_COUNT = 0,
};

enum trace_field_kind {
	FIELD_NUMBER,
	FIELD_SPAN, /* how long before the event it began, in the unit of `time`; always first */
	FIELD_NS,
	FIELD_ADDRESS,
	FIELD_RESOURCE,
	FIELD_QP_STATE,
	FIELD_ASYNC_EVENT,
	FIELD_COUNTER, /* the N of a fact "counter.N" */
};

struct trace_declaration {
	const char *name;
	bool routine; /* comes all the time, so --trace-slow keeps it only near a slow request */
	bool request; /* its span is a request's latency */
	uint8_t field_count;
	struct trace_field {
		const char *name;
		enum trace_field_kind kind;
	} fields[TRACE_MAX_VALUES];
};

extern const struct trace_declaration trace_declarations[TRACE_TYPES];

static inline bool trace_field_is_time(const struct trace_field *field)
{
	return field->kind == FIELD_SPAN || field->kind == FIELD_NS;
}

static inline bool trace_has_span(unsigned int type)
{
	return trace_declarations[type].fields[TRACE_SPAN].kind == FIELD_SPAN;
}

/* When what the event tells of began. */
static inline uint64_t trace_start_of(const struct trace_event *event)
{
	uint64_t span = trace_has_span(event->type) ? event->values[TRACE_SPAN] : 0;

	return span < event->time ? event->time - span : 0;
}

static inline bool trace_is_slower(const struct trace_event *event, uint64_t limit)
{
	return trace_declarations[event->type].request && event->values[TRACE_SPAN] > limit;
}

/* The word for a resource's kind, a QP's state or an asynchronous event; otherwise nullptr. */
const char *trace_value_name(enum trace_field_kind kind, uint64_t value);
