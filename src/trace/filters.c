#include "trace/filters.h"

static const struct trace_selection *wanted_by(const struct trace_tool *tool)
{
	return &((const struct trace_filter *)tool)->wanted;
}

static int pass_if(bool wanted, struct trace_tool *tool, const struct trace_event *event)
{
	return wanted ? tool_take_event(tool->inner, event) : 0;
}

static int by_time(struct trace_tool *tool, const struct trace_event *event)
{
	const struct trace_selection *wanted = wanted_by(tool);

	return pass_if(event->time >= wanted->from_ns &&
			       (!wanted->until_ns || trace_start_of(event) <= wanted->until_ns),
		       tool, event);
}

static int by_qp(struct trace_tool *tool, const struct trace_event *event)
{
	return pass_if(event->qp == wanted_by(tool)->qp, tool, event);
}

static int by_type(struct trace_tool *tool, const struct trace_event *event)
{
	return pass_if(wanted_by(tool)->types >> event->type & 1, tool, event);
}

static int by_latency(struct trace_tool *tool, const struct trace_event *event)
{
	return pass_if(trace_is_slower(event, wanted_by(tool)->slower_ns), tool, event);
}

static struct trace_tool *wrap(struct trace_filter *filter, const struct trace_handlers *handlers,
			       const struct trace_selection *wanted, struct trace_tool *tool)
{
	*filter = (struct trace_filter){ { handlers, tool }, *wanted };
	return &filter->tool;
}

struct trace_tool *filters_wrap(struct trace_filters *filters, const struct trace_selection *wanted,
				struct trace_tool *tool)
{
	static const struct trace_handlers time = { .other_events = by_time };
	static const struct trace_handlers qp = { .other_events = by_qp };
	static const struct trace_handlers type = { .other_events = by_type };
	static const struct trace_handlers slower = { .other_events = by_latency };

	if (wanted->from_ns || wanted->until_ns)
		tool = wrap(&filters->time, &time, wanted, tool);
	if (wanted->qp)
		tool = wrap(&filters->qp, &qp, wanted, tool);
	if (wanted->types)
		tool = wrap(&filters->type, &type, wanted, tool);
	if (wanted->slower_ns)
		tool = wrap(&filters->slower, &slower, wanted, tool);
	return tool;
}
