#include "tools/results/parse.h"

#include "base/failure.h"
#include "tools/results/readers.h"

#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct parser {
	struct json_reader reader; /* first, for take_case() */
	struct results *results;
	const char *path, *text;
};

static int take_case(struct json_reader *reader, const struct json_value *entry,
		     struct json_store *store)
{
	const struct parser *parser = (struct parser *)reader;
	struct json_value so_far = { .items = reader->pending,
				     .count = (unsigned int)reader->pending_count,
				     .kind = JSON_OBJECT };
	struct source source = { parser->results, parser->path, &so_far, store, .name = NULL };

	/* Cases of a newer schema might be refused for some lesser reason. */
	if (field(&so_far, "schema") && document_check_schema(&source))
		return -1;
	source.document = entry;
	return qualification_read_case(&source);
}

static int fail_for_syntax(struct parser *parser)
{
	size_t line = 1;

	for (const char *c = parser->text; c < parser->reader.next; c++)
		line += *c == '\n';
	if (!json_peek(&parser->reader))
		return fail(STATUS_SETUP, "%s is cut short, at line %zu", parser->path, line);
	return fail(STATUS_SETUP, "%s, line %zu: this is not the JSON of a result", parser->path,
		    line);
}

static int parse_document(struct parser *parser)
{
	size_t findings_before = parser->results->findings.count;
	struct json_value document;
	struct source source = { parser->results, parser->path, &document, parser->reader.store,
				 .name = NULL };

	if (json_peek(&parser->reader) != '{' || json_read(&parser->reader, &document))
		return failure_status() ? -1 : fail_for_syntax(parser);
	if (is_array(field(&document, "cases")))
		return qualification_read(&source, findings_before);
	if (field(&document, "schema"))
		return document_read(&source);
	if (field(&document, "test_info"))
		return stock_read(&source);
	if (field(&document, "run") || field(&document, "interval"))
		return fail(STATUS_SETUP, "%s is from --json-lines; use the file of --out_json",
			    parser->path);
	return document_check_schema(&source);
}

int parse_documents(struct results *results, const char *path, const char *text)
{
	struct json_store store = { 0 };
	struct parser parser = {
		{ .next = text, .store = &store, .streamed_key = "cases", .take = take_case },
		results,
		path,
		text
	};
	int result = 0;

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		parser.reader.next += strlen(BYTE_ORDER_MARK);
	if (!json_peek(&parser.reader))
		return fail(STATUS_SETUP, "%s is empty", path);
	while (!result && json_peek(&parser.reader)) {
		result = parse_document(&parser);
		json_store_close(&store);
	}
	free(parser.reader.pending);
	return result;
}
