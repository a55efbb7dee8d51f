#pragma once

#include "trace/events.h"

#include <stddef.h>

/*
 * A tool is a table of handlers, each of which returns 0, or -1 to stop the reading. One that is
 * left out hands its record to the tool that this one wraps, if there is any.
 */

struct trace_tool;

typedef int trace_event_handler(struct trace_tool *tool, const struct trace_event *event);

struct trace_handlers {
	int (*fact)(struct trace_tool *tool, const char *key, const char *value);
	trace_event_handler *events[TRACE_TYPES];
	trace_event_handler *other_events;
};

/* Make it the first member of the tool's own state. */
struct trace_tool {
	const struct trace_handlers *handlers;
	struct trace_tool *inner;
};

static inline int tool_take_fact(struct trace_tool *tool, const char *key, const char *value)
{
	for (; tool; tool = tool->inner)
		if (tool->handlers->fact)
			return tool->handlers->fact(tool, key, value);
	return 0;
}

static inline int tool_take_event(struct trace_tool *tool, const struct trace_event *event)
{
	for (; tool; tool = tool->inner) {
		if (tool->handlers->events[event->type])
			return tool->handlers->events[event->type](tool, event);
		if (tool->handlers->other_events)
			return tool->handlers->other_events(tool, event);
	}
	return 0;
}
