#include "tools/fabric/fabric.h"

#include "base/log.h"
#include "options/table.h"
#include "options/tool.h"
#include "options/values.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SLOW_BANDWIDTH_FACTOR 1.5
/* A path through more switches may well take twice as long. */
#define SLOW_LATENCY_FACTOR 3

/* Rank 0 sends no heartbeat while it works through every pair's figure. */
#define SUMMARY_NS_PER_PAIR 250

#define FIELD(member) OPTION_FIELD(struct fabric_options, member)

static const struct choice patterns[] = {
	{ "pairs", PATTERN_PAIRS },	    { "ring", PATTERN_RING },
	{ "incast", PATTERN_INCAST },	    { "outcast", PATTERN_OUTCAST },
	{ "bisection", PATTERN_BISECTION }, { "all-to-all", PATTERN_ALL_TO_ALL },
	{ "all-pairs", PATTERN_ALL_PAIRS }, {},
};

static const struct choice tests[] = {
	{ "write_bw", TEST_WRITE_BW },
	{ "read_bw", TEST_READ_BW },
	{ "send_bw", TEST_SEND_BW },
	{ "atomic_bw", TEST_ATOMIC_BW },
	{ "write_lat", TEST_WRITE_LAT },
	{ "read_lat", TEST_READ_LAT },
	{ "send_lat", TEST_SEND_LAT },
	{ "atomic_lat", TEST_ATOMIC_LAT },
	{},
};

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "test", .argument = "NAME", .type = &value_choice, FIELD(test), .choices = tests,
	  .preset = "write_bw", .help = "What each flow runs; the other options are that test's" },
	{ .name = "pattern", .argument = "NAME", .type = &value_choice, FIELD(pattern),
	  .choices = patterns, .preset = "all-pairs", .help = "Which ranks send to which" },
	{ .name = "rail", .type = &value_flag, FIELD(rail),
	  .help = "Run the pattern among the ranks of each device number, side by side" },
	{ .name = "slow", .argument = "FACTOR", .type = &value_decimal, FIELD(slow_factor),
	  .min = 1, .max = 1e9, .default_words = "1.5 for bandwidth, 3 for latency",
	  .help = "In all-pairs, a pair this many times worse than the typical one fails the test" },
};

static const char *const pair_options[] = {
	"port", "loopback", "keep-serving", "connectionless", "rdma_cm", "comm_rdma_cm", "reversed",
	"bind_source_ip", "connect-timeout", "max-clients", "max-qps", "max-threads", "max-memory",
	"dualport", "mcg", "dlid", "threads", "load", "run_infinitely", "interval", "json-lines",
	"explain", "report-counters", "report-both", "report-cycles", "report-histogrm",
	"report-unsorted", "cpu_util", "wait_destroy", "mmap", "draw-histogram", "trace",
	"trace-slow",
};
/* clang-format on */

const char *pattern_name(enum pattern_kind pattern)
{
	return patterns[pattern].name;
}

/* The test decides what the other options mean, so it is read before them. */
static int find_test(struct fabric_options *options, int argc, char **argv)
{
	static const char joined[] = "--test=";
	int result = 0;

	for (int i = 1; !result && i < argc; i++) {
		if (!strncmp(argv[i], joined, strlen(joined)))
			result = value_store(&rows[0], argv[i] + strlen(joined), options);
		else if (!strcmp(argv[i], "--test") && i + 1 < argc)
			result = value_store(&rows[0], argv[++i], options);
	}
	return result;
}

static int check_options(const struct fabric *fabric)
{
	const struct config *config = &fabric->bench.config;

	if (config->workload.test != fabric->options.test)
		return fail(STATUS_USAGE, "--test cannot be abbreviated");
	if (config->control.host && !config->control.loopback)
		return fail(STATUS_USAGE,
			    "'%.80s' is no option, and mpirun or srun names the hosts",
			    config->control.host);
	for (size_t i = 0; i < ARRAY_LENGTH(pair_options); i++)
		if (config_has(config, pair_options[i]))
			return fail(STATUS_USAGE, "--%s is only for the ib_* programs",
				    pair_options[i]);
	if (transport_is_lossy(config->workload.transport))
		return fail(
			STATUS_USAGE,
			"--connection must be a reliable one here, as loss is not counted by flow");
	if (fabric->world.size < 2 || fabric->world.size > MAX_RANKS)
		return fail(STATUS_USAGE,
			    "this takes 2 to %d ranks, not %u: start it with mpirun or srun",
			    MAX_RANKS, fabric->world.size);
	return 0;
}

/* Returns 0, 1 after --help or --version, or -1. */
static int parse(struct fabric *fabric, int argc, char **argv)
{
	struct fabric_options *options = &fabric->options;
	struct config *config = &fabric->bench.config;
	const struct tool_options tool = { "rdmaperf-fabric",  "[OPTION]...", rows,
					   ARRAY_LENGTH(rows), options,	      true };
	int result = find_test(options, argc, argv);

	if (!result)
		result = config_parse_for_tool(config, options->test, argc, argv, &tool);
	if (result || check_options(fabric))
		return result ? result : -1;
	if (!(options->slow_factor > 0))
		options->slow_factor =
			config->workload.latency ? SLOW_LATENCY_FACTOR : SLOW_BANDWIDTH_FACTOR;
	/* Here -q is of one flow, and -b adds flows. Every rank drives its own. */
	options->qps_per_flow = config_has(config, "qp") ? config->workload.qps : 1;
	options->both_ways = config->workload.bidirectional;
	config->workload.qps = options->qps_per_flow;
	config->workload.bidirectional = false;
	config->placement.threads = 1;
	config->control.host = "fabric";
	fabric->world.timeout_ns = config->control.timeout_ns + (uint64_t)SUMMARY_NS_PER_PAIR *
									fabric->world.size *
									fabric->world.size;
	return 0;
}

/* Every rank would say the same, so only the first does. */
static int parse_quietly(struct fabric *fabric, int argc, char **argv)
{
	int out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO);
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	bool quiet = out >= 0 && err >= 0 && nowhere >= 0;

	if (quiet) {
		dup2(nowhere, STDOUT_FILENO);
		dup2(nowhere, STDERR_FILENO);
	}

	int result = parse(fabric, argc, argv);

	fflush(stdout);
	if (quiet) {
		dup2(out, STDOUT_FILENO);
		dup2(err, STDERR_FILENO);
	}
	close(nowhere);
	close(out);
	close(err);
	return result;
}

int fabric_configure(struct fabric *fabric, int argc, char **argv)
{
	static char name[48];

	memset(fabric, 0, sizeof(*fabric));
	clock_start();
	/* Before MPI starts threads of its own, which must not take the signals. */
	signals_open();
	world_open(&fabric->world, &argc, &argv);

	enum {
		GOES_ON,
		ANOTHER_ENDS,
		FIRST_ENDS
	};
	int ends = GOES_ON;

	if (failure_status() || (fabric->world.rank ? parse_quietly : parse)(fabric, argc, argv))
		ends = fabric->world.rank ? ANOTHER_ENDS : FIRST_ENDS;
	snprintf(name, sizeof(name), "rdmaperf-fabric rank %u", fabric->world.rank);
	log_set_name(name);
	if (world_highest(&fabric->world, &ends))
		return -1;
	if (ends == ANOTHER_ENDS && failure_status())
		log_error("%s", failure_reason());
	return ends ? -1 : 0;
}
