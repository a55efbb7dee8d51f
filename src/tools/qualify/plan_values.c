/* From a key's text to its choices, each of which makes a case. */
#include "tools/qualify/plan.h"

#include "base/failure.h"
#include "base/units.h"
#include "options/table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define LEFT_OUT "default"

const struct option_row plan_test_key = { .name = "test", .argument = "TESTS", .tests = IB_TESTS };

const struct option_row plan_timeout_key = {
	.name = "case-timeout",
	.argument = "TIME",
	.type = &value_time,
	.bytes = sizeof(uint64_t),
	.min = NS_PER_MS,
	.max = 2e18,
	.unit_ns = NS_PER_S,
	.tests = IB_TESTS,
};

const struct option_row *plan_find_key(const char *name)
{
	name += strncmp(name, "--", 2) ? 0 : 2;
	if (name_equals(plan_test_key.name, name))
		return &plan_test_key;
	return name_equals(plan_timeout_key.name, name) ? &plan_timeout_key : option_find(name);
}

bool plan_key_is_own(const struct option_row *row)
{
	return row == &plan_test_key || row == &plan_timeout_key || !strcmp(row->name, "repeat");
}

/* In some values a comma has a meaning of its own, and in a limit it can only be a mistake. */
static bool commas_separate(const struct option_row *row)
{
	const struct value_type *type = row->type;

	return !type || type == &value_flag || type == &value_integer || type == &value_size ||
	       type == &value_sizes || type == &value_choice || type == &value_time ||
	       type == &value_decimal || type == &value_per_second;
}

static int read_tests(const char *text, uint64_t *tests)
{
	static const struct choice groups[] = { { "all", IB_TESTS },
						{ "bandwidth", IB_BANDWIDTH_TESTS },
						{ "latency", IB_LATENCY_TESTS } };

	for (size_t i = 0; i < ARRAY_LENGTH(groups); i++)
		if (name_equals(groups[i].name, text))
			*tests = (uint64_t)groups[i].value;
	for (enum test test = TEST_WRITE_BW; test <= TEST_ATOMIC_LAT; test++) {
		const char *program = test_program_name(test);

		if (name_equals(program, text) || name_equals(program + strlen("ib_"), text))
			*tests = TEST_BIT(test);
	}
	if (*tests)
		return 0;
	return fail(STATUS_USAGE,
		    "test takes write_bw, read_bw, send_bw, atomic_bw, the same with _lat, "
		    "bandwidth, latency or all, not '%.80s'",
		    text);
}

static int read_choice(struct plan *plan, const struct option_row *row, struct plan_choice *choice)
{
	static const char *const yes[] = { "", "yes", "true", "on", "1", nullptr };
	static const char *const no[] = { "no", "false", "off", "0", nullptr };
	const char *text = choice->text;
	bool may_be_bare = !row->argument || row->implied;
	struct draft scratch = {};

	if (row == &plan_test_key)
		return read_tests(text, &choice->number);
	if (!strcasecmp(text, LEFT_OUT) || (may_be_bare && text_is_one_of(text, no)))
		return 0;
	if (row == &plan_timeout_key)
		return value_store(row, text, &choice->number);
	/* Where there may be an argument, 1 is that argument. */
	if (may_be_bare && text_is_one_of(text, yes) &&
	    !(row->implied && isdigit((unsigned char)*text)))
		choice->word = plan_format(plan, "--%s", row->name);
	else if (!row->argument)
		return fail(STATUS_USAGE, "%s takes yes or no, not '%.80s'", row->name, text);
	else if (value_store(row, text, &scratch))
		return -1;
	else
		choice->word = plan_format(plan, "--%s=%s", row->name, text);
	choice->number = scratch.config.workload.repeats;
	choice->transport = scratch.config.workload.transport;
	return choice->word ? 0 : -1;
}

/* Takes off what may surround a list or an item: blanks, a stray comma, and a pair of quotes. */
static char *unwrap(char *text)
{
	char *end = text + strlen(text);

	text += strspn(text, " \t");
	while (end > text && strchr(" \t,", end[-1]))
		end--;
	if (end - text >= 2 && strchr("\"'", *text) &&
	    memchr(text + 1, *text, (size_t)(end - text) - 1) == end - 1)
		text++, end--;
	*end = '\0';
	return text;
}

/* Whether the comma is that of 1,024 or 65,536, and not that of a list such as 64,128. */
static bool groups_digits(const char *text, const char *comma)
{
	const char *first = comma;

	while (first > text && isdigit((unsigned char)first[-1]))
		first--;

	size_t digits = strspn(comma + 1, "0123456789");
	uint64_t joined = strtoull(first, nullptr, 10) * 1000 + strtoull(comma + 1, nullptr, 10);

	return first < comma && ((digits > 1 && comma[1] == '0') ||
				 (digits == 3 && joined > 1000 && powerof2(joined)));
}

static int refuse_grouped_digits(const struct plan_key *key)
{
	for (const char *comma = key->text; (comma = strchr(comma, ',')); comma++)
		if (groups_digits(key->text, comma))
			return fail(
				STATUS_USAGE,
				"%s = %.80s: a comma separates values, so write a number without one",
				key->row->name, key->text);
	return 0;
}

static int check_key(struct plan *plan, struct plan_key *key)
{
	const struct option_row *row = key->row;
	const char *separators = commas_separate(row) ? ",|" : "|";
	size_t most = 1;

	if (commas_separate(row) && refuse_grouped_digits(key))
		return -1;
	for (const char *c = key->text; *c; c++)
		most += strchr(separators, *c) != nullptr;
	key->choices = plan_allocate(plan, most, sizeof(*key->choices));
	if (!key->choices)
		return -1;
	for (char *rest = unwrap(key->text); rest;) {
		const char *item = unwrap(strsep(&rest, separators));

		if (*item)
			key->choices[key->choice_count++].text = item;
	}
	if (!key->choice_count && row->argument && !row->implied)
		return fail(STATUS_USAGE, "%s needs a value", row->name);
	if (!key->choice_count)
		key->choices[key->choice_count++].text = "";
	if (key->choice_count > 1 && row != &plan_test_key && plan_key_is_own(row))
		return fail(STATUS_USAGE, "%s takes one value", row->name);
	for (size_t i = 0; i < key->choice_count; i++)
		if (read_choice(plan, row, &key->choices[i]))
			return -1;
	return 0;
}

static void check_section(struct plan *plan, const struct plan_section *section)
{
	for (struct plan_key *key = section->keys; key; key = key->next) {
		plan_point_at(plan, key->line);
		check_key(plan, key);
	}
}

int plan_check_values(struct plan *plan)
{
	for (const struct plan_section *section = plan->sections; section; section = section->next)
		check_section(plan, section);
	check_section(plan, &plan->overrides);
	plan_point_at(plan, 0);
	return failure_status() ? -1 : 0;
}
