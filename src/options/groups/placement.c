#include "options/table.h"

#include "base/compiler.h"
#include "base/units.h"

#include <sys/param.h>

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "threads", .argument = "N", INTEGER(placement.threads, 1, 1024), .preset = "1",
	  .default_words = "one for each device", .tests = IB_BANDWIDTH_TESTS, .strict = true,
	  .scope = SCOPE_INHERITED, .origin = ORIGIN_OURS,
	  .help = "Spread the QPs over this many threads, each pinned near its device" },
	{ .name = "pin_cores", .argument = "CPUS", .type = &value_cpus, CONFIG(placement.cpus),
	  .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Run only on these CPUs, such as 0-3,8" },
	{ .name = "numa_node", .argument = "N", INTEGER(placement.numa_node, 0, 1023),
	  .default_words = "the device's", .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Run and allocate on this NUMA node" },
	{ .name = "disable_numa", FLAG(placement.disable_numa),
	  .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Bind to no NUMA node" },
};
/* clang-format on */

static void resolve(struct draft *draft)
{
	struct config *config = &draft->config;
	struct placement_config *placement = &config->placement;

	placement->has_cpus = config_has(config, "pin_cores");
	drop_if(draft, "numa_node", placement->disable_numa, "has no effect with --disable_numa");
	refuse_if(draft, "numa_node", placement->has_cpus, "cannot be used with --pin_cores");

	warn_if(draft, "threads", placement->threads > config->workload.qps,
		"is cut to one for each QP");
	warn_if(draft, "threads", placement->threads < config->device.count,
		"is raised to one for each device");
	placement->pin_threads = config_has(config, "threads") || config->device.count > 1;
	placement->threads =
		MIN(MAX(placement->threads, config->device.count), config->workload.qps);
}

const struct option_group placement_options = { "Threads and placement", rows, ARRAY_LENGTH(rows),
						resolve };
