#include "options/table.h"

#include "base/compiler.h"
#include "base/units.h"

#include <string.h>

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "report_gbits", FLAG(output.gbits), .tests = BANDWIDTH_TESTS,
	  .help = "Give bandwidth in Gb/s, in place of MiB/s" },
	{ .name = "output", .argument = "FIGURE", CONFIG(output.bare),
	  CHOICES({ "bandwidth", OUTPUT_BANDWIDTH }, { "message_rate", OUTPUT_MESSAGE_RATE },
		  { "latency", OUTPUT_LATENCY }),
	  .tests = ALL_TESTS,
	  .help = "Print only one number for each run: bandwidth, message_rate or latency" },
	{ .name = "out_json", FLAG(output.json), .tests = ALL_TESTS,
	  .help = "Also write the results as JSON" },
	{ .name = "out_json_file", .argument = "FILE", .type = &value_path, CONFIG(output.json_path),
	  .preset = "perftest_out.json", .tests = ALL_TESTS,
	  .help = "Write the JSON to this file; - is stdout, in place of the table" },
	{ .name = "json-lines", .argument = "FILE", .type = &value_path, CONFIG(output.json_lines_path),
	  .tests = TRAFFIC_TESTS, .strict = true, .origin = ORIGIN_OURS,
	  .help = "Write a line of JSON for each interval and run, as it ends" },
	{ .name = "interval", SECONDS(output.interval_ns, NS_PER_MS),
	  .tests = TRAFFIC_TESTS, .strict = true, .scope = SCOPE_INHERITED, .origin = ORIGIN_OURS,
	  .help = "Also print a row for each interval of this length" },
	{ .name = "noPeak", .key = 'N', FLAG(output.no_peak), .tests = BANDWIDTH_TESTS, .strict = true,
	  .help = "Do not measure the peak" },
	{ .name = "report-both", FLAG(output.report_both), .tests = IB_BANDWIDTH_TESTS,
	  .help = "With --bidirectional, add a table for each direction" },
	{ .name = "report-per-port", FLAG(output.per_port), .tests = IB_BANDWIDTH_TESTS,
	  .help = "With --dualport, add columns for each port" },
	{ .name = "percentiles", .argument = "LIST", .type = &value_percentiles, CONFIG(output),
	  .tests = LATENCY_TESTS, .strict = true, .origin = ORIGIN_OURS,
	  .help = "Also give these percentiles, such as 50,99,99.99" },
	{ .name = "draw-histogram", FLAG(output.draw_histogram),
	  .tests = LATENCY_TESTS, .strict = true, .origin = ORIGIN_OURS,
	  .help = "Draw the distribution of the samples" },
	{ .name = "report-histogrm", .alias = "report-histogram", .key = 'H',
	  FLAG(output.sorted_samples), .tests = LATENCY_TESTS, .strict = true,
	  .help = "List every sample, from the lowest to the highest" },
	{ .name = "report-unsorted", .key = 'U', FLAG(output.unsorted_samples),
	  .tests = LATENCY_TESTS, .strict = true,
	  .help = "List every sample, in the order taken" },
	{ .name = "report-cycles", .key = 'C', FLAG(output.cycles),
	  .tests = IB_LATENCY_TESTS | TEST_BIT(TEST_RAW_LAT), .strict = true,
	  .help = "Give times in ticks of the CPU's counter" },
	{ .name = "cpu_util", FLAG(output.cpu_util), .tests = ALL_TESTS,
	  .help = "In a timed run, add a column for the host's CPU load" },
	{ .name = "report-counters", .key = 'W', .argument = "LIST", .type = &value_text,
	  CONFIG(device.counters), .tests = IB_TESTS,
	  .help = "Show how far these port counters moved, such as counters/port_xmit_data" },
	{ .name = "explain", FLAG(output.explain), .tests = TRAFFIC_TESTS, .origin = ORIGIN_OURS,
	  .help = "Say what limited the result, where things ran, and which counters moved" },
	{ .name = "CPU-freq", .key = 'F', .tests = ALL_TESTS,
	  .help = "Accepted for scripts; the clock does not depend on the CPU's frequency" },
	{ .name = "help", .key = 'h', .tests = ALL_TESTS, .help = "Print the options" },
	{ .name = "version", .key = 'V', .tests = ALL_TESTS, .help = "Print the version" },
};
/* clang-format on */

static void resolve(struct draft *draft)
{
	static const char counted_only[] = "has no effect with --duration";
	struct config *config = &draft->config;
	const struct workload *workload = &config->workload;
	struct output_config *output = &config->output;
	bool counted = workload->end == END_BY_COUNT;

	output->json |= config_has(config, "out_json_file");
	refuse_if(draft, "json-lines",
		  output->json && output->json_lines_path &&
			  !strcmp(output->json_lines_path, output->json_path),
		  "cannot share stdout or a file with --out_json_file");
	yield_if(draft, "output", (output->bare == OUTPUT_LATENCY) != workload->latency,
		 workload->latency ? "must be latency in this test"
				   : "must be bandwidth or message_rate in this test");
	warn_if(draft, "output",
		(output->json && !strcmp(output->json_path, "-")) ||
			(output->json_lines_path && !strcmp(output->json_lines_path, "-")),
		"has no effect where JSON takes stdout");
	output->service_level_column = workload->test == TEST_RAW_BW && config_has(config, "sl");

	drop_if(draft, "report-histogrm", !counted, counted_only);
	drop_if(draft, "report-unsorted", !counted, counted_only);
	drop_if(draft, "report-cycles", !counted, counted_only);
	drop_if(draft, "cpu_util", counted, "has no effect without --duration");
	drop_if(draft, "report-both", !workload->bidirectional,
		"has no effect without --bidirectional");
	drop_if(draft, "report-both", workload->sweep || workload->end == END_NEVER,
		"has no effect with --all or --run_infinitely");
	yield_if(draft, "report-per-port", !workload->dual_port, "needs --dualport");

	if (workload->end == END_NEVER) {
		drop_if(draft, "interval", output->interval_ns != workload->duration_ns,
			"has no effect where --duration is the period of --run_infinitely");
		output->interval_ns = workload->duration_ns;
	}
}

const struct option_group output_options = { "Output", rows, ARRAY_LENGTH(rows), resolve };
