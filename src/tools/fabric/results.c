#include "tools/fabric/results.h"

#include "base/allocate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool measures_apart(const struct fabric *fabric)
{
	return fabric->options.pattern == PATTERN_ALL_PAIRS;
}

int results_open(struct fabric *fabric)
{
	size_t ranks = fabric->world.size;
	struct results *results = fabric->results = allocate(1, sizeof(*results), "the results");

	if (!results)
		return -1;
	results->places = allocate(ranks, sizeof(*results->places), "the results");
	results->accounts = allocate(ranks, sizeof(*results->accounts), "the results");
	results->latencies = allocate(1, sizeof(*results->latencies), "a histogram");
	results->matrix = (struct matrix){ (uint32_t)ranks, results->places,
					   fabric->bench.config.workload.latency,
					   fabric->bench.config.workload.end == END_BY_COUNT,
					   allocate(ranks * ranks, sizeof(float), "the results") };
	if (!results->places || !results->accounts || !results->latencies ||
	    !results->matrix.values)
		return -1;
	return report_open(&fabric->bench.report, &fabric->bench.config);
}

/* The most that the links could carry: the senders' rates, or the targets' if that is less. */
static int find_capacity(const struct fabric *fabric, uint64_t *bits_per_s)
{
	uint64_t out = 0, in = 0, slowest = UINT64_MAX;
	struct link_use {
		bool out, in;
	} *uses = allocate(fabric->world.size, sizeof(*uses), "the results");

	if (!uses)
		return -1;
	for (uint32_t rank = 0; rank < fabric->world.size; rank++) {
		struct rank_figures figures = summarise_rank(&fabric->results->matrix, rank, false);
		struct link_use *use = &uses[fabric->ranks[rank].place.first_on_device];

		use->out |= !isnan(figures.outbound);
		use->in |= !isnan(figures.inbound);
	}
	for (uint32_t rank = 0; rank < fabric->world.size; rank++) {
		uint64_t link = fabric->ranks[rank].link_bits_per_s;

		out += uses[rank].out ? link : 0;
		in += uses[rank].in ? link : 0;
		slowest = MIN(slowest, link);
	}
	free(uses);
	*bits_per_s = measures_apart(fabric) ? slowest : MIN(out, in);
	return 0;
}

static int begin(struct fabric *fabric)
{
	struct bench *bench = &fabric->bench;
	struct report *report = &bench->report;

	for (uint32_t rank = 0; rank < fabric->world.size; rank++)
		fabric->results->places[rank] = fabric->ranks[rank].place;
	if (find_capacity(fabric, &bench->setting.local.link_bits_per_s))
		return -1;
	print_heading(report_frame_sink(report), fabric);
	return report_take_setting(report, &bench->setting) || report_begin(report, true) ? -1 : 0;
}

/* All-pairs has no total, as its pairs never run together. Its row is its slowest flow. */
static void figure_run(struct run *run, const struct fabric *fabric)
{
	const struct workload *workload = &fabric->bench.config.workload;
	const struct results *results = fabric->results;

	for (const struct account *account = results->accounts;
	     account < results->accounts + fabric->world.size; account++) {
		run->total.messages += account->messages;
		run->total.per_s += account->per_s;
		run->seconds = fmax(run->seconds, account->seconds);
	}
	if (measures_apart(fabric))
		run->total.per_s =
			workload->latency
				? run->total.per_s / (double)MAX(results->summary.flows, 1)
				: results->summary.slowest[0].value / run->size_bytes;
	else if (workload->end == END_BY_COUNT && run->seconds > 0)
		run->total.per_s = (double)run->total.messages / run->seconds;
	if (!workload->latency)
		return;
	run->distribution = (struct distribution){ .histogram = results->latencies,
						   .ns_per_unit = LATENCY_UNIT_NS };
	run->latency = latency_summarise(&run->distribution);
	run->latency.exchanges_per_s = run->total.per_s;
	run->iterations = run->latency.samples;
}

/* Wrong data outranks the failures that it caused elsewhere. */
static int fail_as_ranks_did(const struct fabric *fabric)
{
	const struct results *results = fabric->results;
	const struct account *first = nullptr;

	for (const struct account *account = results->accounts;
	     account < results->accounts + fabric->world.size; account++)
		if (account->status &&
		    (!first || (account->status == STATUS_DATA && first->status != STATUS_DATA)))
			first = account;
	if (!first)
		return 0;

	ptrdiff_t rank = first - results->accounts;
	const struct suspect *suspect = results->summary.suspects;
	const struct suspect *end = suspect + results->summary.suspect_count;

	while (suspect < end && !suspect->failed_pairs)
		suspect++;
	if (suspect == end)
		return fail(first->status, "rank %td on %s: %s", rank, results->places[rank].host,
			    first->reason);
	return fail(first->status == STATUS_DATA ? STATUS_DATA : STATUS_TRAFFIC,
		    "%" PRIu64 " flows failed; suspect %s; rank %td says: %s",
		    results->summary.failed_flows, describe_suspect(results, suspect).text, rank,
		    first->reason);
}

/* If every rank failed before its first message, the cause is common to all, and is no link. */
static bool reached_the_fabric(const struct fabric *fabric)
{
	for (uint32_t rank = 0; rank < fabric->world.size; rank++)
		if (fabric->results->accounts[rank].status != STATUS_SETUP &&
		    fabric->results->accounts[rank].status != STATUS_USAGE)
			return true;
	return false;
}

static void add_flows_to_entry(void *context, struct node entry)
{
	json_put_flows(entry, context);
}

int results_add(struct fabric *fabric, uint32_t index)
{
	const struct workload *workload = &fabric->bench.config.workload;
	struct report *report = &fabric->bench.report;
	struct results *results = fabric->results;
	struct run run = { .size_bytes = workload->sizes[index / workload->repeats],
			   .repeat = index % workload->repeats };

	if (!index && begin(fabric))
		return -1;
	summarise_flows(&results->summary, &results->matrix);
	if (measures_apart(fabric) && reached_the_fabric(fabric) &&
	    find_suspects(&results->summary, &results->matrix, fabric->options.slow_factor))
		return -1;
	figure_run(&run, fabric);
	run.has_row = run.finished = !fail_as_ranks_did(fabric);
	if (results->summary.suspect_count && !results->slow_runs++)
		memcpy(results->first_suspect,
		       describe_suspect(results, &results->summary.suspects[0]).text,
		       sizeof(results->first_suspect));
	report->extend_run = add_flows_to_entry;
	report->context = fabric;
	if (report_run(report, &run))
		return -1;
	print_flows(report_note_sink(report), fabric);
	return sink_flush(report_note_sink(report)) || !run.finished ? -1 : 0;
}

int results_conclude(struct fabric *fabric)
{
	const struct results *results = fabric->results;

	if (report_finish(&fabric->bench.report) && !results->slow_runs)
		return -1;
	if (!results->slow_runs)
		return 0;
	return fail(STATUS_LIMIT,
		    "some pairs are over %g times slower than the typical one (--slow); suspect %s",
		    fabric->options.slow_factor, results->first_suspect);
}

static void add_ranks_to_document(void *context, struct node document)
{
	json_put_ranks(document, context);
}

void results_write(struct fabric *fabric)
{
	struct report *report = &fabric->bench.report;

	if (!fabric->results)
		return;
	report->extend_document = add_ranks_to_document;
	report->context = fabric;
	report_close(report);
}

void results_close(struct fabric *fabric)
{
	struct results *results = fabric->results;

	if (!results)
		return;
	free(results->matrix.values);
	free(results->places);
	free(results->accounts);
	free(results->latencies);
	free(results);
	fabric->results = nullptr;
}
