#include "options/table.h"

#include "base/compiler.h"
#include "base/units.h"

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "limit_bw", .key = 'w', .argument = "RATE", .type = &value_bandwidth_limit,
	  DRAFT(least_bandwidth), .tests = BANDWIDTH_TESTS,
	  .help = "Lowest average bandwidth, in the reported unit, or as a share of the link's rate such as 90%" },
	{ .name = "limit_msgrate", .key = 'y', .argument = "MPPS", .type = &value_rate_limit,
	  DRAFT(least_rate), .tests = BANDWIDTH_TESTS,
	  .help = "Lowest message rate, in millions a second" },
	{ .name = "limit-lat", .argument = "LIMITS", .type = &value_latency_limits, CONFIG(limits),
	  .tests = LATENCY_TESTS, .strict = true, .origin = ORIGIN_OURS,
	  .help = "Highest latency, such as p99=5us,max=1ms; also min, avg, median and stdev" },
	{ .name = "limit-loss", .argument = "SHARE", .type = &value_loss_limit, CONFIG(limits),
	  .tests = IB_TESTS | TEST_BIT(TEST_RAW_LAT), .strict = true, .origin = ORIGIN_OURS,
	  .help = "Highest share of messages lost, such as 0 or 0.1%" },
	{ .name = "limit-intervals", FLAG(limits.each_interval),
	  .tests = TRAFFIC_TESTS, .strict = true, .origin = ORIGIN_OURS,
	  .help = "Hold every --interval to the limits, as well as the whole run" },
};
/* clang-format on */

static void resolve(struct draft *draft)
{
	const struct config *config = &draft->config;
	struct limit_config *limits = &draft->config.limits;
	const struct rate_threshold *least = &draft->least_bandwidth;
	bool in_gbits = least->unit == THRESHOLD_GBITS ||
			(least->unit != THRESHOLD_MIB && config->output.gbits);

	if (least->unit == THRESHOLD_PERCENT)
		limits->link_share = least->number / 100;
	else
		limits->bytes_per_s = least->number * (in_gbits ? GIGABIT_BYTES : (double)MIB);
	limits->messages_per_s = draft->least_rate.number * 1e6;
	warn_if(draft, "limit_bw", least->unit == THRESHOLD_STRAY_LETTER,
		in_gbits ? "is in Gb/s, whatever letter follows the number"
			 : "is in MiB/s, whatever letter follows the number");
	warn_if(draft, "limit_msgrate", draft->least_rate.unit == THRESHOLD_STRAY_LETTER,
		"is in Mpps, whatever letter follows the number");

	refuse_if(
		draft, "limit-loss",
		config->workload.test == TEST_WRITE_BW &&
			config->workload.transport == TRANSPORT_UC && !config->workload.immediate,
		"needs --write_with_imm on UC, as plain writes cannot be counted where they land");
	refuse_if(draft, "limit-intervals", !config->output.interval_ns, "needs --interval");
	warn_if(draft, "limit-intervals",
		!config_has(config, "limit_bw") && !config_has(config, "limit_msgrate") &&
			!limits->latency_count,
		"has no effect without --limit_bw, --limit_msgrate or --limit-lat");
}

const struct option_group limit_options = { "Limits (a miss exits with 3)", rows,
					    ARRAY_LENGTH(rows), resolve };
