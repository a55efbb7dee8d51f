#pragma once

#include "base/failure.h"
#include "base/units.h"
#include "options/table.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#undef fail
#include <cmocka.h>

/* A config points into its arguments, so these outlive it. */
static inline int parse_for(struct config *config, enum test test, const char *line,
			    const struct tool_options *tool)
{
	static char texts[4][2048];
	static unsigned int turn;
	char *text = texts[turn++ % ARRAY_LENGTH(texts)];
	char *words[64] = { "test" };
	int count = 1;

	snprintf(text, sizeof(texts[0]), "%s", line);
	for (char *word = strtok(text, " "); word; word = strtok(nullptr, " "))
		words[count++] = word;
	failure_clear();
	return tool ? config_parse_for_tool(config, test, count, words, tool)
		    : config_parse(config, test, count, words);
}

static inline struct config parse(enum test test, const char *line)
{
	struct config config;

	if (parse_for(&config, test, line, nullptr))
		fail_msg("'%s' was refused: %s", line, failure_reason());
	return config;
}

static inline void assert_reason(const char *part)
{
	if (!strstr(failure_reason(), part))
		fail_msg("'%s' is not in '%s'", part, failure_reason());
}

static inline void assert_refused(enum test test, const char *line, const char *reason)
{
	struct config config;

	if (parse_for(&config, test, line, nullptr) != -1)
		fail_msg("'%s' was accepted", line);
	assert_int_equal(failure_status(), STATUS_USAGE);
	assert_reason(reason);
}
