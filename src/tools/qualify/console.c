#include "tools/qualify/record.h"

#include "base/failure.h"
#include "tools/results/fields.h"

#include <string.h>

/* That of the table's last row; nullptr if there is none. */
static struct json_object *last_run(const struct tree *document)
{
	struct json_object *runs = field(document->root, "runs");

	for (size_t i = length_of(runs); i--;) {
		struct json_object *run = element(runs, i);

		if (field_is_true(run, "primary"))
			return run;
	}
	return nullptr;
}

static void print_figures(struct sink *console, struct json_object *run)
{
	struct json_object *latency = field(run, "latency");
	struct json_object *bandwidth = field(run, "bandwidth");

	if (latency)
		sink_print(console, ": median %.2f us, p99 %.2f us",
			   field_number(latency, "median_ns") / 1e3,
			   field_number(latency, "p99_ns") / 1e3);
	else if (bandwidth)
		sink_print(console, ": %.4g Gb/s, %.4g Mpps",
			   field_number(bandwidth, "bytes_per_s") * 8 / 1e9,
			   field_number(bandwidth, "messages_per_s") / 1e6);
	if (latency || bandwidth)
		sink_print(console, " at %.0f bytes", field_number(run, "size_bytes"));
}

/* Its hints and warnings, unless the case before had the very same. */
static void print_log(struct record *record, const struct case_result *result)
{
	const char *reason = result->reason;

	if (!strcmp(result->log, record->last_log))
		return;
	snprintf(record->last_log, sizeof(record->last_log), "%s", result->log);
	for (const char *line = result->log; *line; line += strspn(line, "\n")) {
		size_t length = strcspn(line, "\n");

		if (!*reason || !memmem(line, length, reason, strlen(reason)))
			sink_print(&record->console, "    %.*s\n",
				   (int)(length < 900 ? length : 900), line);
		line += length;
	}
}

void console_print_case(struct record *record, const struct case_result *result)
{
	static const char *const labels[] = { [CASE_PASSED] = "passed",
					      [CASE_FAILED] = "FAILED",
					      [CASE_SKIPPED] = "skipped" };
	struct sink *console = &record->console;
	size_t all = record->plan->run_count;

	sink_print(console, "[%*zu/%zu] %-7s %.800s", snprintf(nullptr, 0, "%zu", all),
		   record->tally.total, all, labels[result->outcome], result->one->name);
	if (result->one->repeats > 1)
		sink_print(console, " (repeat %u)", result->repeat);
	if (result->outcome == CASE_PASSED)
		print_figures(console, last_run(&result->document));
	else
		sink_print(console, ": %s", result->reason);
	sink_print(console, "\n");
	if (result->outcome != CASE_SKIPPED)
		print_log(record, result);
}

void console_print_summary(struct record *record)
{
	const struct tally *tally = &record->tally;

	sink_print(&record->console, "%s: ", failure_status() ? "FAILED" : "PASSED");
	for (size_t i = 0; i < CASE_OUTCOMES; i++)
		if (i == CASE_PASSED || tally->counts[i])
			sink_print(&record->console, "%zu %s, ", tally->counts[i],
				   case_outcome_names[i]);
	sink_print(&record->console, "in %.1f s\n", tally->seconds);
}
