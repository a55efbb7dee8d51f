/* The worst stalls, the time spent stopped, and the resources never released. */
#include "tools/trace/views.h"

#include "base/allocate.h"
#include "base/units.h"
#include "tools/trace/ledger.h"
#include "tools/trace/stalls.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

/* The filters lie between its two tools, so that they never hide a cause or a release. */
struct analysis {
	struct trace_tool surroundings;
	struct queue_tool {
		struct trace_tool tool;
		struct analysis *analysis;
	} queues;

	const struct view_order *order;
	struct trace_file file;
	char test[TRACE_NAME_BYTES], host[TRACE_NAME_BYTES], peer[TRACE_NAME_BYTES];
	uint64_t lost, signal_number;
	uint64_t running_ns[TRACE_MAX_THREADS], run_began_ns[TRACE_MAX_THREADS];
	struct stalls stalls;
	struct ledger stopped, resources;
};

static int take_fact(struct trace_tool *tool, const char *key, const char *value)
{
	struct analysis *analysis = (struct analysis *)tool;
	char *field = !strcmp(key, FACT_TEST)		  ? analysis->test
		      : !strcmp(key, FACT_LOCAL ".host")  ? analysis->host
		      : !strcmp(key, FACT_REMOTE ".host") ? analysis->peer
							  : nullptr;

	if (field)
		snprintf(field, TRACE_NAME_BYTES, "%s", value);
	return 0;
}

static int take_context(struct trace_tool *tool, const struct trace_event *event)
{
	struct analysis *analysis = (struct analysis *)tool;

	if (event->type == TRACE_LOST)
		analysis->lost += event->values[TRACE_LOST_COUNT];
	if (event->type == TRACE_SIGNAL)
		analysis->signal_number = event->values[0];
	stalls_take_context(&analysis->stalls, event);
	return 0;
}

static int take_allocation(struct trace_tool *tool, const struct trace_event *event)
{
	struct ledger_entry *entry =
		ledger_find(&((struct analysis *)tool)->resources,
			    event->values[TRACE_RESOURCE_KIND], event->values[TRACE_RESOURCE_ID]);

	if (!entry)
		return -1;
	entry->ns = event->time;
	entry->count++;
	return 0;
}

/* One thread may be given an address again before another has told of releasing it. */
static int take_release(struct trace_tool *tool, const struct trace_event *event)
{
	struct ledger *resources = &((struct analysis *)tool)->resources;
	struct ledger_entry *entry = ledger_find(resources, event->values[TRACE_RESOURCE_KIND],
						 event->values[TRACE_RESOURCE_ID]);

	if (!entry)
		return -1;
	if (entry->count-- <= 1)
		ledger_remove(resources, entry->group, entry->id);
	return 0;
}

static int take_run_edge(struct trace_tool *tool, const struct trace_event *event)
{
	struct analysis *analysis = (struct analysis *)tool;
	uint64_t *began_ns = &analysis->run_began_ns[event->thread];

	if (*began_ns)
		analysis->running_ns[event->thread] += event->time - *began_ns;
	*began_ns = event->type == TRACE_RUN_BEGIN ? event->time : 0;
	return 0;
}

static int take_request(struct trace_tool *tool, const struct trace_event *event)
{
	stalls_take_request(&((struct queue_tool *)tool)->analysis->stalls, event);
	return 0;
}

static int take_wake(struct trace_tool *tool, const struct trace_event *event)
{
	struct ledger_entry *entry = ledger_find(&((struct queue_tool *)tool)->analysis->stopped,
						 event->thread, event->qp);

	if (!entry)
		return -1;
	entry->ns += event->values[TRACE_SPAN];
	entry->count++;
	return 0;
}

static void print_length(FILE *to, uint64_t ns)
{
	if (ns >= NS_PER_S)
		fprintf(to, "%.3f s", seconds_from_ns(ns));
	else if (ns >= NS_PER_MS)
		fprintf(to, "%.3f ms", (double)ns / NS_PER_MS);
	else
		fprintf(to, "%.3f us", (double)ns / NS_PER_US);
}

static void print_date(const struct analysis *analysis, uint64_t ns)
{
	uint64_t unix_ns = analysis->file.start_unix_ns + ns;
	time_t seconds = (time_t)(unix_ns / NS_PER_S);
	struct tm parts;
	char text[40];

	strftime(text, sizeof(text), "%F %T", gmtime_r(&seconds, &parts));
	fprintf(analysis->order->to, "%s.%06" PRIu64 " UTC", text, unix_ns % NS_PER_S / NS_PER_US);
}

static void print_summary(const struct analysis *analysis)
{
	FILE *to = analysis->order->to;

	fprintf(to, "Trace of %s%s%s%s%s, begun ", *analysis->test ? analysis->test : "a test",
		*analysis->host ? " on " : "", analysis->host, *analysis->peer ? " with " : "",
		analysis->peer);
	print_date(analysis, 0);
	fprintf(to, "\n%" PRIu64 " events in ", analysis->file.events);
	print_length(to, analysis->file.last_ns);
	fprintf(to, ", %" PRIu64 " lost\n", analysis->lost);
	if (analysis->file.slow_ns) {
		fputs("Only the events around requests slower than ", to);
		print_length(to, analysis->file.slow_ns);
		fputs(" were kept\n", to);
	}
	if (analysis->signal_number)
		fprintf(to, "The process died of signal %" PRIu64 "\n", analysis->signal_number);
	else if (!analysis->file.ended)
		fputs("The trace is cut off\n", to);
}

static void print_host_share(const struct analysis *analysis, const struct stall *stall)
{
	FILE *to = analysis->order->to;
	/* A peer on this host may be the one that was kept off its CPU. */
	bool alone = !*analysis->peer || strcmp(analysis->host, analysis->peer) != 0;
	uint64_t length_ns = stall->request.values[TRACE_SPAN];
	bool covered = stall->sampled_ns >= length_ns &&
		       stall->sampled_until_ns + NS_PER_US >= stall->request.time;

	if (!stall->sampled_ns)
		return;
	fputs("      the thread was off its CPU for ", to);
	print_length(to, stall->off_cpu_ns);
	fputs(" of the ", to);
	print_length(to, stall->sampled_ns);
	fprintf(to, " around it, with %" PRIu64 " involuntary switches%s\n", stall->involuntary,
		alone && covered && stall->off_cpu_ns < length_ns / 10
			? ": not this host's scheduler"
			: "");
}

static void print_stall(const struct analysis *analysis, const struct stall *stall, uint32_t rank)
{
	const struct trace_event *request = &stall->request;
	FILE *to = analysis->order->to;

	fprintf(to, "%3u.  ", rank);
	print_length(to, request->values[TRACE_SPAN]);
	fputs(" from ", to);
	view_print_time(to, trace_start_of(request));
	fputs(" s (", to);
	print_date(analysis, trace_start_of(request));
	fprintf(to, ")\n      QP 0x%04x, thread %u, request %" PRIu64 ", %" PRIu64 " in flight%s\n",
		request->qp, request->thread, request->sequence, stall_depth(stall),
		request->type == TRACE_UNFINISHED ? ", never completed"
		: request->type == TRACE_ANSWER	  ? ", until the peer's answer"
						  : "");
	if (stall->other_qps)
		fputs("      other QPs of the thread waited too\n", to);
	print_host_share(analysis, stall);
	for (uint64_t i = 0; i < MIN(stall->event_count, STALL_MAX_EVENTS); i++) {
		const struct trace_event *event = &stall->events[i];

		fputs("      at ", to);
		view_print_time(to, event->time);
		fprintf(to, " s: %s", trace_declarations[event->type].name);
		if (event->qp)
			fprintf(to, " qp=0x%04x", event->qp);
		view_print_fields(to, &analysis->file, event);
		fputc('\n', to);
	}
	if (stall->event_count > STALL_MAX_EVENTS)
		fprintf(to, "      and %" PRIu64 " more events\n",
			stall->event_count - STALL_MAX_EVENTS);
}

/* Whether every stop is among the events seen, without which a share of the time would be wrong. */
static bool saw_every_stop(const struct analysis *analysis)
{
	const struct trace_selection *wanted = &analysis->order->wanted;

	return !analysis->lost && !analysis->file.slow_ns && !wanted->from_ns &&
	       !wanted->until_ns && !wanted->slower_ns &&
	       (!wanted->types || wanted->types >> TRACE_WAKE & 1);
}

static void print_stopped(const struct analysis *analysis, const struct ledger_entry *entry)
{
	uint64_t began_ns = analysis->run_began_ns[entry->group];
	uint64_t running_ns = analysis->running_ns[entry->group] +
			      (began_ns ? analysis->file.last_ns - began_ns : 0);
	FILE *to = analysis->order->to;

	fprintf(to, "      QP 0x%04" PRIx64 ", thread %" PRIu64 ": ", entry->id, entry->group);
	print_length(to, entry->ns);
	fprintf(to, " in %" PRIu64 " stops", entry->count);
	if (running_ns && saw_every_stop(analysis))
		fprintf(to, ", %.1f%% of the run", 100 * (double)entry->ns / (double)running_ns);
	fputc('\n', to);
}

static void print_resource(const struct analysis *analysis, const struct ledger_entry *entry)
{
	const char *kind = trace_value_name(FIELD_RESOURCE, entry->group);
	FILE *to = analysis->order->to;

	fprintf(to, "      %s %#" PRIx64 ", allocated at ", kind ? kind : "object", entry->id);
	view_print_time(to, entry->ns);
	fputs(" s\n", to);
}

static int print_ledger(const struct analysis *analysis, const char *title, struct ledger *ledger,
			void (*print)(const struct analysis *, const struct ledger_entry *))
{
	const struct view_order *order = analysis->order;
	size_t count;
	struct ledger_entry *entries = ledger_take_all(ledger, &count);

	if (!entries)
		return -1;
	fprintf(order->to, "\n%s:%s\n", title, count ? "" : " none");
	for (size_t i = 0; i < MIN(count, order->top); i++)
		print(analysis, &entries[i]);
	if (count > order->top)
		fprintf(order->to, "      and %zu more\n", count - order->top);
	free(entries);
	return 0;
}

static int print_report(struct analysis *analysis)
{
	const char *stopped = saw_every_stop(analysis)
				      ? "Stopped on a full send queue"
				      : "Stopped on a full send queue, in the events seen";
	const char *held = !analysis->file.ended ? "Resources held where the trace ends"
			   : analysis->lost	 ? "Resources whose release was not seen"
						 : "Resources never released";

	print_summary(analysis);
	fprintf(analysis->order->to, "\nWorst stalls:%s\n", analysis->stalls.count ? "" : " none");
	for (uint32_t i = 0; i < analysis->stalls.count; i++)
		print_stall(analysis, &analysis->stalls.worst[i], i + 1);
	if (print_ledger(analysis, stopped, &analysis->stopped, print_stopped))
		return -1;
	return print_ledger(analysis, held, &analysis->resources, print_resource);
}

static const struct trace_handlers surroundings_handlers = {
	.fact = take_fact,
	.events = { [TRACE_SWITCHES] = take_context,
		    [TRACE_COUNTER] = take_context,
		    [TRACE_QP_STATE] = take_context,
		    [TRACE_ASYNC] = take_context,
		    [TRACE_LOST] = take_context,
		    [TRACE_SIGNAL] = take_context,
		    [TRACE_ALLOCATE] = take_allocation,
		    [TRACE_RELEASE] = take_release,
		    [TRACE_RUN_BEGIN] = take_run_edge,
		    [TRACE_RUN_END] = take_run_edge },
};

static const struct trace_handlers queue_handlers = {
	.events = { [TRACE_COMPLETE] = take_request,
		    [TRACE_ANSWER] = take_request,
		    [TRACE_UNFINISHED] = take_request,
		    [TRACE_WAKE] = take_wake },
};

int view_report(const struct view_order *order)
{
	struct analysis *analysis = allocate(1, sizeof(*analysis), "the report");
	struct trace_filters filters;
	int result = -1;

	if (!analysis)
		return -1;
	analysis->order = order;
	analysis->queues = (struct queue_tool){ { &queue_handlers, nullptr }, analysis };
	analysis->surroundings =
		(struct trace_tool){ &surroundings_handlers, filters_wrap(&filters, &order->wanted,
									  &analysis->queues.tool) };
	analysis->stalls.room = order->top;
	analysis->stalls.worst = allocate(order->top, sizeof(struct stall), "the report");
	if (analysis->stalls.worst)
		result = view_read(order, &analysis->file, &analysis->surroundings);
	if (analysis->file.version && print_report(analysis))
		result = -1;
	ledger_close(&analysis->stopped);
	ledger_close(&analysis->resources);
	free(analysis->stalls.worst);
	free(analysis);
	return result;
}
