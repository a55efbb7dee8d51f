/*
 * Writes one program's man page, or the bash completion: generate TEMPLATE PROGRAM
 *
 * @NAME@, @UPPER_NAME@ and @VERSION@ are replaced anywhere, and these lines are commands:
 *   @for PATTERN   keep the lines that follow only for the programs that match
 *   @options       the options, in roff
 *   @unsupported   the options that are refused, in roff
 *   @choices       a shell "case" branch for each option whose value is one of a list
 */
#include "base/failure.h"
#include "options/help.h"
#include "options/table.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROFF_COLUMNS 72

static void print_roff(const char *text)
{
	for (size_t column = 0; *text; text++) {
		bool breaks = *text == ' ' && column + strcspn(text + 1, " ") >= ROFF_COLUMNS;

		if (*text == '-')
			putchar('\\'), column++;
		putchar(breaks ? '\n' : *text);
		column = breaks ? 0 : column + 1;
	}
}

static void print_sentence(const char *start, const char *text)
{
	char sentence[2 * VALUE_BYTES];

	snprintf(sentence, sizeof(sentence), "%s%s.\n", start, text);
	print_roff(sentence);
}

static void print_long_name(const char *name)
{
	fputs("\\fB\\-\\-", stdout);
	print_roff(name);
	fputs("\\fR", stdout);
}

static void print_option(const struct option_row *row, enum test test)
{
	char text[VALUE_BYTES];

	puts(".TP");
	if (row->key)
		printf("\\fB\\-%c\\fR, ", row->key);
	print_long_name(row->name);
	if (row->alias) {
		fputs(", ", stdout);
		print_long_name(row->alias);
	}
	if (row->argument) {
		help_argument(row, test, text);
		printf(row->implied ? "[=\\fI%s\\fR]" : "=\\fI%s\\fR", text);
	}
	putchar('\n');
	print_sentence("", row->help);
	if (row->argument && row->type != &value_choice && !row->type->verbatim) {
		value_describe(row, text);
		print_sentence("Takes ", text);
	}
	if (help_default(row))
		print_sentence("Default: ", help_default(row));
	if (row->scope == SCOPE_INHERITED && !test_is_raw(test))
		puts("A server that is not given it takes its client's.");
}

static void print_options(enum test test)
{
	for (const struct option_group *const *group = option_groups; *group; group++) {
		bool titled = false;

		for (size_t i = 0; i < (*group)->row_count; i++) {
			if (!option_applies(&(*group)->rows[i], test))
				continue;
			if (!titled)
				printf(".SS \"%s\"\n", (*group)->title);
			titled = true;
			print_option(&(*group)->rows[i], test);
		}
	}
}

/* Neighbours that share a reason share an entry. */
static void print_unsupported(void)
{
	const struct option_row *rows = unsupported_options.rows;
	size_t count = unsupported_options.row_count;

	for (size_t i = 0; i < count; i++) {
		if (!rows[i].strict)
			continue;
		fputs(i && rows[i].help == rows[i - 1].help ? ", " : ".TP\n", stdout);
		print_long_name(rows[i].name);
		if (i + 1 == count || rows[i].help != rows[i + 1].help)
			print_sentence("\nRefused, because ", rows[i].help);
	}
}

static void print_choices(void)
{
	for (size_t i = 0; i < option_count(); i++) {
		const struct option_row *row = option_at(i);

		if (row->type != &value_choice)
			continue;
		printf("\t--%s) echo", row->name);
		for (const struct choice *choice = row->choices; choice->name; choice++)
			printf(" %s", choice->name);
		puts(" ;;");
	}
}

static void print_line(const char *line, enum test test)
{
	while (*line) {
		if (!strncmp(line, "@NAME@", strlen("@NAME@"))) {
			fputs(test_program_name(test), stdout);
			line += strlen("@NAME@");
		} else if (!strncmp(line, "@UPPER_NAME@", strlen("@UPPER_NAME@"))) {
			for (const char *letter = test_program_name(test); *letter; letter++)
				putchar(toupper((unsigned char)*letter));
			line += strlen("@UPPER_NAME@");
		} else if (!strncmp(line, "@VERSION@", strlen("@VERSION@"))) {
			fputs(PACKAGE_VERSION, stdout);
			line += strlen("@VERSION@");
		} else {
			putchar(*line++);
		}
	}
	putchar('\n');
}

static void expand(FILE *template, enum test test)
{
	char *line = nullptr;
	size_t capacity = 0;
	bool wanted = true;

	while (getline(&line, &capacity, template) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (!strncmp(line, "@for ", strlen("@for ")))
			wanted = !fnmatch(line + strlen("@for "), test_program_name(test), 0);
		else if (!wanted)
			continue;
		else if (!strcmp(line, "@options"))
			print_options(test);
		else if (!strcmp(line, "@unsupported"))
			print_unsupported();
		else if (!strcmp(line, "@choices"))
			print_choices();
		else
			print_line(line, test);
	}
	free(line);
}

static int generate(const char *path, const char *program)
{
	enum test test = TEST_WRITE_BW;
	FILE *template;

	while (test <= TEST_ANY && strcmp(program, test_program_name(test)) != 0)
		test++;
	if (test > TEST_ANY)
		return fail(STATUS_USAGE, "there is no test called %s", program);
	template = fopen(path, "r");
	if (!template)
		return fail(STATUS_SETUP, "cannot read %s: %s", path, strerror(errno));
	expand(template, test);
	fclose(template);
	return help_flush();
}

int main(int argc, char **argv)
{
	if (argc == 3)
		generate(argv[1], argv[2]);
	else
		failure_record(STATUS_USAGE, "usage: generate TEMPLATE PROGRAM");
	return failure_status();
}
