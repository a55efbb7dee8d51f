#include "tools/trace/views.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

int view_read(const struct view_order *order, struct trace_file *file, struct trace_tool *tool)
{
	if (trace_read(order->fd, order->name, file, tool))
		return -1;
	if (!file->ended)
		log_warning(
			"%s was not closed by its writer; it is shown up to its last whole record",
			order->name);
	if (file->unknown_records)
		log_warning("skipped %" PRIu64 " records of kinds that this release does not know",
			    file->unknown_records);
	return 0;
}

int view_check_output(FILE *to)
{
	return ferror(to) ? fail(STATUS_SETUP, "cannot write the output: %s", strerror(errno)) : 0;
}

const char *view_value_name(const struct trace_file *file, enum trace_field_kind kind,
			    uint64_t value)
{
	if (kind == FIELD_COUNTER && value < TRACE_MAX_COUNTERS && *file->counters[value])
		return file->counters[value];
	return trace_value_name(kind, value);
}

void view_print_fields(FILE *to, const struct trace_file *file, const struct trace_event *event)
{
	const struct trace_declaration *declaration = &trace_declarations[event->type];

	for (unsigned int i = 0; i < declaration->field_count; i++) {
		const struct trace_field *field = &declaration->fields[i];
		const char *name = view_value_name(file, field->kind, event->values[i]);

		if (name)
			fprintf(to, strchr(name, ' ') ? " %s=\"%s\"" : " %s=%s", field->name, name);
		else if (field->kind == FIELD_ADDRESS)
			fprintf(to, " %s=%#" PRIx64, field->name, event->values[i]);
		else
			fprintf(to, " %s%s=%" PRIu64, field->name,
				trace_field_is_time(field) ? "_ns" : "", event->values[i]);
	}
}

void view_print_time(FILE *to, uint64_t ns)
{
	fprintf(to, "%" PRIu64 ".%09" PRIu64, ns / NS_PER_S, ns % NS_PER_S);
}
