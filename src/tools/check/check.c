/* rdmaperf check: is RDMA usable here, and if not, why? */
#include "tools/commands.h"

#include "base/failure.h"
#include "base/wait.h"
#include "options/table.h"
#include "tools/check/probes.h"

#include <string.h>
#include <unistd.h>

/* Only what chooses the way to the server: the messages are not the user's to change. */
static bool chooses_the_way(const struct option_row *row)
{
	const struct option_group *const groups[] = { &control_options, &device_options };

	for (size_t i = 0; i < ARRAY_LENGTH(groups); i++)
		for (size_t j = 0; j < groups[i]->row_count; j++)
			if (row == &groups[i]->rows[j])
				return row->tests == IB_TESTS || row->tests == ALL_TESTS;
	return false;
}

static int read_arguments(struct config *config, int argc, char **argv)
{
	static const char about[] =
		"Describes this host's RDMA devices, and says whether they can be used. With a HOST\n"
		"that runs 'rdmaperf serve', or --loopback, sends over each device and GID, and\n"
		"prints the options that work. It takes the connection, device and path options\n"
		"of the ib_* programs, such as -p, -d, -i, -x, -R, --tclass and --timeout.";
	const struct tool_options tool = {
		.name = "rdmaperf check",
		.usage = "[HOST | --loopback] [OPTION]...",
	};

	if (config_collect(config, argc, argv, &tool, about, nullptr))
		return -1;
	for (size_t i = 0; i < option_count(); i++)
		if (config->given.options[i].own && !chooses_the_way(option_at(i)))
			return fail(STATUS_USAGE, "--%s does not apply to %s", option_at(i)->name,
				    tool.name);
	return config_parse_for_tool(config, PROBE_TEST, argc, argv, &tool);
}

int check_main(int argc, char **argv)
{
	struct config config;
	struct survey survey;
	struct sink out;

	sink_open(&out, STDOUT_FILENO, "standard output");
	if (read_arguments(&config, argc, argv) || signals_open() ||
	    survey_take(&survey, &config, &out))
		return failure_status();
	if (config.control.host)
		probes_run(&survey, &config, &out);
	else
		sink_print(&out,
			   "RDMA is usable here; 'rdmaperf check HOST' tests the way to another\n");
	sink_flush(&out);
	return failure_status();
}
