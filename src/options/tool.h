#pragma once

#include "options/option.h"

/* For tools that build an argv for config_parse(), or take options beyond a test's. */

/* The row with this whole long name, in any letter case and with - for _; or nullptr. */
const struct option_row *option_find(const char *name);

/* Whether the option has an effect on the test. */
bool option_applies(const struct option_row *row, enum test test);

/* A tool's own options. Their `tests`, `scope` and `origin` are not looked at. */
struct tool_options {
	const char *name;  /* as --help shows it */
	const char *usage; /* what follows the name there */
	const struct option_row *rows;
	size_t row_count;
	void *values; /* what the rows' OPTION_FIELDs lie in; presets are stored there too */
	/* Without a host, this process still decides the workload, and hears its warnings. */
	bool decides_workload;
};

/* config_parse(), with the tool's options added. */
int config_parse_for_tool(struct config *config, enum test test, int argc, char **argv,
			  const struct tool_options *tool);

/*
 * For a tool that passes options on to several tests: checks each value, but no combination, and
 * fills only config->given and control.host. --help gives `about` in place of a test's options.
 * Unless nullptr, `operand` takes a first word ahead of the host. Returns as config_parse().
 */
int config_collect(struct config *config, int argc, char **argv, const struct tool_options *tool,
		   const char *about, const char **operand);

/* config_parse(), but it leaves the warnings in config->given for the caller to word. */
int config_parse_quietly(struct config *config, enum test test, int argc, char **argv);
