/* What a fabric adds to the table and to the JSON. */
#include "tools/fabric/results.h"

#include "base/log.h"
#include "base/units.h"
#include "report/table.h"

#include <inttypes.h>
#include <stdio.h>

/* Beyond this, the ranks' figures are only in the JSON. */
#define MAX_PRINTED_RANKS 64

struct sentence describe_suspect(const struct results *results, const struct suspect *suspect)
{
	const struct rank_place *place = &results->places[suspect->rank];
	const struct rank_place *other = &results->places[suspect->other];
	struct sentence words;
	char *text = words.text;
	int used;

	if (suspect->kind == SUSPECT_LINK) {
		snprintf(
			text, sizeof(words.text),
			"the path between rank %u (%.48s %.32s) and rank %u (%.48s %.32s), which %s",
			suspect->rank, place->host, place->device, suspect->other, other->host,
			other->device, suspect->failed_pairs ? "failed" : "is slow");
		return words;
	}
	if (suspect->kind == SUSPECT_HOST)
		used = sprintf(text, "host %s", place->host);
	else if (suspect->kind == SUSPECT_DEVICE)
		used = sprintf(text, "%s on %s, or its link",
			       *place->device ? place->device : "the device", place->host);
	else
		used = sprintf(text, "rank %u (%s %s)", suspect->rank, place->host, place->device);
	snprintf(text + used, sizeof(words.text) - (size_t)used,
		 ": of %u pairs, %u slow and %u failed", suspect->pairs, suspect->slow_pairs,
		 suspect->failed_pairs);
	return words;
}

/* Empty if every device has a rank. */
static struct sentence describe_untested(const struct fabric *fabric)
{
	const struct rank_facts *first = nullptr;
	struct sentence words = { "" };
	uint32_t count = 0;

	for (uint32_t rank = fabric->ranks ? fabric->world.size : 0; rank--;) {
		count += fabric->ranks[rank].untested_count;
		if (fabric->ranks[rank].untested_count)
			first = &fabric->ranks[rank];
	}
	if (!first)
		return words;

	int used = sprintf(words.text, "no rank tests %.64s on %.64s", first->first_untested,
			   first->place.host);

	if (count > 1)
		used += sprintf(words.text + used, ", nor %u more", count - 1);
	sprintf(words.text + used, ": start a rank for each device, or name them with -d");
	return words;
}

void print_heading(struct sink *sink, const struct fabric *fabric)
{
	const struct workload *workload = &fabric->bench.config.workload;

	sink_print(sink, TABLE_RULE " %s, %s%s%s, over %s between %u ranks\n",
		   test_program_name(workload->test), pattern_name(fabric->options.pattern),
		   fabric->options.both_ways ? " both ways" : "",
		   fabric->options.rail ? " on each rail" : "", transport_name(workload->transport),
		   fabric->world.size);
	sink_print(sink, " A row is %s.\n",
		   workload->latency				  ? "over all flows' samples"
		   : fabric->options.pattern == PATTERN_ALL_PAIRS ? "the slowest flow"
								  : "the total of all flows");

	struct sentence untested = describe_untested(fabric);

	if (*untested.text)
		log_warning("%s", untested.text);
}

static struct bandwidth_unit flow_unit(const struct fabric *fabric)
{
	const struct config *config = &fabric->bench.config;

	return config->workload.latency ? (struct bandwidth_unit){ "usec", NS_PER_US }
					: bandwidth_unit(&config->output);
}

static struct rank_figures figures_of(const struct fabric *fabric, uint32_t rank)
{
	return summarise_rank(&fabric->results->matrix, rank,
			      fabric->options.pattern == PATTERN_ALL_PAIRS);
}

static void print_rank(struct sink *sink, const struct fabric *fabric, uint32_t rank)
{
	struct rank_figures figures = figures_of(fabric, rank);
	struct bandwidth_unit unit = flow_unit(fabric);

	sink_print(sink, "   rank %u (%s %s):", rank, fabric->ranks[rank].place.host,
		   fabric->ranks[rank].place.device);
	if (!isnan(figures.outbound))
		sink_print(sink, " out %.2f %s", figures.outbound / unit.bytes_per_s, unit.name);
	if (!isnan(figures.inbound))
		sink_print(sink, " in %.2f %s", figures.inbound / unit.bytes_per_s, unit.name);
	sink_print(sink, "%s\n",
		   isnan(figures.outbound) && isnan(figures.inbound) ? " no flow measured" : "");
}

void print_flows(struct sink *sink, const struct fabric *fabric)
{
	const struct workload *workload = &fabric->bench.config.workload;
	const struct summary *summary = &fabric->results->summary;
	struct bandwidth_unit unit = flow_unit(fabric);
	bool detailed = workload->size_count * workload->repeats == 1;

	if (summary->flows)
		sink_print(sink, "   %" PRIu64 " flows: mean %.2f %s, fairness %.3f\n",
			   summary->flows, summary->sum / (double)summary->flows / unit.bytes_per_s,
			   unit.name, summary->fairness);
	for (uint32_t i = 0; i < summary->slowest_count && (detailed || !i); i++)
		sink_print(sink, "   slowest: rank %u to rank %u, %.2f %s\n",
			   summary->slowest[i].from, summary->slowest[i].to,
			   summary->slowest[i].value / unit.bytes_per_s, unit.name);
	for (uint32_t rank = 0; detailed && summary->flows && rank < fabric->world.size &&
				fabric->world.size <= MAX_PRINTED_RANKS;
	     rank++)
		print_rank(sink, fabric, rank);
	for (uint32_t i = 0; i < summary->suspect_count; i++)
		sink_print(sink, "   suspect: %s\n",
			   describe_suspect(fabric->results, &summary->suspects[i]).text);
}

static void put_place(struct node entry, const struct fabric *fabric, uint32_t rank)
{
	node_count(entry, "rank", rank);
	node_text(entry, "host", fabric->ranks[rank].place.host);
	node_text(entry, "device", fabric->ranks[rank].place.device);
}

static void put_suspects(struct node list, const struct fabric *fabric)
{
	static const char *const kinds[] = { "host", "device", "rank", "link" };
	const struct summary *summary = &fabric->results->summary;

	for (const struct suspect *suspect = summary->suspects;
	     suspect < summary->suspects + summary->suspect_count; suspect++) {
		struct node entry = node_object(list, nullptr);

		node_text(entry, "kind", kinds[suspect->kind]);
		put_place(entry, fabric, suspect->rank);
		if (suspect->kind == SUSPECT_LINK)
			node_count(entry, "other_rank", suspect->other);
		node_text(entry, "reason", describe_suspect(fabric->results, suspect).text);
	}
}

static void put_matrix(struct node entry, const struct matrix *matrix)
{
	uint32_t ranks_per_cell = howmany(matrix->ranks, MAX_MAP_SIDE);
	uint32_t side = howmany(matrix->ranks, ranks_per_cell);

	node_count(entry, "ranks_per_cell", ranks_per_cell);
	node_count(entry, "side", side);
	node_text(entry, "unit", matrix->latency ? "ns" : "bytes_per_s");

	struct node values = node_array(entry, "values"), failed = node_array(entry, "failed");

	for (uint32_t cell = 0; cell < side * side; cell++) {
		float worst = summarise_cell(matrix, cell / side * ranks_per_cell,
					     cell % side * ranks_per_cell, ranks_per_cell);

		node_formatted(values, nullptr, worst < 0 ? NAN : worst, "%.6g");
		if (worst < 0)
			node_count(failed, nullptr, cell);
	}
}

void json_put_flows(struct node entry, const struct fabric *fabric)
{
	const struct summary *summary = &fabric->results->summary;
	bool latency = fabric->results->matrix.latency;

	node_text(entry, "pattern", pattern_name(fabric->options.pattern));
	node_count(entry, "rank_count", fabric->world.size);
	node_count(entry, "flows", summary->flows);
	node_count(entry, "failed_flows", summary->failed_flows);
	node_number(entry, "fairness", summary->fairness);

	struct node slowest = node_array(entry, "slowest_flows"),
		    ranks = node_object(entry, "per_rank");
	struct node out = node_array(ranks, latency ? "outbound_ns" : "outbound_bytes_per_s");
	struct node in = node_array(ranks, latency ? "inbound_ns" : "inbound_bytes_per_s");

	for (uint32_t i = 0; i < summary->slowest_count; i++) {
		struct node flow = node_object(slowest, nullptr);

		node_count(flow, "from", summary->slowest[i].from);
		node_count(flow, "to", summary->slowest[i].to);
		node_number(flow, latency ? "ns" : "bytes_per_s", summary->slowest[i].value);
	}
	for (uint32_t rank = 0; rank < fabric->world.size; rank++) {
		struct rank_figures figures = figures_of(fabric, rank);

		node_number(out, nullptr, figures.outbound);
		node_number(in, nullptr, figures.inbound);
	}
	put_suspects(node_array(entry, "suspects"), fabric);
	put_matrix(node_object(entry, "matrix"), &fabric->results->matrix);
}

void json_put_ranks(struct node document, const struct fabric *fabric)
{
	node_text(document, "kind", "fabric");
	node_text(document, "pattern", pattern_name(fabric->options.pattern));
	node_flag(document, "rail", fabric->options.rail);

	struct sentence untested = describe_untested(fabric);
	struct node list = node_array(document, "ranks");

	if (*untested.text)
		node_text(document, "untested", untested.text);

	for (uint32_t rank = 0; fabric->ranks && rank < fabric->world.size; rank++)
		put_place(node_object(list, nullptr), fabric, rank);
}
