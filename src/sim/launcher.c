/* rdmaperf-sim: runs a command with the simulator's library preloaded. */
#include "settings.h"

#include <errno.h>
#include <error.h>
#include <getopt.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define LIBRARY "librdmaperf-sim.so"

enum {
	EXIT_USAGE = 2,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127
};
enum {
	HELP_COLUMN = 32,
	MAX_OPTIONS = 64,
	FIRST_ROW = 256
};

static void help_print(void)
{
	puts("Usage: rdmaperf-sim [OPTION]... COMMAND [ARGUMENT]...\n"
	     "Run COMMAND with the software RDMA devices sim0 and sim1 in place of the host's.\n");
	for (const struct setting *row = setting_table; row->name; row++) {
		int width = printf("  --%s %s", row->name, row->argument ?: "");

		if (width >= HELP_COLUMN) {
			putchar('\n');
			width = 0;
		}
		printf("%*s%s\n", HELP_COLUMN - width, "", row->help);
	}
	printf("%-*sprint this text\n%-*sprint the version\n", HELP_COLUMN, "  --help", HELP_COLUMN,
	       "  --version");
}

static void variable_join(const char *name, const char *first, char separator, const char *second)
{
	char *value;

	if (!first || !second) {
		value = strdup(first ?: second);
	} else if (asprintf(&value, "%s%c%s", first, separator, second) < 0) {
		value = nullptr;
	}
	if (!value || setenv(name, value, 1))
		error(EXIT_FAILURE, errno, "cannot set %s", name);
	free(value);
}

static void option_take(struct settings *settings, const struct setting *row, const char *text)
{
	char line[MAX_NAME + PATH_MAX];

	if (!settings_apply(settings, row, text)) {
		if (row->max && (!strcmp(row->argument, "N") || !strcmp(row->argument, "BYTES")))
			error(EXIT_USAGE, 0, "--%s takes %s from %ju to %ju, not '%s': %s",
			      row->name, row->argument, (uintmax_t)row->min, (uintmax_t)row->max,
			      text, row->help);
		error(EXIT_USAGE, 0, "--%s takes %s, not '%s': %s", row->name, row->argument, text,
		      row->help);
	}
	snprintf(line, sizeof(line), "%s=%s", row->name, text);
	variable_join(SETTINGS_VARIABLE, getenv(SETTINGS_VARIABLE), '\n', line);
}

/* The library enforces the limit; this lets the command read it as it would the kernel's. */
static void memlock_show(uint64_t bytes)
{
	struct rlimit limit;

	if (bytes != UINT64_MAX && !getrlimit(RLIMIT_MEMLOCK, &limit)) {
		limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
		setrlimit(RLIMIT_MEMLOCK, &limit);
	}
}

/* Returns whether there is a command to run; if not, `status` is the one to end with. */
static bool options_parse(int argc, char **argv, int *status)
{
	static struct settings settings;
	struct option options[MAX_OPTIONS] = { { "help", no_argument, nullptr, 'h' },
					       { "version", no_argument, nullptr, 'V' } };
	int key;

	for (int i = 0; setting_table[i].name; i++)
		options[i + 2] =
			(struct option){ setting_table[i].name, !!setting_table[i].argument,
					 nullptr, FIRST_ROW + i };
	settings_init(&settings);
	unsetenv(SETTINGS_VARIABLE);
	while ((key = getopt_long(argc, argv, "+hV", options, nullptr)) != -1) {
		if (key >= FIRST_ROW) {
			option_take(&settings, &setting_table[key - FIRST_ROW], optarg ?: "");
			continue;
		}
		if (key == 'h')
			help_print();
		else if (key == 'V')
			puts("rdmaperf-sim " PACKAGE_VERSION);
		*status = key == '?' ? EXIT_USAGE : EXIT_SUCCESS;
		return false;
	}
	if (settings.null && settings.disturbed)
		error(EXIT_USAGE, 0, "--null carries no traffic to delay, drop or corrupt");
	memlock_show(settings.memlock_bytes);
	if (optind == argc)
		error(EXIT_USAGE, 0, "no command to run; see --help");
	return true;
}

/* Looks in the build tree, in an installed tree that was moved, and where it was installed. */
static void library_find(char path[PATH_MAX])
{
	char self[PATH_MAX] = "";
	const char *directory =
		readlink("/proc/self/exe", self, sizeof(self) - 1) > 0 ? dirname(self) : "";
	const char *places[][2] = { { directory, "/.libs" },
				    { directory, "/../lib/" PACKAGE },
				    { directory, "/../lib64/" PACKAGE },
				    { PKGLIBDIR, "" } };

	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
		if (snprintf(path, PATH_MAX, "%s%s/" LIBRARY, places[i][0], places[i][1]) >=
			    PATH_MAX ||
		    access(path, R_OK))
			continue;
		/* The loader would only warn, and the command would run on the real devices. */
		if (strpbrk(path, " :"))
			error(EXIT_FAILURE, 0, "cannot preload %s: its path has a space or a colon",
			      path);
		return;
	}
	error(EXIT_FAILURE, errno, "cannot find %s", path);
}

int main(int argc, char **argv)
{
	char library[PATH_MAX];
	int status;

	program_invocation_name = program_invocation_short_name;
	if (!options_parse(argc, argv, &status))
		return status;
	library_find(library);
	/* Last, so that a library that the caller preloads can wrap ours. */
	variable_join("LD_PRELOAD", getenv("LD_PRELOAD"), ':', library);
	/* AddressSanitizer otherwise refuses to start behind any preloaded library. */
	variable_join("ASAN_OPTIONS", "verify_asan_link_order=0", ':', getenv("ASAN_OPTIONS"));
	execvp(argv[optind], argv + optind);
	error(0, errno, "cannot run %s", argv[optind]);
	return errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
