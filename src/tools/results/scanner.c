#include "tools/results/scanner.h"

#include "base/compiler.h"
#include "tools/results/list.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const char *const read_columns[] = { "percent", "ns", "missed_sizes_bytes" };

static const char *const repeated_members[REPEATED_MEMBERS] = {
	"test_info", "versions", "verdict", "hosts", "setting", "options", "options_given",
};

/* Whether the bracket follows a key that is not among those. It looks no further back than `from`.
 */
static bool opens_unread_column(const char *from, const char *bracket)
{
	const char *end = bracket, *key;

	while (end > from && isspace((unsigned char)end[-1]))
		end--;
	if (end - from < 2 || *--end != ':' || *--end != '"')
		return false;
	for (key = end; key > from && (islower((unsigned char)key[-1]) ||
				       isdigit((unsigned char)key[-1]) || key[-1] == '_');)
		key--;
	for (size_t i = 0; i < ARRAY_LENGTH(read_columns); i++)
		if (!strncmp(key, read_columns[i], (size_t)(end - key)) &&
		    !read_columns[i][end - key])
			return false;
	return key > from && key < end && key[-1] == '"';
}

static struct span next_column(const struct scanner *scanner)
{
	for (const char *at = scanner->next; (at = strchr(at, '[')); at++) {
		const char *end = at + 1 + strspn(at + 1, "0123456789.,e+-nul \t\r\n");

		if (*end == ']' && end > at + 1 && opens_unread_column(scanner->next, at))
			return (struct span){ at + 1, end };
	}
	return (struct span){ scanner->end, scanner->end };
}

int scanner_start(struct scanner *scanner, const char *text, size_t bytes)
{
	scanner->next = text;
	scanner->end = text + bytes;
	scanner->column = next_column(scanner);
	if (!scanner->tokener)
		scanner->tokener = json_tokener_new();
	return scanner->tokener ? 0 : fail_for_room();
}

void scanner_close(struct scanner *scanner)
{
	for (size_t i = 0; i < REPEATED_MEMBERS; i++) {
		free(scanner->last[i].text);
		json_object_put(scanner->last[i].value);
	}
	if (scanner->tokener)
		json_tokener_free(scanner->tokener);
	*scanner = (struct scanner){};
}

int scan_value(struct scanner *scanner, struct json_object **value)
{
	struct json_tokener *tokener = scanner->tokener;

	json_tokener_reset(tokener);
	do {
		if (scanner->column.start < scanner->next)
			scanner->column = next_column(scanner);
		*value = json_tokener_parse_ex(
			tokener, scanner->next,
			(int)MIN(scanner->column.start - scanner->next, INT_MAX));
		scanner->next += json_tokener_get_parse_end(tokener);
		if (scanner->next == scanner->column.start)
			scanner->next = scanner->column.end;
	} while (json_tokener_get_error(tokener) == json_tokener_continue && *scanner->next);
	return json_tokener_get_error(tokener) == json_tokener_success ? 0 : -1;
}

int scan_key(struct scanner *scanner, char key[KEY_BYTES])
{
	if (*scanner->next != '"')
		return -1;

	const char *text = scanner->next + 1;
	size_t length = strcspn(text, "\"\\");
	struct json_object *escaped = nullptr;

	/* Each call of json-c sets up a locale, which costs more than a plain key does. */
	if (text[length] == '"') {
		scanner->next = text + length + 1;
	} else {
		if (scan_value(scanner, &escaped))
			return -1;
		text = json_object_get_string(escaped);
		length = strlen(text);
	}
	*(char *)mempcpy(key, text, MIN(length, KEY_BYTES - 1)) = '\0';
	json_object_put(escaped);
	return 0;
}

static void remember(struct last_member *last, struct span span, struct json_object *value)
{
	size_t bytes = (size_t)(span.end - span.start);
	/* What follows a number could be more of it, but a bracket ends its value for good. */
	char *text = strchr("{[", *span.start) ? strndup(span.start, bytes) : nullptr;

	if (!text)
		return;
	free(last->text);
	json_object_put(last->value);
	*last = (struct last_member){ text, bytes, json_object_get(value) };
}

int scan_member(struct scanner *scanner, const char *key, struct json_object **value)
{
	const char *start = scanner->next;
	struct last_member *last = nullptr;

	for (size_t i = 0; i < REPEATED_MEMBERS && !last; i++)
		if (!strcmp(key, repeated_members[i]))
			last = &scanner->last[i];
	if (last && last->text && !strncmp(start, last->text, last->bytes)) {
		scanner->next += last->bytes;
		*value = json_object_get(last->value);
		return 0;
	}
	if (scan_value(scanner, value))
		return -1;
	if (last)
		remember(last, (struct span){ start, scanner->next }, *value);
	return 0;
}
