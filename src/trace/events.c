#include "trace/events.h"

#include "base/compiler.h"

#include <infiniband/verbs.h>

/* clang-format off */
#define FIELDS(...) \
	.field_count = ARRAY_LENGTH(((struct trace_field[]){ __VA_ARGS__ })), .fields = { __VA_ARGS__ }
#define NUMBER(name) { name, FIELD_NUMBER }
#define SPAN(name) { name, FIELD_SPAN }
#define POSITIONS NUMBER("count"), NUMBER("producer"), NUMBER("consumer"), NUMBER("room")
#define RESOURCE { "kind", FIELD_RESOURCE }, { "id", FIELD_ADDRESS }

const struct trace_declaration trace_declarations[TRACE_TYPES] = {
	[TRACE_POST] = { "post", .routine = true, FIELDS(POSITIONS) },
	[TRACE_COMPLETE] = { "complete", .routine = true, .request = true,
			     FIELDS(SPAN("latency"), POSITIONS) },
	[TRACE_STOP] = { "stop", .routine = true },
	[TRACE_WAKE] = { "wake", .routine = true, FIELDS(SPAN("stopped")) },
	[TRACE_RECEIVE_POST] = { "receive_post", .routine = true, FIELDS(POSITIONS) },
	[TRACE_RECEIVE] = { "receive", .routine = true, FIELDS(POSITIONS) },
	[TRACE_ANSWER] = { "answer", .routine = true, .request = true, FIELDS(SPAN("latency")) },
	[TRACE_UNFINISHED] = { "unfinished", .request = true, FIELDS(SPAN("latency"), POSITIONS) },
	[TRACE_SWITCHES] = { "switches", .routine = true,
			     FIELDS(SPAN("interval"), NUMBER("involuntary"), NUMBER("voluntary"),
				    { "off_cpu", FIELD_NS }) },
	[TRACE_COUNTER] = { "counter",
			    FIELDS(SPAN("interval"), { "name", FIELD_COUNTER }, NUMBER("change")) },
	[TRACE_ALLOCATE] = { "allocate", FIELDS(RESOURCE) },
	[TRACE_RELEASE] = { "release", FIELDS(RESOURCE) },
	[TRACE_QP_STATE] = { "qp_state", FIELDS({ "state", FIELD_QP_STATE }) },
	[TRACE_ASYNC] = { "async", FIELDS({ "event", FIELD_ASYNC_EVENT }, NUMBER("port")) },
	[TRACE_LOST] = { "lost", FIELDS(NUMBER("count")) },
	[TRACE_RUN_BEGIN] = { "run_begin", FIELDS(NUMBER("size")) },
	[TRACE_RUN_END] = { .name = "run_end" },
	[TRACE_SIGNAL] = { "signal", FIELDS(NUMBER("number")) },
};
/* clang-format on */

static const char *const resource_names[TRACE_RESOURCES] = {
	[TRACE_DEVICE] = "device",
	[TRACE_PD] = "PD",
	[TRACE_THREAD_DOMAIN] = "thread_domain",
	[TRACE_XRC_DOMAIN] = "XRC_domain",
	[TRACE_CHANNEL] = "channel",
	[TRACE_CQ] = "CQ",
	[TRACE_SRQ] = "SRQ",
	[TRACE_QP] = "QP",
	[TRACE_AH] = "AH",
	[TRACE_MR] = "MR",
	[TRACE_DEVICE_MEMORY] = "device_memory",
	[TRACE_FLOW] = "flow",
};

static const char *const state_names[] = {
	[IBV_QPS_RESET] = "RESET", [IBV_QPS_INIT] = "INIT", [IBV_QPS_RTR] = "RTR",
	[IBV_QPS_RTS] = "RTS",	   [IBV_QPS_SQD] = "SQD",   [IBV_QPS_SQE] = "SQE",
	[IBV_QPS_ERR] = "ERR",
};

const char *trace_value_name(enum trace_field_kind kind, uint64_t value)
{
	if (kind == FIELD_RESOURCE && value < ARRAY_LENGTH(resource_names))
		return resource_names[value];
	if (kind == FIELD_QP_STATE && value < ARRAY_LENGTH(state_names))
		return state_names[value];
	if (kind == FIELD_ASYNC_EVENT && value <= IBV_EVENT_WQ_FATAL)
		return ibv_event_type_str((enum ibv_event_type)value);
	return nullptr;
}
