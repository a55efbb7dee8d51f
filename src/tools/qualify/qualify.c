/* rdmaperf qualify: runs a plan of tests, and gives one verdict. */
#include "tools/commands.h"

#include "base/log.h"
#include "base/wait.h"
#include "options/help.h"
#include "options/table.h"
#include "tools/qualify/runner.h"
#include "tools/trial.h"

#include <stdlib.h>
#include <string.h>

struct arguments {
	const char *plan, *json_path, *junit_path;
	bool dry_run;
};

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "json", .argument = "FILE", .type = &value_path,
	  OPTION_FIELD(struct arguments, json_path),
	  .help = "Write the results as JSON, for compare and report; - is stdout" },
	{ .name = "junit", .argument = "FILE", .type = &value_path,
	  OPTION_FIELD(struct arguments, junit_path),
	  .help = "Write the outcomes as JUnit XML; - is stdout" },
	{ .name = "dry-run", .type = &value_flag, OPTION_FIELD(struct arguments, dry_run),
	  .help = "Check the plan and list the equivalent ib_* commands, with no traffic" },
};
/* clang-format on */

static int take_overrides(struct plan *plan, const struct config *given)
{
	plan->host = given->control.host;
	for (size_t i = 0; i < option_count(); i++) {
		const struct option_row *row = option_at(i);
		const char *text = given->given.options[i].own;
		struct plan_key *key;

		if (text && !strcmp(row->name, "loopback"))
			plan->loopback = true;
		else if (text && !trial_takes(row))
			return fail(STATUS_USAGE, "--%s does not apply to a plan", row->name);
		else if (text && (!(key = plan_add_key(plan, &plan->overrides, row, 0)) ||
				  plan_key_append(key, text)))
			return -1;
	}
	return 0;
}

static int read_arguments(struct arguments *arguments, struct plan *plan, int argc, char **argv)
{
	static const char about[] =
		"Runs a plan against 'rdmaperf serve' on HOST, or with both ends on this host.\n"
		"PLAN is an INI file, or one of smoke, full and soak. Any option of the ib_*\n"
		"programs, such as -d, -p or --limit_bw=90%, overrides the plan wherever it applies.";
	const struct tool_options tool = {
		.name = "rdmaperf qualify",
		.usage = "PLAN [HOST | --loopback] [OPTION]...",
		.rows = rows,
		.row_count = ARRAY_LENGTH(rows),
		.values = arguments,
	};
	struct config given;

	if (config_collect(&given, argc, argv, &tool, about, &arguments->plan) ||
	    take_overrides(plan, &given))
		return -1;
	if (!arguments->plan)
		return fail(STATUS_USAGE, "name a plan: a file, or one of smoke, full and soak");
	if (!plan->host && !plan->loopback && !arguments->dry_run)
		return fail(STATUS_USAGE,
			    "name a host that runs 'rdmaperf serve', or give --loopback");
	if (!plan->host && !plan->loopback)
		plan->host = "HOST";
	if (arguments->json_path && arguments->junit_path &&
	    !strcmp(arguments->json_path, arguments->junit_path))
		return fail(STATUS_USAGE, "--json and --junit cannot both be %s",
			    arguments->json_path);
	return 0;
}

static void list_commands(const struct plan *plan)
{
	for (const struct plan_case *one = plan->cases; one; one = one->next) {
		char *command = plan_case_command(one);

		if (!command)
			return;
		/* A line break would end the comment. */
		printf("%s  # %.*s", command, (int)strcspn(one->name, "\n"), one->name);
		if (one->repeats > 1)
			printf(", %u times", one->repeats);
		putchar('\n');
		free(command);
	}
	help_flush();
}

int qualify_main(int argc, char **argv)
{
	struct arguments arguments = {};
	struct record record = {};
	struct plan plan = {};

	if (read_arguments(&arguments, &plan, argc, argv))
		goto cleanup;

	bool refused = plan_find(&plan, arguments.plan) || plan_read(&plan) ||
		       plan_check_values(&plan) || plan_expand(&plan);

	if (arguments.dry_run && !refused)
		list_commands(&plan);
	if (arguments.dry_run)
		goto cleanup;
	if (refused)
		record_refusal(&record, &plan, arguments.json_path, arguments.junit_path);
	else if (!signals_open() &&
		 !record_open(&record, &plan, arguments.json_path, arguments.junit_path))
		runner_run(&plan, &record);
cleanup:
	record_close(&record);
	plan_close(&plan);
	return failure_status();
}
