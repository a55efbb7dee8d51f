/* A line of text for each fact and event. */
#include "tools/trace/views.h"

#include <inttypes.h>

struct dump {
	struct trace_tool tool;
	struct trace_file file;
	FILE *to;
};

static int print_fact(struct trace_tool *tool, const char *key, const char *value)
{
	FILE *to = ((struct dump *)tool)->to;

	fprintf(to, "# %s=%s\n", key, value);
	return view_check_output(to);
}

static int print_event(struct trace_tool *tool, const struct trace_event *event)
{
	struct dump *dump = (struct dump *)tool;

	view_print_time(dump->to, event->time);
	fprintf(dump->to, " %s thread=%u qp=0x%04x seq=%" PRIu64,
		trace_declarations[event->type].name, event->thread, event->qp, event->sequence);
	view_print_fields(dump->to, &dump->file, event);
	fputc('\n', dump->to);
	return view_check_output(dump->to);
}

int view_dump(const struct view_order *order)
{
	static const struct trace_handlers handlers = { .fact = print_fact,
							.other_events = print_event };
	struct dump dump = { .tool.handlers = &handlers, .to = order->to };
	struct trace_filters filters;

	return view_read(order, &dump.file, filters_wrap(&filters, &order->wanted, &dump.tool));
}
