#include "options/help.h"

#include "base/failure.h"
#include "base/version.h"
#include "options/table.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define TEXT_COLUMN 32
#define LAST_COLUMN 100

const char *help_usage(enum test test)
{
	if (test == TEST_ANY)
		return "[OPTION]...";
	return test_is_raw(test) ? "--server|--client [OPTION]..." : "[OPTION]... [HOST]";
}

bool help_offers_choice(const struct option_row *row, const struct choice *choice, enum test test)
{
	if (!strcmp(row->name, "connection"))
		return choice->value != TRANSPORT_RAW &&
		       transport_carries((enum transport)choice->value, test_verb(test));
	return true;
}

void help_argument(const struct option_row *row, enum test test, char text[VALUE_BYTES])
{
	int length = 0;

	snprintf(text, VALUE_BYTES, "%s", row->argument);
	if (strcmp(row->name, "connection") != 0)
		return;
	/* Scripts read the transports from between these brackets. */
	for (const struct choice *choice = row->choices; choice->name; choice++)
		if (help_offers_choice(row, choice, test))
			length += snprintf(text + length, (size_t)(VALUE_BYTES - length), "%c%s",
					   length ? '/' : '<', choice->name);
	snprintf(text + length, (size_t)(VALUE_BYTES - length), ">");
}

const char *help_default(const struct option_row *row)
{
	return row->default_words ? row->default_words : row->preset;
}

static void print_wrapped(const char *text, int column)
{
	while (*text) {
		int length = (int)strcspn(text, " ");

		if (column + 1 + length > LAST_COLUMN) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s%.*s", column < TEXT_COLUMN ? TEXT_COLUMN - column : 1, "",
				 length, text);
		text += length + (text[length] == ' ');
	}
	putchar('\n');
}

static void print_row(const struct option_row *row, enum test test)
{
	char text[VALUE_BYTES];
	int column = row->key ? printf("  -%c, ", row->key) : printf("      ");

	column += printf("--%s", row->name);
	if (row->argument) {
		help_argument(row, test, text);
		column += row->implied ? printf("[=%s]", text) : printf("=%s", text);
	}
	if (help_default(row))
		snprintf(text, sizeof(text), "%s (default: %s)", row->help, help_default(row));
	else
		snprintf(text, sizeof(text), "%s", row->help);
	print_wrapped(text, column < TEXT_COLUMN - 1 ? column : LAST_COLUMN);
}

static void print_group(const struct option_group *group, enum test test)
{
	bool titled = false;

	for (size_t i = 0; i < group->row_count; i++) {
		if (!option_applies(&group->rows[i], test))
			continue;
		if (!titled)
			printf("\n%s:\n", group->title);
		titled = true;
		print_row(&group->rows[i], test);
	}
}

int help_flush(void)
{
	if (fflush(stdout) || ferror(stdout))
		return fail(STATUS_SETUP, "cannot write to stdout: %s", strerror(errno));
	return 0;
}

static void print_tool_rows(const struct tool_options *tool, enum test test)
{
	if (tool->row_count)
		puts("\nOptions:");
	for (size_t i = 0; i < tool->row_count; i++)
		print_row(&tool->rows[i], test);
}

int help_print_tool(const struct tool_options *tool, const char *about)
{
	printf("Usage: %s %s\n%s\n", tool->name, tool->usage, about);
	print_tool_rows(tool, TEST_ANY);
	return help_flush();
}

int help_print(enum test test, const struct tool_options *tool)
{
	printf("Usage: %s %s\n", tool->name, tool->usage);
	if (strstr(tool->usage, "HOST"))
		puts("Without HOST, waits for a client. With it, connects to that server and runs the test.");
	print_tool_rows(tool, test);
	for (const struct option_group *const *group = option_groups; *group; group++)
		print_group(*group, test);
	puts("\nSizes take K, M or G, and times take ns, us, ms, s, m, h or d. The man page has each range.");
	return help_flush();
}

int version_print(void)
{
	printf("Version: %s\n%s\n", STOCK_LEVEL, PACKAGE_STRING);
	return help_flush();
}
