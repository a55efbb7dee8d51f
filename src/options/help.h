#pragma once

#include "options/tool.h"

/* These print to stdout, and fail if it cannot be written. */
int help_print(enum test test, const struct tool_options *tool);
int help_print_tool(const struct tool_options *tool, const char *about);
int version_print(void);
int help_flush(void);

/* What follows the program's name in its usage line. */
const char *help_usage(enum test test);

/* The name of the row's argument. For --connection, the transports that the test can use. */
void help_argument(const struct option_row *row, enum test test, char text[VALUE_BYTES]);

bool help_offers_choice(const struct option_row *row, const struct choice *choice, enum test test);

/* The row's default in words, or nullptr. */
const char *help_default(const struct option_row *row);
