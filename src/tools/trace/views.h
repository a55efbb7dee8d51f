#pragma once

#include "trace/filters.h"
#include "trace/reader.h"

#include <stdio.h>

/* The ways to show a trace. Each reads it once, and shows what it could read even if that fails. */

struct view_order {
	int fd;
	const char *name;
	FILE *to;
	struct trace_selection wanted;
	uint32_t top; /* how many stalls, QPs and resources a report lists */
};

int view_report(const struct view_order *order);
int view_dump(const struct view_order *order);
int view_export(const struct view_order *order);

/* For the views. */

int view_read(const struct view_order *order, struct trace_file *file, struct trace_tool *tool);

/* Fails if the output has. */
int view_check_output(FILE *to);

/* The word for a value that has one, or nullptr. */
const char *view_value_name(const struct trace_file *file, enum trace_field_kind kind,
			    uint64_t value);

/* Each field as " name=value". */
void view_print_fields(FILE *to, const struct trace_file *file, const struct trace_event *event);

/* Seconds, to the nanosecond. */
void view_print_time(FILE *to, uint64_t ns);
