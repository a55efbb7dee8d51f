#include "tools/results/json_reader.h"

#include <json.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define BLOCK_BYTES 32768
#define MAX_DEPTH 32

struct json_block {
	struct json_block *next;
	size_t used, room;
	char bytes[];
};

static void *store_take(struct json_store *store, size_t bytes)
{
	struct json_block *block = store->blocks;

	bytes = roundup(bytes, sizeof(void *));
	if (!block || bytes > block->room - block->used) {
		block = malloc(sizeof(*block) + MAX(bytes, BLOCK_BYTES));
		if (!block) {
			fail_for_room();
			return NULL;
		}
		*block = (struct json_block){ store->blocks, 0, MAX(bytes, BLOCK_BYTES) };
		store->blocks = block;
	}
	block->used += bytes;
	return block->bytes + block->used - bytes;
}

void json_store_adopt(struct json_store *store, struct json_store *from)
{
	for (struct json_block *block; (block = from->blocks);) {
		from->blocks = block->next;
		block->next = store->blocks;
		store->blocks = block;
	}
}

void json_store_close(struct json_store *store)
{
	for (struct json_block *block; (block = store->blocks);) {
		store->blocks = block->next;
		free(block);
	}
}

static bool is_space(char c)
{
	return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

char json_peek(struct json_reader *reader)
{
	while (is_space(*reader->next))
		reader->next++;
	return *reader->next;
}

static bool skip(struct json_reader *reader, char symbol)
{
	bool found = json_peek(reader) == symbol;

	reader->next += found;
	return found;
}

static char *copy_text(struct json_reader *reader, const char *text, size_t bytes)
{
	char *copy = store_take(reader->store, bytes + 1);

	if (copy)
		*(char *)mempcpy(copy, text, bytes) = '\0';
	return copy;
}

/* Escapes are rare, so they are left to json-c. */
static const char *unescape(struct json_reader *reader, const char *quoted, size_t bytes)
{
	char *copy = copy_text(reader, quoted, bytes);
	struct json_object *string = copy ? json_tokener_parse(copy) : NULL;

	if (!string)
		return NULL;
	copy = copy_text(reader, json_object_get_string(string),
			 (size_t)json_object_get_string_len(string));
	json_object_put(string);
	return copy;
}

static const char *read_string(struct json_reader *reader)
{
	const char *start = reader->next, *end = start + 1;
	bool escaped = false;

	for (; *end && *end != '"'; end++) {
		if (*end == '\\' && end[1]) {
			escaped = true;
			end++;
		}
	}
	reader->next = end + (*end == '"');
	if (!*end)
		return NULL;
	return escaped ? unescape(reader, start, (size_t)(end - start) + 1)
		       : copy_text(reader, start + 1, (size_t)(end - start) - 1);
}

static const char *read_word(struct json_reader *reader)
{
	static const bool ends_word[UCHAR_MAX + 1] = {
		['\0'] = 1, ['\n'] = 1, ['"'] = 1, [','] = 1, [':'] = 1,
		['['] = 1,  [']'] = 1,	['{'] = 1, ['}'] = 1,
	};
	const char *start = reader->next, *end = start;

	while (!ends_word[(unsigned char)*end])
		end++;
	while (end > start && is_space(end[-1]))
		end--;
	reader->next = end;
	return end > start ? copy_text(reader, start, (size_t)(end - start)) : NULL;
}

static const char *read_text(struct json_reader *reader)
{
	return json_peek(reader) == '"' ? read_string(reader) : read_word(reader);
}

static int add_pending(struct json_reader *reader, const struct json_value *value)
{
	if (reader->pending_count == reader->pending_room) {
		size_t room = MAX(2 * reader->pending_room, 256);
		void *pending = room <= UINT_MAX
					? reallocarray(reader->pending, room, sizeof(*value))
					: NULL;

		if (!pending)
			return fail_for_room();
		reader->pending = pending;
		reader->pending_room = room;
	}
	reader->pending[reader->pending_count++] = *value;
	return 0;
}

static int read_value(struct json_reader *reader, struct json_value *value, int depth);

static int stream_element(struct json_reader *reader, int depth)
{
	struct json_store *outer = reader->store, store = { 0 };
	struct json_value element = { 0 };

	reader->store = &store;

	int result =
		read_value(reader, &element, depth) ? -1 : reader->take(reader, &element, &store);

	reader->store = outer;
	json_store_close(&store);
	return result;
}

static int read_item(struct json_reader *reader, const struct json_value *parent, int depth)
{
	struct json_value item = { 0 };

	if (parent->kind == JSON_OBJECT) {
		item.key = read_text(reader);
		if (!item.key || !skip(reader, ':'))
			return -1;
	} else if (depth == 2 && parent->key && reader->streamed_key &&
		   !strcmp(parent->key, reader->streamed_key)) {
		return stream_element(reader, depth);
	}
	return read_value(reader, &item, depth) ? -1 : add_pending(reader, &item);
}

static int read_items(struct json_reader *reader, struct json_value *value, int depth)
{
	char closing = value->kind == JSON_OBJECT ? '}' : ']';
	size_t first = reader->pending_count;

	reader->next++;
	while (!skip(reader, closing))
		if (read_item(reader, value, depth + 1) ||
		    (!skip(reader, ',') && *reader->next != closing))
			return -1;

	size_t count = reader->pending_count - first;
	struct json_value *items = store_take(reader->store, count * sizeof(*items));

	if (!items)
		return -1;
	if (count)
		memcpy(items, reader->pending + first, count * sizeof(*items));
	value->items = items;
	value->count = (unsigned int)count;
	reader->pending_count = first;
	return 0;
}

static int read_value(struct json_reader *reader, struct json_value *value, int depth)
{
	char first = json_peek(reader);

	if (first == '{' || first == '[') {
		value->kind = first == '{' ? JSON_OBJECT : JSON_ARRAY;
		return depth < MAX_DEPTH ? read_items(reader, value, depth) : -1;
	}
	value->kind = first == '"' ? JSON_STRING : JSON_WORD;
	value->text = read_text(reader);
	return value->text ? 0 : -1;
}

int json_read(struct json_reader *reader, struct json_value *value)
{
	*value = (struct json_value){ 0 };
	return read_value(reader, value, 0);
}
