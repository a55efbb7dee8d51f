#include "options/values.h"

#include "base/failure.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void value_describe(const struct option_row *row, char text[VALUE_BYTES])
{
	if (row->type->describe)
		row->type->describe(row, text);
	else
		snprintf(text, VALUE_BYTES, "%s", row->type->expects);
}

int value_store(const struct option_row *row, const char *text, void *base)
{
	void *field = (char *)base + row->at;
	char trimmed[VALUE_BYTES], expected[VALUE_BYTES];

	if (!row->type)
		return 0;
	if (row->type->verbatim ? row->type->parse(row, text, field)
				: value_trim(text, strlen(text), trimmed) &&
					  row->type->parse(row, trimmed, field))
		return 0;
	value_describe(row, expected);
	return fail(STATUS_USAGE, "--%s takes %s, not '%.80s'", row->name, expected, text);
}

static void store_integer(const struct option_row *row, void *field, int64_t value)
{
	if (row->bytes == 1)
		*(uint8_t *)field = (uint8_t)value;
	else if (row->bytes == 2)
		*(uint16_t *)field = (uint16_t)value;
	else if (row->bytes == 4)
		*(int32_t *)field = (int32_t)value;
	else
		*(int64_t *)field = value;
}

static int64_t load_integer(const struct option_row *row, const void *field)
{
	if (row->bytes == 1)
		return *(const uint8_t *)field;
	if (row->bytes == 2)
		return *(const uint16_t *)field;
	if (row->bytes == 4)
		return *(const int32_t *)field;
	return *(const int64_t *)field;
}

static bool parse_flag(const struct option_row *, const char *text, void *field)
{
	*(bool *)field = true;
	return !*text;
}

const struct value_type value_flag = { .parse = parse_flag, .expects = "no value" };

static bool parse_integer(const struct option_row *row, const char *text, void *field)
{
	int64_t value;

	if (!read_integer(text, row->min, row->max, &value))
		return false;
	store_integer(row, field, value);
	return true;
}

static void describe_integer(const struct option_row *row, char text[VALUE_BYTES])
{
	snprintf(text, VALUE_BYTES, "a whole number from %.0f to %.0f", row->min, row->max);
}

static bool format_integer(const struct option_row *row, const void *field, char text[VALUE_BYTES])
{
	int64_t value = load_integer(row, field);

	snprintf(text, VALUE_BYTES, "%" PRId64, value);
	return value != UNSET && (double)value >= row->min;
}

const struct value_type value_integer = { .parse = parse_integer,
					  .describe = describe_integer,
					  .format = format_integer };

static bool parse_size(const struct option_row *row, const char *text, void *field)
{
	int64_t bytes;

	if (!read_size(text, row->min, row->max, &bytes))
		return false;
	store_integer(row, field, bytes);
	return true;
}

static void describe_size(const struct option_row *row, char text[VALUE_BYTES])
{
	snprintf(text, VALUE_BYTES, "a size from %.0f to %.0f bytes, with an optional K, M or G",
		 row->min, row->max);
}

const struct value_type value_size = { .parse = parse_size,
				       .describe = describe_size,
				       .format = format_integer };

static bool parse_choice(const struct option_row *row, const char *text, void *field)
{
	const struct choice *found = nullptr;
	unsigned int matches = 0;

	for (const struct choice *choice = row->choices; choice->name; choice++) {
		if (!name_starts_with(choice->name, text, strlen(text)))
			continue;
		matches += !found || found->value != choice->value;
		found = choice;
	}
	if (matches != 1)
		return false;
	store_integer(row, field, found->value);
	return true;
}

static void describe_choice(const struct option_row *row, char text[VALUE_BYTES])
{
	int length = 0;

	for (const struct choice *choice = row->choices; choice->name; choice++) {
		const char *joint = choice == row->choices ? "" : choice[1].name ? ", " : " or ";

		length += snprintf(text + length, (size_t)(VALUE_BYTES - length), "%s%s", joint,
				   choice->name);
	}
}

static bool format_choice(const struct option_row *row, const void *field, char text[VALUE_BYTES])
{
	for (const struct choice *choice = row->choices; choice->name; choice++) {
		if (choice->value == load_integer(row, field)) {
			snprintf(text, VALUE_BYTES, "%s", choice->name);
			return true;
		}
	}
	return false;
}

const struct value_type value_choice = { .parse = parse_choice,
					 .describe = describe_choice,
					 .format = format_choice };

static bool parse_time(const struct option_row *row, const char *text, void *field)
{
	double ns;

	if (!read_time(text, row->unit_ns, &ns) || ns < row->min || ns > row->max)
		return false;
	*(uint64_t *)field = (uint64_t)ns;
	return true;
}

#define TIME_BYTES 32

static void write_time(uint64_t ns, char text[TIME_BYTES])
{
	static const char *const suffixes[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	for (; unit + 1 < ARRAY_LENGTH(suffixes) && ns % 1000 == 0; unit++)
		ns /= 1000;
	snprintf(text, TIME_BYTES, "%" PRIu64 "%s", ns, suffixes[unit]);
}

static void describe_time(const struct option_row *row, char text[VALUE_BYTES])
{
	char min[TIME_BYTES], max[TIME_BYTES];

	write_time((uint64_t)row->min, min);
	write_time((uint64_t)row->max, max);
	snprintf(text, VALUE_BYTES,
		 "a time from %s to %s, in %s unless ns, us, ms, s, m, h or d follows", min, max,
		 row->unit_ns == NS_PER_S ? "seconds" : "microseconds");
}

static bool format_time(const struct option_row *row, const void *field, char text[VALUE_BYTES])
{
	uint64_t ns = *(const uint64_t *)field;

	write_time(ns, text);
	return (double)ns >= row->min;
}

const struct value_type value_time = { .parse = parse_time,
				       .describe = describe_time,
				       .format = format_time };

static bool parse_decimal(const struct option_row *row, const char *text, void *field)
{
	double *value = field;
	const char *suffix = read_decimal(text, value);

	return suffix && !*suffix && *value >= row->min && *value <= row->max;
}

static void describe_decimal(const struct option_row *row, char text[VALUE_BYTES])
{
	snprintf(text, VALUE_BYTES, "a number from %g to %g", row->min, row->max);
}

const struct value_type value_decimal = { .parse = parse_decimal, .describe = describe_decimal };

static bool parse_text(const struct option_row *, const char *text, void *field)
{
	*(const char **)field = text;
	return *text;
}

const struct value_type value_text = { .parse = parse_text,
				       .expects = "text that is not empty",
				       .verbatim = true };

const struct value_type value_path = { .parse = parse_text,
				       .expects = "a file name",
				       .verbatim = true };

bool text_is_one_of(const char *text, const char *const *names)
{
	for (; *names; names++)
		if (!strcasecmp(text, *names))
			return true;
	return false;
}
