#pragma once

#include "trace/tool.h"

/* Zeroed, it lets every event through. */
struct trace_selection {
	uint64_t from_ns, until_ns;
	uint32_t qp;
	uint32_t types; /* a bit for each */
	uint64_t slower_ns;
};

struct trace_filters {
	struct trace_filter {
		struct trace_tool tool;
		struct trace_selection wanted;
	} time, qp, type, slower;
};

/* Wraps `tool` in those filters that the selection needs, and returns the outermost. */
struct trace_tool *filters_wrap(struct trace_filters *filters, const struct trace_selection *wanted,
				struct trace_tool *tool);
