#include "report/table.h"

#include "base/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* In the units of the header. */
struct bandwidth_cells {
	double peak, average, mpps;
	bool fine; /* stock shows six decimals below 0.1 Gb/s */
};

struct latency_cells {
	double min, max, typical, mean, deviation, p99, p999;
};

static bool is_timed(const struct config *config)
{
	return config->workload.end != END_BY_COUNT;
}

static bool has_cpu_column(const struct config *config)
{
	return config->output.cpu_util && is_timed(config);
}

static bool counts_flows(const struct config *config)
{
	return config->workload.test == TEST_RAW_FS_RATE;
}

static bool shows_cycles(const struct config *config)
{
	return config->output.cycles && !is_timed(config);
}

static int service_level(const struct config *config)
{
	return config->path.service_level == UNSET ? 0 : config->path.service_level;
}

static struct bandwidth_cells bandwidth_cells(const struct config *config, const struct run *run,
					      const struct rate *rate)
{
	double scale = run->size_bytes / bandwidth_unit(&config->output).bytes_per_s;
	bool sums_two = rate == &run->total && run->outbound.measured;
	double own_per_s = sums_two ? run->outbound.rate.per_s : rate->per_s;

	return (struct bandwidth_cells){
		.peak = config->output.no_peak ? 0 : rate->peak_per_s * scale,
		.average = rate->per_s * scale,
		.mpps = rate->per_s / MESSAGES_PER_MPPS,
		.fine = config->output.gbits && own_per_s * scale < 0.1,
	};
}

static double latency_units_per_ns(const struct config *config, const struct run *run)
{
	return shows_cycles(config) ? run->distribution.ticks_per_ns : 1.0 / NS_PER_US;
}

static struct latency_cells latency_cells(const struct config *config, const struct run *run)
{
	const struct latency *latency = &run->latency;
	double scale = latency_units_per_ns(config, run);

	return (struct latency_cells){
		.min = latency->min_ns * scale,
		.max = latency->max_ns * scale,
		.typical = latency->median_ns * scale,
		.mean = latency->mean_ns * scale,
		.deviation = latency->deviation_ns * scale,
		.p99 = latency->p99_ns * scale,
		.p999 = latency->p999_ns * scale,
	};
}

static double bare_value(const struct config *config, const struct run *run)
{
	if (config->output.bare == OUTPUT_LATENCY)
		return latency_cells(config, run).mean;

	struct bandwidth_cells cells = bandwidth_cells(config, run, &run->total);

	return config->output.bare == OUTPUT_BANDWIDTH ? cells.average : cells.mpps;
}

void table_print_rule(struct sink *sink, const struct config *config)
{
	const int extra_width = 163 - 87;

	sink_print(sink, "%.*s" TABLE_RULE, config->output.per_port ? extra_width : 0, TABLE_RULE);
}

static void print_bandwidth_header(struct sink *sink, const struct output_config *output)
{
	const char *unit = bandwidth_unit(output).name;

	sink_print(sink,
		   " #bytes    %s #iterations    BW peak[%s]    BW average[%s]   MsgRate[Mpps]",
		   output->service_level_column ? "#sl     " : "", unit, unit);
	for (int port = 1; output->per_port && port <= 2; port++)
		sink_print(sink, "   BW Port%d[%s]   MsgRate Port%d[Mpps]", port, unit, port);
}

static const char *latency_header(const struct config *config)
{
	if (counts_flows(config) && is_timed(config))
		return " #flows\t\tfs_avg_time[usec]    \tfps[flow per sec]";
	if (counts_flows(config))
		return " #flows\tfs_min_time[usec]\tfs_max_time[usec]\tfs_typical_time[usec]"
		       "\tfs_avg_time[usec]\tfps[flow per sec]";
	if (is_timed(config))
		return " #bytes        #iterations       t_avg[usec]    tps average";
	return " #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]"
	       "    t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec] ";
}

void table_print_header(struct sink *sink, const struct config *config)
{
	if (config->workload.latency)
		sink_print(sink, "%s", latency_header(config));
	else
		print_bandwidth_header(sink, &config->output);
	sink_print(sink, "%s\n", has_cpu_column(config) ? "    CPU_Util[%]" : "");
}

static void end_row(struct sink *sink, const struct config *config, const struct run *run)
{
	if (has_cpu_column(config))
		sink_print(sink, "\t    %-3.2f", run->cpu.machine_percent);
	sink_print(sink, "\n");
}

static void print_bandwidth_row(struct sink *sink, const struct config *config,
				const struct run *run, const struct rate *rate)
{
	struct bandwidth_cells cells = bandwidth_cells(config, run, rate);

	sink_print(sink, " %-7" PRIu32 "    ", run->size_bytes);
	if (config->output.service_level_column) {
		sink_print(sink,
			   "%d           %" PRIu64
			   "           %-7.2f            %-7.2f                  %-7.6f\n",
			   service_level(config), rate->messages, cells.peak, cells.average,
			   cells.mpps);
	} else if (config->output.per_port) {
		struct bandwidth_cells one = bandwidth_cells(config, run, &run->ports[0]);
		struct bandwidth_cells two = bandwidth_cells(config, run, &run->ports[1]);

		sink_print(sink, "%-10" PRIu64 "     %-7.2f            %-7.2f\t\t   %-7.6f",
			   rate->messages, cells.peak, cells.average, cells.mpps);
		sink_print(sink, "        %-7.2f            %-7.6f", one.average, one.mpps);
		sink_print(sink, "              %-7.2f            %-7.6f", two.average, two.mpps);
	} else if (cells.fine) {
		sink_print(sink, "%" PRIu64 "           %-7.6f            %-7.6f            %-7.6f",
			   rate->messages, cells.peak, cells.average, cells.mpps);
	} else {
		sink_print(sink, "%-10" PRIu64 "       %-7.2f            %-7.2f\t\t     %-7.6f",
			   rate->messages, cells.peak, cells.average, cells.mpps);
	}
	end_row(sink, config, run);
}

static void print_direction(struct sink *sink, const struct config *config, const struct run *run,
			    const char *side, const struct flow *flow)
{
	if (!flow->measured)
		return;
	sink_print(sink, TABLE_RULE "\n %s results:%s\n" TABLE_RULE, side,
		   config->workload.verb == VERB_ATOMIC ? "" : " ");
	table_print_header(sink, config);
	print_bandwidth_row(sink, config, run, &flow->rate);
}

static void print_bandwidth(struct sink *sink, const struct config *config, const struct run *run)
{
	print_bandwidth_row(sink, config, run, &run->total);
	if (config->output.report_both && config->workload.bidirectional &&
	    !config->workload.sweep) {
		print_direction(sink, config, run, "Local", &run->outbound);
		print_direction(sink, config, run, "Remote", &run->inbound);
	}
}

static void print_latency(struct sink *sink, const struct config *config, const struct run *run)
{
	struct latency_cells cells = latency_cells(config, run);
	double per_s = run->latency.exchanges_per_s;

	if (counts_flows(config) && is_timed(config))
		sink_print(sink, "%" PRIu64 "               %-7.2f\t\t%-7.2f", run->iterations,
			   cells.mean, per_s);
	else if (counts_flows(config))
		sink_print(sink,
			   "%" PRIu64 "          %-7.2f        \t\t%-7.2f      \t%-7.2f  \t       "
			   "\t\t%-7.2f     \t%-7.2f",
			   run->iterations, cells.min, cells.max, cells.typical, cells.mean, per_s);
	else if (is_timed(config))
		sink_print(sink, " %-7" PRIu32 "       %" PRIu64 "            %-7.2f        %-7.2f",
			   run->size_bytes, run->iterations, cells.mean, per_s);
	else
		sink_print(sink,
			   " %-7" PRIu32 " %" PRIu64 "          %-7.2f        %-7.2f      %-7.2f  "
			   "\t       %-7.2f     \t%-7.2f\t\t%-7.2f \t\t%-7.2f",
			   run->size_bytes, run->iterations, cells.min, cells.max, cells.typical,
			   cells.mean, cells.deviation, cells.p99, cells.p999);
	end_row(sink, config, run);
}

static void print_sample_list(struct sink *sink, const struct config *config, const struct run *run)
{
	const struct distribution *distribution = &run->distribution;
	double scale = distribution->ns_per_unit * latency_units_per_ns(config, run);

	sink_print(sink, "#, %s\n", shows_cycles(config) ? "cycles" : "usec");
	for (uint64_t i = 0; i < distribution->sample_count; i++)
		sink_print(sink, "%" PRIu64 ", %g\n", i + 1,
			   (double)distribution->samples[i] * scale);
}

static int compare_samples(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

/* Returns whether there were any. */
static bool print_samples(struct sink *sink, const struct config *config, const struct run *run)
{
	const struct distribution *distribution = &run->distribution;
	const struct output_config *output = &config->output;

	if (!distribution->samples || is_timed(config))
		return false;
	if (output->unsorted_samples)
		print_sample_list(sink, config, run);
	if (output->sorted_samples) {
		qsort(distribution->samples, distribution->sample_count, sizeof(uint64_t),
		      compare_samples);
		print_sample_list(sink, config, run);
	}
	return output->unsorted_samples || output->sorted_samples;
}

void table_print_row(struct sink *sink, const struct config *config, const struct run *run)
{
	bool listed = print_samples(sink, config, run);

	if (config->output.bare != OUTPUT_TABLE) {
		sink_print(sink, "%f\n", bare_value(config, run));
		return;
	}
	if (listed) {
		table_print_rule(sink, config);
		table_print_header(sink, config);
	}
	if (config->workload.latency)
		print_latency(sink, config, run);
	else
		print_bandwidth(sink, config, run);
}

void table_print_counters(struct sink *sink, const struct config *config, const struct run *run)
{
	const char *names = config->device.counters;

	if (!names || !run->counters)
		return;
	/* Those that -W names come first. */
	for (uint32_t i = 0;
	     i < run->counters->count && *(names += strspn(names, COUNTER_SEPARATORS)); i++) {
		sink_print(sink, "\t%s=%" PRIu64 "\n", run->counters->items[i].name,
			   run->counters->items[i].change);
		names += strcspn(names, COUNTER_SEPARATORS);
	}
	sink_print(sink, "\n");
}

static const char *bare_key(const struct config *config)
{
	if (config->output.bare == OUTPUT_LATENCY)
		return is_timed(config) ? "t_avg" : "avg_lat";
	return config->output.bare == OUTPUT_BANDWIDTH ? "bw_avg" : "msgRate_avg";
}

static void put_bandwidth(struct node results, const struct config *config, const struct run *run)
{
	struct bandwidth_cells cells = bandwidth_cells(config, run, &run->total);
	const char *format = cells.fine ? "%.6f" : "%.2f";

	if (config->output.service_level_column)
		node_count(results, "sl", (uint64_t)service_level(config));
	node_count(results, "n_iterations", run->total.messages);
	node_formatted(results, "BW_peak", cells.peak, format);
	node_formatted(results, "BW_average", cells.average, format);
	node_formatted(results, "MsgRate", cells.mpps, "%.6f");
}

static void put_latency(struct node results, const struct config *config, const struct run *run)
{
	struct latency_cells cells = latency_cells(config, run);

	node_count(results, "n_iterations", run->iterations);
	if (is_timed(config)) {
		node_formatted(results, "t_avg", cells.mean, "%.2f");
		node_formatted(results, "tps_average", run->latency.exchanges_per_s, "%.2f");
		return;
	}
	node_formatted(results, "t_min", cells.min, "%.2f");
	node_formatted(results, "t_max", cells.max, "%.2f");
	node_formatted(results, "t_typical", cells.typical, "%.2f");
	node_formatted(results, "t_avg", cells.mean, "%.2f");
	node_formatted(results, "t_stdev", cells.deviation, "%.2f");
	node_formatted(results, "percentile_99", cells.p99, "%.2f");
	node_formatted(results, "percentile_99.9", cells.p999, "%.2f");
}

void table_put_json(struct node results, const struct config *config, const struct run *run)
{
	if (config->output.bare != OUTPUT_TABLE) {
		node_formatted(results, bare_key(config), bare_value(config, run), "%.6f");
		return;
	}
	node_count(results, "MsgSize", run->size_bytes);
	if (config->workload.latency)
		put_latency(results, config, run);
	else
		put_bandwidth(results, config, run);
	if (has_cpu_column(config))
		node_formatted(results, "CPU_util", run->cpu.machine_percent, "%.2f");
}
