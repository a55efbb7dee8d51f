/*
 * As a tree, JSON takes over ten times its size. So the objects that hold cases and runs are walked
 * here, and json-c is given their members, and one run at a time.
 */
#include "tools/results/parse.h"

#include "base/failure.h"
#include "tools/results/readers.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Which object is being walked. */
enum level {
	LEVEL_FILE,
	LEVEL_CASE,  /* of a qualification */
	LEVEL_RESULT /* of such a case */
};

static char peek(struct scanner *scanner)
{
	scanner->next += strspn(scanner->next, " \t\r\n");
	return *scanner->next;
}

static bool take(struct scanner *scanner, char symbol)
{
	bool found = peek(scanner) == symbol;

	scanner->next += found;
	return found;
}

static int take_comma(struct scanner *scanner, char closing)
{
	return take(scanner, ',') || peek(scanner) == closing ? 0 : -1;
}

/* Like the scanner's, these functions do not record a failure of syntax. */

static int parse_object(struct scanner *scanner, struct source *source, enum level level,
			struct json_object **object);

static int parse_runs(struct scanner *scanner, struct source *source)
{
	source->has_runs = true;
	while (!take(scanner, ']')) {
		const char *start = scanner->next;
		struct json_object *run;

		if (scan_value(scanner, &run))
			return -1;

		int result = document_add_run(source, run, start, (size_t)(scanner->next - start));

		json_object_put(run);
		if (result || take_comma(scanner, ']'))
			return -1;
	}
	return 0;
}

/* NOLINTBEGIN(misc-no-recursion): once for each level */
static int parse_cases(struct scanner *scanner, struct source *file)
{
	file->has_cases = true;
	if (field(file->document, "schema") && document_check_schema(file))
		return -1;
	while (!take(scanner, ']')) {
		struct source source = { .results = file->results, .path = file->path };
		bool failed = parse_object(scanner, &source, LEVEL_CASE, &source.document) ||
			      qualification_read_case(&source);

		source_close(&source);
		if (failed || take_comma(scanner, ']'))
			return -1;
	}
	return 0;
}

static int parse_member(struct scanner *scanner, struct source *source, enum level level,
			struct json_object *object, const char *key)
{
	struct json_object *value = nullptr;
	int result;

	if (level == LEVEL_FILE && !strcmp(key, "cases") && take(scanner, '['))
		return parse_cases(scanner, source);
	if (level != LEVEL_CASE && !strcmp(key, "runs") && take(scanner, '['))
		return parse_runs(scanner, source);
	if (peek(scanner) == '{' && level == LEVEL_CASE && !strcmp(key, "result"))
		result = parse_object(scanner, source, LEVEL_RESULT, &value);
	else
		result = scan_member(scanner, key, &value);
	if (!result && json_object_object_add(object, key, value))
		result = fail_for_room();
	if (result)
		json_object_put(value);
	return result;
}

/* The caller releases the object, even after a failure. */
static int parse_object(struct scanner *scanner, struct source *source, enum level level,
			struct json_object **object)
{
	*object = json_object_new_object();
	if (!*object)
		return fail_for_room();
	if (!take(scanner, '{'))
		return -1;
	while (!take(scanner, '}')) {
		char key[KEY_BYTES];

		if (scan_key(scanner, key) || !take(scanner, ':') ||
		    parse_member(scanner, source, level, *object, key) || take_comma(scanner, '}'))
			return -1;
	}
	return 0;
}
/* NOLINTEND(misc-no-recursion) */

static int fail_for_syntax(struct scanner *scanner, const char *path, const char *text)
{
	size_t line = 1;

	for (const char *c = text; c < scanner->next; c++)
		line += *c == '\n';
	if (!peek(scanner))
		return fail(STATUS_SETUP, "%s is cut short, at line %zu", path, line);
	return fail(STATUS_SETUP, "%s, line %zu: this is not the JSON of a result", path, line);
}

static int parse_document(struct scanner *scanner, struct source *source, const char *text)
{
	size_t findings_before = source->results->findings.count;
	const char *start = scanner->next;

	if (parse_object(scanner, source, LEVEL_FILE, &source->document)) {
		if (failure_status())
			return -1;
		json_object_put(source->document);
		source->document = stock_parse_lines(&start);
		if (!source->document)
			return fail_for_syntax(scanner, source->path, text);
		scanner->next = start;
	}
	if (source->has_cases)
		return qualification_read(source, findings_before);
	if (field(source->document, "schema"))
		return document_read(source);
	if (field(source->document, "test_info"))
		return stock_read(source);
	if (field(source->document, "run") || field(source->document, "interval"))
		return fail(STATUS_SETUP, "%s is from --json-lines; use the file of --out_json",
			    source->path);
	return document_check_schema(source);
}

int parse_file(struct results *results, struct scanner *scanner, const char *path, const char *text,
	       size_t bytes)
{
	int result = scanner_start(scanner, text, bytes);

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		scanner->next += strlen(BYTE_ORDER_MARK);

	const char *start = scanner->next;

	if (!peek(scanner))
		return fail(STATUS_SETUP, "%s is empty", path);
	if (!result && peek(scanner) != '{')
		return printout_read(results, path, start);
	while (!result && peek(scanner)) {
		struct source source = { .results = results, .path = path };

		result = parse_document(scanner, &source, text);
		source_close(&source);
	}
	return result;
}
