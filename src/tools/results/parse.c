/*
 * As a tree, JSON takes ten times its size. So the outermost object is walked here, and json-c is
 * given a qualification's cases one at a time.
 */
#include "tools/results/parse.h"

#include "base/failure.h"
#include "tools/results/readers.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct parser {
	struct source source;
	struct json_tokener *tokener;
	const char *start, *next, *end;
	bool has_cases;
};

static char peek(struct parser *parser)
{
	parser->next += strspn(parser->next, " \t\r\n");
	return *parser->next;
}

static bool take(struct parser *parser, char symbol)
{
	bool found = peek(parser) == symbol;

	parser->next += found;
	return found;
}

/* These fail without recording it if the syntax is wrong, and leave `next` at the place. */

static int parse_value(struct parser *parser, struct json_object **value)
{
	json_tokener_reset(parser->tokener);
	*value = json_tokener_parse_ex(parser->tokener, parser->next,
				       (int)MIN(parser->end - parser->next, INT_MAX));
	parser->next += json_tokener_get_parse_end(parser->tokener);
	return json_tokener_get_error(parser->tokener) == json_tokener_success ? 0 : -1;
}

static int parse_cases(struct parser *parser)
{
	parser->has_cases = true;
	if (field(parser->source.document, "schema") && document_check_schema(&parser->source))
		return -1;
	while (!take(parser, ']')) {
		struct source source = { .results = parser->source.results,
					 .path = parser->source.path };
		struct json_object *entry;

		if (parse_value(parser, &entry))
			return -1;
		source.document = entry;

		int result = qualification_read_case(&source);

		json_object_put(entry);
		if (result || (!take(parser, ',') && peek(parser) != ']'))
			return -1;
	}
	return 0;
}

static int parse_member(struct parser *parser, const char *key)
{
	struct json_object *value;

	if (!take(parser, ':'))
		return -1;
	if (!strcmp(key, "cases") && take(parser, '['))
		return parse_cases(parser);
	if (parse_value(parser, &value))
		return -1;
	if (!json_object_object_add(parser->source.document, key, value))
		return 0;
	json_object_put(value);
	return fail_for_room();
}

static int parse_object(struct parser *parser)
{
	if (!take(parser, '{'))
		return -1;
	while (!take(parser, '}')) {
		struct json_object *key;

		if (peek(parser) != '"' || parse_value(parser, &key))
			return -1;

		int result = parse_member(parser, text_of(key));

		json_object_put(key);
		if (result || (!take(parser, ',') && peek(parser) != '}'))
			return -1;
	}
	return 0;
}

static int fail_for_syntax(struct parser *parser)
{
	size_t line = 1;

	for (const char *c = parser->start; c < parser->next; c++)
		line += *c == '\n';
	if (!peek(parser))
		return fail(STATUS_SETUP, "%s is cut short, at line %zu", parser->source.path,
			    line);
	return fail(STATUS_SETUP, "%s, line %zu: this is not the JSON of a result",
		    parser->source.path, line);
}

static int parse_document(struct parser *parser)
{
	struct source *source = &parser->source;
	size_t findings_before = source->results->findings.count;
	const char *start = parser->next;

	if (!source->document)
		return fail_for_room();
	if (parse_object(parser)) {
		if (failure_status())
			return -1;
		json_object_put(source->document);
		source->document = stock_parse_lines(&start);
		if (!source->document)
			return fail_for_syntax(parser);
		parser->next = start;
	}
	if (parser->has_cases)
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

int parse_documents(struct results *results, const char *path, const char *text, size_t bytes)
{
	struct parser parser = { .start = text, .next = text, .end = text + bytes };
	int result = 0;

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		parser.next += strlen(BYTE_ORDER_MARK);
	if (!peek(&parser))
		return fail(STATUS_SETUP, "%s is empty", path);
	parser.tokener = json_tokener_new();
	if (!parser.tokener)
		return fail_for_room();
	while (!result && peek(&parser)) {
		parser.source = (struct source){ .results = results,
						 .path = path,
						 .document = json_object_new_object() };
		parser.has_cases = false;
		result = parse_document(&parser);
		json_object_put(parser.source.document);
	}
	json_tokener_free(parser.tokener);
	return result;
}
