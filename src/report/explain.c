#include "report/explain.h"

#include <ctype.h>
#include <inttypes.h>

#define BITS_PER_GBIT 1e9

/* A peer's text must not steer the terminal. */
static void print_name(struct sink *sink, const char *name)
{
	for (; *name; name++)
		sink_print(sink, "%c", isprint((unsigned char)*name) ? *name : '?');
}

static void explain_link(struct sink *sink, const struct workload *workload,
			 const struct setting *setting, const struct run *run)
{
	double link = link_bytes_per_s(workload, setting);

	if (link > 0)
		sink_print(sink, " link: the payload took %.1f%% of %g Gb/sec%s\n",
			   100 * run->total.per_s * run->size_bytes / link,
			   link * 8 / BITS_PER_GBIT,
			   workload->bidirectional ? ", both directions together" : "");
	else
		sink_print(sink, " link: neither port reports its rate\n");
}

static void explain_sender(struct sink *sink, const char *sender, const struct flow *flow,
			   bool paced)
{
	static const char *const verdicts[] = {
		[BOTTLENECK_CPU] = "CPU; try --threads, --post_list or larger messages",
		[BOTTLENECK_SEND_QUEUE] = "send queue: the device, the path or --tx-depth",
		[BOTTLENECK_RATE_LIMIT] = "--rate_limit",
	};
	enum bottleneck bottleneck = flow_bottleneck(flow, paced);

	if (bottleneck != BOTTLENECK_UNKNOWN)
		sink_print(sink, " limit: %s %s (queue full at %.0f%% of polls)\n", sender,
			   verdicts[bottleneck], 100 * flow->queue_full_share);
}

static int explain_shares(struct sink *sink, const struct config *config, const struct run *run)
{
	struct bandwidth_unit unit = bandwidth_unit(&config->output);
	double scale = run->size_bytes / unit.bytes_per_s;
	struct spread spread;

	for (uint32_t i = 0; run->thread_count > 1 && i < run->thread_count; i++) {
		const struct thread_result *thread = &run->threads[i];

		sink_print(sink, " thread %" PRIu32 ": %.2f %s on %s", i,
			   thread->rate.per_s * scale, unit.name, thread->device);
		if (thread->cpu >= 0)
			sink_print(sink, ", CPU %d", thread->cpu);
		sink_print(sink, "\n");
	}
	if (run->qp_count < 2)
		return 0;
	if (run_qp_spread(run, &spread))
		return -1;
	sink_print(sink, " QPs: median %.2f %s, from %.2f to %.2f\n", spread.median * scale,
		   unit.name, spread.min * scale, spread.max * scale);
	return 0;
}

static void explain_counters(struct sink *sink, const char *side,
			     const struct counter_changes *counters)
{
	uint32_t moved = 0;

	if (!counters)
		return;
	sink_print(sink, " %s counters:", side);
	for (uint32_t i = 0; i < counters->count; i++) {
		if (!counters->items[i].change)
			continue;
		sink_print(sink, "%s ", moved++ ? "," : "");
		print_name(sink, counters->items[i].name);
		sink_print(sink, " +%" PRIu64, counters->items[i].change);
	}
	sink_print(sink, "%s\n", moved ? "" : " none moved");
}

int explain_run(struct sink *sink, const struct config *config, const struct setting *setting,
		const struct run *run)
{
	const struct workload *workload = &config->workload;

	if (!workload->latency && run_has_figures(run, workload)) {
		explain_link(sink, workload, setting, run);
		explain_sender(sink, "this side's", &run->outbound,
			       config->pacing.kind != PACING_NONE);
		explain_sender(sink, "the peer's", &run->inbound, false);
		if (explain_shares(sink, config, run))
			return -1;
	}
	explain_counters(sink, "local", run->counters);
	explain_counters(sink, "remote", run->peer_counters);
	return 0;
}

static void explain_numa(struct sink *sink, const char *side, const struct host_facts *host)
{
	sink_print(sink, " %s NUMA: ", side);
	print_name(sink, host->device);
	if (host->device_numa_node < 0)
		sink_print(sink, " belongs to no node\n");
	else if (host->cpu_numa_node < 0)
		sink_print(sink, " is on node %d, and the test is not bound to one\n",
			   host->device_numa_node);
	else if (host->cpu_numa_node == host->device_numa_node)
		sink_print(sink, " and the test are both on node %d\n", host->device_numa_node);
	else
		sink_print(sink, " is on node %d but the test is on node %d; try --numa_node=%d\n",
			   host->device_numa_node, host->cpu_numa_node, host->device_numa_node);
}

static void explain_pcie(struct sink *sink, const char *side, const struct host_facts *host)
{
	if (!host->pcie_bits_per_s) {
		sink_print(sink, " %s PCIe: the device reports no link\n", side);
		return;
	}
	sink_print(sink, " %s PCIe: %.1f Gb/sec on %" PRIu32 " lanes", side,
		   (double)host->pcie_bits_per_s / BITS_PER_GBIT, host->pcie_lanes);
	if (host->pcie_lanes < host->pcie_max_lanes)
		sink_print(sink, " of the card's %" PRIu32, host->pcie_max_lanes);
	if (host->pcie_bits_per_s < host->link_bits_per_s)
		sink_print(sink, ", too slow for the port's %g Gb/sec",
			   (double)host->link_bits_per_s / BITS_PER_GBIT);
	sink_print(sink, "\n");
}

void explain_placement(struct sink *sink, const struct setting *setting)
{
	explain_numa(sink, "local", &setting->local);
	explain_pcie(sink, "local", &setting->local);
	if (setting->native_peer) {
		explain_numa(sink, "remote", &setting->remote);
		explain_pcie(sink, "remote", &setting->remote);
	}
}
