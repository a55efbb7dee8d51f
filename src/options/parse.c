#include "options/help.h"
#include "options/table.h"

#include "base/failure.h"
#include "base/log.h"

#include <stdio.h>
#include <string.h>

/* getopt_long() would not do: it knows no ranks of abbreviations, and keeps global state. */
struct parser {
	struct config *config;
	const struct tool_options *tool;
	size_t table_rows, all_rows;  /* the tool's come last */
	const char *about, **operand; /* as for config_collect() */
	char **next, **end;
	struct draft scratch;
};

static const struct option_row *row_at(const struct parser *parser, size_t index)
{
	return index < parser->table_rows ? option_at(index)
					  : &parser->tool->rows[index - parser->table_rows];
}

/* The ways to read a long name, best first. Stock's come early, so that ours change none. */
enum reading {
	WHOLE_NAME,
	AS_NEW_STOCK,
	AS_OLD_STOCK,
	LOOSE_STOCK,
	LOOSE_ANY,
	READINGS
};

static bool row_matches(const struct option_row *row, bool ours, const char *text, size_t length,
			enum reading reading)
{
	bool as_name = name_starts_with(row->name, text, length);
	bool as_alias = row->alias && name_starts_with(row->alias, text, length);
	bool as_typed = !ours && !strncmp(row->name, text, length);

	switch (reading) {
	case WHOLE_NAME:
		return (as_name && !row->name[length]) || (as_alias && !row->alias[length]);
	case AS_NEW_STOCK:
		return as_typed && row->origin != ORIGIN_OLD_STOCK_ONLY;
	case AS_OLD_STOCK:
		return as_typed && row->origin != ORIGIN_NEW_STOCK;
	case LOOSE_STOCK:
		return !ours && as_name && row->origin != ORIGIN_OLD_STOCK_ONLY;
	default:
		return as_name || as_alias;
	}
}

static int fail_as_unknown(const struct parser *parser, const char *text, size_t length)
{
	char candidates[400] = "";
	size_t used = 0;

	for (size_t i = 0; length && i < parser->all_rows && used < sizeof(candidates); i++)
		if (row_matches(row_at(parser, i), true, text, length, LOOSE_ANY))
			used += (size_t)snprintf(candidates + used, sizeof(candidates) - used,
						 " --%s", row_at(parser, i)->name);
	if (used)
		return fail(STATUS_USAGE, "--%.*s could be any of:%s", (int)length, text,
			    candidates);
	failure_record(STATUS_USAGE, "unknown option --%.*s", length < 80 ? (int)length : 80, text);
	log_hint("--help lists the options");
	return -1;
}

static int find_long(const struct parser *parser, const char *text, size_t length, size_t *index)
{
	for (enum reading reading = WHOLE_NAME; reading < READINGS; reading++) {
		size_t matches = 0;

		for (size_t i = 0; i < parser->all_rows; i++) {
			const struct option_row *row = row_at(parser, i);
			bool ours = i >= parser->table_rows || row->origin == ORIGIN_OURS;

			if (row_matches(row, ours, text, length, reading)) {
				*index = i;
				matches++;
			}
		}
		if (matches == 1)
			return 0;
	}
	return fail_as_unknown(parser, text, length);
}

static int find_short(const struct parser *parser, char key, size_t *index)
{
	for (*index = 0; *index < parser->all_rows; ++*index)
		if (row_at(parser, *index)->key == key)
			return 0;
	failure_record(STATUS_USAGE, "unknown option -%c", key);
	log_hint("--help lists the options");
	return -1;
}

/* `value` is the one attached to the option, or nullptr. Returns as config_parse(). */
static int take_option(struct parser *parser, size_t index, const char *value)
{
	const struct option_row *row = row_at(parser, index);

	if (!row->argument && value)
		return fail(STATUS_USAGE, "--%s takes no value", row->name);
	if (!row->argument)
		value = "";
	else if (!value && row->implied)
		value = row->implied;
	else if (!value && parser->next < parser->end)
		value = *parser->next++;
	else if (!value)
		return fail(STATUS_USAGE, "--%s needs a value", row->name);

	if (index >= parser->table_rows)
		return value_store(row, value, parser->tool->values);
	if (index == option_index("help"))
		return (parser->about ? help_print_tool(parser->tool, parser->about)
				      : help_print(parser->config->given.program, parser->tool))
			       ? -1
			       : 1;
	if (index == option_index("version"))
		return version_print() ? -1 : 1;

	const char **own = &parser->config->given.options[index].own;

	/* If the last won here too, a run could pass that missed the first. */
	if (row->type == &value_latency_limits && *own && strcmp(*own, value) != 0)
		return fail(STATUS_USAGE, "give --%s once, with a comma between the limits",
			    row->name);
	*own = value;
	return value_store(row, value, &parser->scratch);
}

static int take_long(struct parser *parser, const char *text)
{
	const char *equals = strchr(text, '=');
	size_t index = 0;

	/* A script saved with CRLF leaves a carriage return on a line's last word. */
	if (find_long(parser, text, strcspn(text, "=\r"), &index))
		return -1;
	return take_option(parser, index, equals ? equals + 1 : nullptr);
}

static int take_short(struct parser *parser, const char *keys)
{
	for (; *keys && *keys != '\r'; keys++) {
		size_t index;
		int result;

		if (find_short(parser, *keys, &index))
			return -1;
		if (row_at(parser, index)->argument)
			return take_option(parser, index, keys[1] ? keys + 1 : nullptr);
		result = take_option(parser, index, nullptr);
		if (result)
			return result;
	}
	return 0;
}

static int take_host(struct config *config, const char *host)
{
	if (!host[strspn(host, " \t\r")])
		return *host == '\r' ? 0 : fail(STATUS_USAGE, "the host's name is empty");
	if (config->given.program == TEST_ANY)
		return fail(STATUS_USAGE, "a server takes no host, but got '%.80s'", host);
	if (config->control.host)
		return fail(STATUS_USAGE, "expected one host, but got '%.80s' and '%.80s'",
			    config->control.host, host);
	if (test_is_raw(config->given.program))
		log_warning("raw Ethernet needs no host; going on without '%.80s'", host);
	else
		config->control.host = host;
	return 0;
}

static int take_arguments(struct parser *parser)
{
	bool options_ended = false;
	int result = 0;

	while (!result && parser->next < parser->end) {
		const char *word = *parser->next++;
		bool plain = options_ended || word[0] != '-' || !word[1];

		if (plain && parser->operand && !*parser->operand)
			*parser->operand = word;
		else if (plain)
			result = take_host(parser->config, word);
		else if (word[1] != '-')
			result = take_short(parser, word + 1);
		else if (word[2])
			result = take_long(parser, word + 2);
		else
			options_ended = true;
	}
	return result;
}

static int collect(struct config *config, enum test test, int argc, char **argv,
		   const struct tool_options *tool, const char *about, const char **operand)
{
	struct parser parser = {
		.config = config,
		.tool = tool,
		.table_rows = option_count(),
		.all_rows = option_count() + tool->row_count,
		.about = about,
		.operand = operand,
		.next = argv + 1,
		.end = argv + argc,
	};

	*config = (struct config){ .workload.test = test, .given.program = test };
	for (const struct option_row *row = tool->rows; row && row < tool->rows + tool->row_count;
	     row++)
		if (row->preset && value_store(row, row->preset, tool->values))
			return -1;
	return take_arguments(&parser);
}

int config_collect(struct config *config, int argc, char **argv, const struct tool_options *tool,
		   const char *about, const char **operand)
{
	return collect(config, TEST_WRITE_BW, argc, argv, tool, about, operand);
}

static int parse(struct config *config, enum test test, int argc, char **argv,
		 const struct tool_options *tool)
{
	int result = collect(config, test, argc, argv, tool, nullptr, nullptr);

	if (result)
		return result;
	if (config_resolve(config, test))
		return -1;
	if (!config_offer_fits(config))
		return fail(STATUS_USAGE, "the workload's options take more than %d characters",
			    OFFER_BYTES - 1);
	return 0;
}

int config_parse_quietly(struct config *config, enum test test, int argc, char **argv)
{
	const struct tool_options plain = { .name = test_program_name(test),
					    .usage = help_usage(test) };

	return parse(config, test, argc, argv, &plain);
}

int config_parse_for_tool(struct config *config, enum test test, int argc, char **argv,
			  const struct tool_options *tool)
{
	int result = parse(config, test, argc, argv, tool);

	if (result)
		return result;
	/* What a server's options do is known only once it has its client's workload. */
	if (config->control.host || config->control.connectionless || test_is_raw(test) ||
	    tool->decides_workload)
		config_warn(config);
	return 0;
}

int config_parse(struct config *config, enum test test, int argc, char **argv)
{
	const struct tool_options plain = { .name = test_program_name(test),
					    .usage = help_usage(test) };

	return config_parse_for_tool(config, test, argc, argv, &plain);
}
