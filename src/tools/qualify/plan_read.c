/*
 * inih parses the plan, but is fed line by line from here. As packaged, it cuts lines at 200
 * characters and names at 50 in silence, takes any indented key for a continuation, and tells of
 * neither line numbers nor empty sections.
 */
#include "tools/qualify/plan.h"

#include "base/failure.h"

#ifdef HAVE_INIH

#include "base/log.h"
#include "base/units.h"
#include "options/values.h"
#include "tools/trial.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>

#define MAX_PLAN_BYTES MIB
#define MAX_SECTION_NAME 49
#define MAX_MISTAKES 20
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define BLANKS " \t"
#define SEPARATORS ",|"

struct reader {
	struct plan *plan;
	char *unread;	  /* the lines to come */
	const char *rest; /* of the current line */
	unsigned int line, mistakes;
	enum {
		FED_HEADER,
		FED_SECTION_START,
		FED_KEY,
		FED_CONTINUATION,
		FED_REST_OF_LINE
	} fed;
	struct plan_section *section;
	struct plan_key *key; /* nullptr after one that was refused */
	bool has_key;
	size_t key_indent;
};

static char *take_line(struct reader *reader)
{
	char *line = reader->unread, *end = line + strcspn(line, "\r\n");

	reader->unread = end + (!strncmp(end, "\r\n", 2) ? 2 : *end != '\0');
	for (char *c = line; c < end; c++)
		if (strchr(";#", *c) && (c == line || isblank((unsigned char)c[-1])))
			end = c;
	while (end > line && isblank((unsigned char)end[-1]))
		end--;
	*end = '\0';
	plan_point_at(reader->plan, ++reader->line);
	return line;
}

static bool list_is_open(const struct plan_key *key)
{
	return !key->text_length || strchr(SEPARATORS, key->text[key->text_length - 1]);
}

static bool continues_list(const struct reader *reader, const char *text, size_t indent)
{
	bool open = reader->key && reader->key->text_length && list_is_open(reader->key);
	char name[VALUE_BYTES];

	if (!reader->has_key || (indent <= reader->key_indent && !open))
		return false;
	return !value_trim(text, strcspn(text, "=:"), name) || !plan_find_key(name);
}

static int check_header(const char *text)
{
	size_t length = strcspn(text, "]");

	if (!text[length] || text[length + 1])
		return fail(STATUS_USAGE, "expected [NAME] on a line of its own, not '%.80s'",
			    text);
	if (length - 1 > MAX_SECTION_NAME || !(length - 1 - strspn(text + 1, BLANKS)))
		return fail(STATUS_USAGE, "a section's name takes 1 to %d characters",
			    MAX_SECTION_NAME);
	return 0;
}

/* Moves to the next line that says something. */
static bool advance(struct reader *reader)
{
	const char *line = "";

	while (!line[0] && *reader->unread)
		line = take_line(reader);

	size_t indent = strspn(line, BLANKS);

	reader->rest = line + indent;
	if (*reader->rest == '[') {
		reader->fed = FED_HEADER;
		reader->has_key = false;
		return !check_header(reader->rest);
	}
	reader->fed = continues_list(reader, reader->rest, indent) ? FED_CONTINUATION : FED_KEY;
	if (reader->fed == FED_KEY) {
		reader->has_key = true;
		reader->key_indent = indent;
	}
	return *line;
}

/* As much of the line as inih has room for, cut before a separator. */
static char *feed_piece(struct reader *reader, char *buffer, size_t room)
{
	const char *text = reader->rest;
	size_t length = strlen(text) > room ? room : strlen(text);
	bool indented = reader->fed == FED_CONTINUATION || reader->fed == FED_REST_OF_LINE;
	bool bare = reader->fed == FED_KEY && strcspn(text, "=:") >= length;

	while (length && !strchr(SEPARATORS, text[length]))
		length--;
	if (!length) {
		fail(STATUS_USAGE, "this line has more than %zu characters with no comma", room);
		return nullptr;
	}
	sprintf(buffer, "%s%.*s%s\n", indented ? " " : "", (int)length, text, bare ? "=" : "");
	reader->rest += length;
	return buffer;
}

static char *feed(char *buffer, int bytes, void *stream)
{
	struct reader *reader = stream;

	if (reader->mistakes >= MAX_MISTAKES || failure_status() == STATUS_SETUP)
		return nullptr;
	if (reader->fed == FED_HEADER) {
		reader->fed = FED_SECTION_START;
		return memcpy(buffer, "=\n", sizeof("=\n"));
	}
	if (*reader->rest)
		reader->fed = FED_REST_OF_LINE;
	else if (!advance(reader))
		return nullptr;
	return feed_piece(reader, buffer, (size_t)bytes - sizeof(" =\n"));
}

static int start_section(struct reader *reader, const char *name)
{
	struct plan *plan = reader->plan;
	struct plan_section *section = plan_allocate(plan, 1, sizeof(*section));
	char trimmed[VALUE_BYTES];

	if (!section)
		return -1;
	*(reader->section ? &reader->section->next : &plan->sections) = section;
	reader->section = section;
	section->line = reader->line;
	if (!value_trim(name, strlen(name), trimmed))
		return fail(STATUS_USAGE, "this section's name has a control character");
	section->name = plan_format(plan, "%s", trimmed);
	return section->name ? 0 : -1;
}

static int check_key(const struct reader *reader, const struct option_row *row, const char *name)
{
	if (!row) {
		fail(STATUS_USAGE, "unknown key '%.80s'", name);
		if (!reader->mistakes)
			log_hint("a line is KEY = VALUE, and the keys are test, case-timeout, and "
				 "the whole long options of the ib_* programs");
		return -1;
	}
	if (!reader->section)
		return fail(STATUS_USAGE, "%s comes before any section: put [global] above it",
			    row->name);
	if (!trial_takes(row))
		return fail(STATUS_USAGE, "%s cannot be set in a plan", row->name);
	for (const struct plan_key *key = reader->section->keys; key; key = key->next)
		if (key->row == row)
			return fail(STATUS_USAGE,
				    "%s is already set on line %u: join the two with a comma",
				    row->name, key->line);
	return 0;
}

static int start_key(struct reader *reader, const char *name, const char *value)
{
	const struct option_row *row = plan_find_key(name);

	reader->key = check_key(reader, row, name)
			      ? nullptr
			      : plan_add_key(reader->plan, reader->section, row, reader->line);
	return reader->key ? plan_key_append(reader->key, value) : -1;
}

static int continue_key(struct reader *reader, const char *value)
{
	struct plan_key *key = reader->key;

	if (!key)
		return 0;
	if (!list_is_open(key) && !strchr(SEPARATORS, *value) && plan_key_append(key, ", "))
		return -1;
	return plan_key_append(key, value);
}

static int take_entry(void *user, const char *section, const char *name, const char *value)
{
	struct reader *reader = user;
	int result = reader->fed == FED_SECTION_START ? start_section(reader, section)
		     : reader->fed == FED_KEY	      ? start_key(reader, name, value)
						      : continue_key(reader, value);

	reader->mistakes += result != 0;
	return true;
}

static char *load_text(struct plan *plan)
{
	char *text = plan_allocate(plan, MAX_PLAN_BYTES + 2, 1);
	FILE *file = text ? fopen(plan->path, "re") : nullptr;
	size_t bytes = file ? fread(text, 1, MAX_PLAN_BYTES + 1, file) : 0;

	if (text && (!file || ferror(file)))
		fail(STATUS_USAGE, "cannot read %s: %s", plan->path, strerror(errno));
	else if (text && strlen(text) != bytes)
		fail(STATUS_USAGE, "%s is not plain text: save it as UTF-8, not UTF-16",
		     plan->path);
	else if (bytes > MAX_PLAN_BYTES)
		fail(STATUS_USAGE, "%s is larger than the 1 MiB that a plan may take", plan->path);
	if (file)
		fclose(file);
	return failure_status() ? nullptr : text;
}

int plan_read(struct plan *plan)
{
	struct reader reader = { .plan = plan, .rest = "", .fed = FED_KEY };

	reader.unread = load_text(plan);
	if (!reader.unread)
		return -1;
	/* Text that is pasted from a web page brings these along. */
	for (char *space = reader.unread; (space = strstr(space, NO_BREAK_SPACE));)
		memset(space, ' ', strlen(NO_BREAK_SPACE));
	if (!strncmp(reader.unread, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		reader.unread += strlen(BYTE_ORDER_MARK);

	int result = ini_parse_stream(feed, &reader, take_entry, &reader);

	plan_point_at(plan, 0);
	if (result && !failure_status())
		return fail(STATUS_USAGE, "%s is not an INI file", plan->path);
	return failure_status() ? -1 : 0;
}

#else

int plan_read(struct plan *plan)
{
	return fail(STATUS_SETUP, "reading %s needs a build of rdmaperf with inih", plan->path);
}

#endif
