/* rdmaperf trace: its arguments. */
#include "tools/commands.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "options/values.h"
#include "tools/trace/views.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <string.h>
#include <unistd.h>

#define MAX_QPN 0xffffff

static bool add_type(char *name, void *field)
{
	for (unsigned int type = 0; type < TRACE_TYPES; type++) {
		if (name_equals(trace_declarations[type].name, name)) {
			*(uint32_t *)field |= 1U << type;
			return true;
		}
	}
	return false;
}

static bool parse_types(const struct option_row *, const char *text, void *field)
{
	*(uint32_t *)field = 0;
	return read_list(text, ',', add_type, field);
}

static void describe_types(const struct option_row *, char text[VALUE_BYTES])
{
	char *end = stpcpy(text, "a list of");

	for (unsigned int type = 0; type < TRACE_TYPES; type++)
		end = stpcpy(stpcpy(end, type ? ", " : " "), trace_declarations[type].name);
}

static const struct value_type value_types = { .parse = parse_types, .describe = describe_types };

#define ORDER(member) OPTION_FIELD(struct view_order, member)
#define TIME(member, low_ns)                                                                       \
	.argument = "TIME", .type = &value_time, ORDER(member), .min = (low_ns), .max = 2e18,      \
	.unit_ns = NS_PER_S

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "from", TIME(wanted.from_ns, 0),
	  .help = "Leave out what ended before this time in the trace" },
	{ .name = "until", TIME(wanted.until_ns, 1), .help = "Leave out what began after it" },
	{ .name = "qp", .argument = "QPN", .type = &value_integer, ORDER(wanted.qp),
	  .min = 1, .max = MAX_QPN, .help = "Take only this QP's events, such as 0x0011" },
	{ .name = "event", .argument = "LIST", .type = &value_types, ORDER(wanted.types),
	  .help = "Take only these events, such as post,complete" },
	{ .name = "slower-than", TIME(wanted.slower_ns, 1),
	  .help = "Take only requests slower than this, such as 500us" },
	{ .name = "top", .argument = "N", .type = &value_integer, ORDER(top), .min = 1, .max = 1000,
	  .help = "List so many of each kind in a report (default 10)" },
	{ .name = "help", .help = "Print this" },
};
/* clang-format on */

static const struct view {
	const char *name;
	int (*show)(const struct view_order *order);
	const char *summary;
} views[] = {
	{ "report", view_report, "the worst stalls, time spent stopped, resources never released" },
	{ "dump", view_dump, "the header and the events, as text" },
	{ "export", view_export, "Trace Event JSON, for Perfetto" },
};

static void print_help(void)
{
	puts("Usage: rdmaperf trace report|dump|export [OPTION]... FILE\n\n"
	     "Reads what a test's --trace wrote; a FILE of - is stdin.\n");
	for (size_t i = 0; i < ARRAY_LENGTH(views); i++)
		printf("  %-20s %s\n", views[i].name, views[i].summary);
	putchar('\n');
	for (const struct option_row *row = rows; row < rows + ARRAY_LENGTH(rows); row++)
		printf("  --%s %-*s %s\n", row->name, 17 - (int)strlen(row->name),
		       row->argument ? row->argument : "", row->help);
}

static int fail_usage(void)
{
	log_hint("'rdmaperf trace --help' describes the command");
	return -1;
}

/* Returns 1 after --help. */
static int take_options(struct view_order *order, int argc, char **argv)
{
	struct option options[ARRAY_LENGTH(rows) + 1] = {};
	int key, index = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(rows); i++)
		options[i] = (struct option){ rows[i].name, rows[i].argument != nullptr, nullptr,
					      rows[i].argument ? 0 : 'h' };
	while ((key = getopt_long(argc, argv, ":h", options, &index)) != -1) {
		if (key == 'h') {
			print_help();
			return 1;
		}
		if (key) {
			fail(STATUS_USAGE,
			     key == ':' ? "%.80s needs a value" : "unknown option %.80s",
			     argv[optind - 1]);
			return fail_usage();
		}
		if (value_store(&rows[index], optarg, order))
			return -1;
	}
	if (order->wanted.until_ns && order->wanted.until_ns < order->wanted.from_ns)
		return fail(STATUS_USAGE, "--until is before --from");
	return 0;
}

static int show(const struct view *view, struct view_order *order, const char *path)
{
	bool is_stdin = !strcmp(path, "-");

	order->name = is_stdin ? "the input" : path;
	order->fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	if (order->fd < 0)
		return fail(STATUS_SETUP, "cannot read %s: %s", path, strerror(errno));

	int result = view->show(order);

	close(order->fd);
	return result;
}

static int take_operands(struct view_order *order, int count, char **words)
{
	for (size_t i = 0; count == 2 && i < ARRAY_LENGTH(views); i++)
		if (name_equals(views[i].name, words[0]))
			return show(&views[i], order, words[1]);
	fail(STATUS_USAGE, "expected report, dump or export, and then one file");
	return fail_usage();
}

int trace_main(int argc, char **argv)
{
	struct view_order order = { .to = stdout, .top = 10 };

	if (!take_options(&order, argc, argv))
		take_operands(&order, argc - optind, argv + optind);
	if (fflush(stdout) || !failure_status())
		view_check_output(stdout);
	return failure_status();
}
