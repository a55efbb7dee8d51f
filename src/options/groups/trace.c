#include "options/table.h"

#include "base/compiler.h"
#include "base/units.h"

#include <string.h>

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "trace", .argument = "FILE", .type = &value_path, CONFIG(trace.path),
	  .tests = ALL_TESTS, .strict = true, .origin = ORIGIN_OURS,
	  .help = "Record the queues' events in this file or pipe, for rdmaperf trace" },
	{ .name = "trace-slow", SECONDS(trace.slow_ns, 1),
	  .tests = TRAFFIC_TESTS, .strict = true, .origin = ORIGIN_OURS,
	  .help = "Keep only the events around requests slower than this, such as 500us" },
};
/* clang-format on */

static void resolve(struct draft *draft)
{
	const char *path = draft->config.trace.path;

	refuse_if(draft, "trace-slow", !path, "needs --trace");
	refuse_if(draft, "trace", path && !strcmp(path, "-"),
		  "cannot share stdout with the results; name a file or a pipe");
}

const struct option_group trace_options = { "Tracing", rows, ARRAY_LENGTH(rows), resolve };
