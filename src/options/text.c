#include "options/values.h"

#include "base/compiler.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool value_trim(const char *text, size_t length, char trimmed[VALUE_BYTES])
{
	while (length && isspace((unsigned char)text[0]))
		text++, length--;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	if (length >= VALUE_BYTES)
		return false;
	for (size_t i = 0; i < length; i++)
		if (iscntrl((unsigned char)text[i]))
			return false;
	memcpy(trimmed, text, length);
	trimmed[length] = '\0';
	return true;
}

static int fold(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

bool name_starts_with(const char *name, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!name[i] || fold(name[i]) != fold(text[i]))
			return false;
	return true;
}

bool name_equals(const char *name, const char *text)
{
	return strlen(name) == strlen(text) && name_starts_with(name, text, strlen(text));
}

const char *read_decimal(const char *text, double *value)
{
	char *end;

	text += *text == '+';
	if (!isdigit((unsigned char)*text) && *text != '.')
		return nullptr;
	*value = strtod(text, &end);
	if (end == text || !isfinite(*value))
		return nullptr;
	return end + strspn(end, " ");
}

/* As read_decimal(), but a whole number with a leading zero is octal, as it is for stock. */
static const char *read_number(const char *text, double *value)
{
	const char *suffix = read_decimal(text, value);
	size_t digits = strspn(text, "0123456789");
	char *end;

	if (!suffix || text[0] != '0' || digits < 2 || text[digits] == '.')
		return suffix;
	*value = (double)strtoull(text, &end, 8);
	return end + strspn(end, " ");
}

static bool take_whole(double number, double min, double max, int64_t *value)
{
	if (number < min || number > max || number != floor(number))
		return false;
	*value = (int64_t)number;
	return true;
}

bool read_integer(const char *text, double min, double max, int64_t *value)
{
	bool negative = *text == '-';
	double number;
	const char *suffix = read_number(text + negative, &number);

	return suffix && !*suffix && take_whole(negative ? -number : number, min, max, value);
}

bool read_size(const char *text, double min, double max, int64_t *bytes)
{
	static const char prefixes[] = "kmgt";
	double number;
	const char *suffix = read_number(text, &number);
	const char *prefix;

	if (!suffix)
		return false;
	prefix = *suffix ? strchr(prefixes, tolower((unsigned char)*suffix)) : nullptr;
	if (prefix) {
		number = ldexp(number, 10 * (int)(prefix - prefixes + 1));
		suffix += 1 + (tolower((unsigned char)suffix[1]) == 'i');
	}
	return (!*suffix || !strcasecmp(suffix, "b")) && take_whole(number, min, max, bytes);
}

bool read_time(const char *text, uint64_t unit_ns, double *ns)
{
	const struct {
		const char *suffix;
		uint64_t ns;
	} units[] = {
		{ "", unit_ns },
		{ "ns", 1 },
		{ "nsec", 1 },
		{ "us", NS_PER_US },
		{ "usec", NS_PER_US },
		{ "\u00b5s", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "msec", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "sec", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "min", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
		{ "d", 86400 * NS_PER_S },
	};
	double number;
	const char *suffix = read_number(text, &number);

	for (size_t i = 0; suffix && i < ARRAY_LENGTH(units); i++) {
		if (!strcasecmp(suffix, units[i].suffix)) {
			*ns = round(number * (double)units[i].ns);
			return isfinite(*ns);
		}
	}
	return false;
}

bool read_list(const char *text, char separator, bool (*take)(char *item, void *field), void *field)
{
	for (;;) {
		const char *end = strchrnul(text, separator);
		char item[VALUE_BYTES];

		if (!value_trim(text, (size_t)(end - text), item) || !*item || !take(item, field))
			return false;
		if (!*end)
			return true;
		text = end + 1;
	}
}
