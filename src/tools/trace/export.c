/* The Trace Event format, which Perfetto and chrome://tracing open. */
#include "tools/trace/views.h"

#include "base/failure.h"
#include "base/units.h"

#include <inttypes.h>
#include <json.h>

struct exporter {
	struct trace_tool tool;
	struct trace_file file;
	FILE *to;
	uint64_t entries, spans;
	bool named[TRACE_MAX_THREADS];
};

static int put_string(struct exporter *exporter, const char *text)
{
	struct json_object *string = json_object_new_string(text);
	const char *quoted =
		string ? json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE)
		       : nullptr;

	if (quoted)
		fputs(quoted, exporter->to);
	json_object_put(string);
	return quoted ? 0 : fail(STATUS_SETUP, "out of memory for a string");
}

/* Leaves the entry open. */
static void begin_entry(struct exporter *exporter, char phase, unsigned int thread, uint64_t ns)
{
	fprintf(exporter->to,
		"%s\n{\"ph\":\"%c\",\"pid\":1,\"tid\":%u,\"ts\":%" PRIu64 ".%03" PRIu64,
		exporter->entries++ ? "," : "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", phase,
		thread + 1, ns / NS_PER_US, ns % NS_PER_US);
}

static void name_thread(struct exporter *exporter, unsigned int thread)
{
	if (exporter->named[thread])
		return;
	exporter->named[thread] = true;
	begin_entry(exporter, 'M', thread, 0);
	fprintf(exporter->to, ",\"name\":\"thread_name\",\"args\":{\"name\":\"%s %u\"}}",
		thread ? "traffic" : "control", thread);
}

static int put_fact(struct trace_tool *tool, const char *key, const char *value)
{
	struct exporter *exporter = (struct exporter *)tool;

	begin_entry(exporter, 'i', 0, 0);
	fputs(",\"s\":\"t\",\"name\":\"fact\",\"args\":{\"key\":", exporter->to);
	if (put_string(exporter, key))
		return -1;
	fputs(",\"value\":", exporter->to);
	if (put_string(exporter, value))
		return -1;
	fputs("}}", exporter->to);
	return view_check_output(exporter->to);
}

static int end_with_fields(struct exporter *exporter, const struct trace_event *event)
{
	const struct trace_declaration *declaration = &trace_declarations[event->type];

	fprintf(exporter->to, ",\"args\":{\"qp\":\"0x%04x\",\"seq\":%" PRIu64, event->qp,
		event->sequence);
	for (unsigned int i = 0; i < declaration->field_count; i++) {
		const struct trace_field *field = &declaration->fields[i];
		const char *name = view_value_name(&exporter->file, field->kind, event->values[i]);

		fprintf(exporter->to, ",\"%s%s\":", field->name,
			trace_field_is_time(field) ? "_ns" : "");
		if (!name)
			fprintf(exporter->to, "%" PRIu64, event->values[i]);
		else if (put_string(exporter, name))
			return -1;
	}
	fputs("}}", exporter->to);
	return view_check_output(exporter->to);
}

static int put_instant(struct trace_tool *tool, const struct trace_event *event)
{
	struct exporter *exporter = (struct exporter *)tool;

	name_thread(exporter, event->thread);
	begin_entry(exporter, 'i', event->thread, event->time);
	fprintf(exporter->to, ",\"s\":\"t\",\"name\":\"%s\"", trace_declarations[event->type].name);
	return end_with_fields(exporter, event);
}

static void begin_span_entry(struct exporter *exporter, const struct trace_event *event, char phase,
			     uint64_t ns)
{
	begin_entry(exporter, phase, event->thread, ns);
	fprintf(exporter->to, ",\"cat\":\"rdma\",\"id\":%" PRIu64 ",\"name\":\"QP 0x%04x %s\"",
		exporter->spans, event->qp,
		event->type == TRACE_WAKE ? "stopped" : trace_declarations[event->type].name);
}

/* Requests overlap without nesting, which only the format's asynchronous slices may. */
static int put_span(struct trace_tool *tool, const struct trace_event *event)
{
	struct exporter *exporter = (struct exporter *)tool;

	exporter->spans++;
	name_thread(exporter, event->thread);
	begin_span_entry(exporter, event, 'b', trace_start_of(event));
	if (end_with_fields(exporter, event))
		return -1;
	begin_span_entry(exporter, event, 'e', event->time);
	fputc('}', exporter->to);
	return 0;
}

static void put_depth(struct trace_tool *tool, const struct trace_event *event, uint64_t depth)
{
	struct exporter *exporter = (struct exporter *)tool;

	begin_entry(exporter, 'C', event->thread, event->time);
	fprintf(exporter->to,
		",\"name\":\"QP 0x%04x (thread %u)\",\"args\":{\"in flight\":%" PRIu64 "}}",
		event->qp, event->thread, depth);
}

static int put_post(struct trace_tool *tool, const struct trace_event *event)
{
	put_depth(tool, event,
		  event->values[TRACE_POST_PRODUCER] - event->values[TRACE_POST_CONSUMER]);
	return put_instant(tool, event);
}

static int put_completion(struct trace_tool *tool, const struct trace_event *event)
{
	put_depth(tool, event,
		  event->values[TRACE_SPAN_PRODUCER] - event->values[TRACE_SPAN_CONSUMER]);
	return put_span(tool, event);
}

int view_export(const struct view_order *order)
{
	static const struct trace_handlers handlers = {
		.fact = put_fact,
		.events = { [TRACE_POST] = put_post,
			    [TRACE_COMPLETE] = put_completion,
			    [TRACE_WAKE] = put_span,
			    [TRACE_ANSWER] = put_span,
			    [TRACE_UNFINISHED] = put_span },
		.other_events = put_instant,
	};
	struct exporter exporter = { .tool.handlers = &handlers, .to = order->to };
	struct trace_filters filters;
	int result = view_read(order, &exporter.file,
			       filters_wrap(&filters, &order->wanted, &exporter.tool));

	if (exporter.file.version) {
		name_thread(&exporter, 0);
		fputs("\n]}\n", order->to);
	}
	return result;
}
