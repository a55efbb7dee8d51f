/* The rdmaperf command: all that is not one test. */
#include "tools/commands.h"

#include "base/failure.h"
#include "base/log.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct command {
	const char *name;
	int (*main)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "check", check_main, "say whether RDMA is usable here, and which options reach a host" },
	{ "qualify", qualify_main, "run a plan of tests, and give one verdict" },
	{ "serve", serve_main, "be the server for any of the eight tests, client after client" },
	{ "compare", compare_main, "find regressions between a baseline and new results" },
	{ "report", report_main, "write results as one HTML page" },
	{ "trace", trace_main, "find the stalls in what a test's --trace wrote" },
};

static void print_usage(FILE *to)
{
	fputs("Usage: rdmaperf COMMAND [ARGUMENT]...\n\n", to);
	for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
		fprintf(to, "  %-9s %s\n", commands[i].name, commands[i].summary);
	fputs("\n'rdmaperf COMMAND --help' describes a command.\n", to);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return STATUS_USAGE;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
		if (!strcasecmp(argv[1], commands[i].name))
			return commands[i].main(argc - 1, argv + 1);
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts(PACKAGE_STRING);
	} else if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		print_usage(stdout);
	} else {
		log_error("there is no command '%.80s'", argv[1]);
		print_usage(stderr);
		return STATUS_USAGE;
	}
	return fflush(stdout) ? STATUS_SETUP : STATUS_PASSED;
}
