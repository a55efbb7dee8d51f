#include "report/json_node.h"

#include "base/failure.h"

#include <errno.h>
#include <json.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct node tree_open_object(struct tree *tree)
{
	struct json_object *root = json_object_new_object();

	*tree = (struct tree){ .root = root, .broken = !root };
	return (struct node){ tree, root };
}

void tree_close(struct tree *tree)
{
	json_object_put(tree->root);
	*tree = (struct tree){};
}

/* To json-c, a nullptr value is null. Keys are not copied, as it leaks the copy if it cannot grow.
 */
static struct node attach(struct node parent, const char *key, struct json_object *value)
{
	struct tree *tree = parent.tree;

	if (!tree->broken)
		tree->broken = key ? json_object_object_add_ex(parent.object, key, value,
							       JSON_C_OBJECT_KEY_IS_CONSTANT)
				   : json_object_array_add(parent.object, value);
	if (!tree->broken)
		return (struct node){ tree, value };
	json_object_put(value);
	return (struct node){ tree, nullptr };
}

static struct node attach_new(struct node parent, const char *key, struct json_object *value)
{
	parent.tree->broken |= !value;
	return attach(parent, key, value);
}

struct node node_object(struct node parent, const char *key)
{
	return attach_new(parent, key, json_object_new_object());
}

struct node node_array(struct node parent, const char *key)
{
	return attach_new(parent, key, json_object_new_array());
}

struct node node_column(struct node parent, const char *key)
{
	struct node column = { parent.tree, json_object_object_get(parent.object, key) };

	return column.object ? column : node_array(parent, key);
}

void node_flag(struct node parent, const char *key, bool flag)
{
	attach_new(parent, key, json_object_new_boolean(flag));
}

void node_count(struct node parent, const char *key, uint64_t count)
{
	attach_new(parent, key, json_object_new_uint64(count));
}

void node_formatted(struct node parent, const char *key, double number, const char *format)
{
	if (!isfinite(number)) {
		attach(parent, key, nullptr);
		return;
	}

	struct json_object *value = attach_new(parent, key, json_object_new_double(number)).object;

	if (value)
		json_object_set_serializer(value, json_object_double_to_json_string, (void *)format,
					   nullptr);
}

void node_number(struct node parent, const char *key, double number)
{
	node_formatted(parent, key, number, "%.10g");
}

/* 0 if no character starts here: RFC 3629 rules out overlong forms and surrogates. */
static size_t utf8_length(const unsigned char *text)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = (size_t)__builtin_clz(~((uint32_t)text[0] << 24));
	uint32_t code = text[0] & (0x7fU >> length);

	if (!length)
		return 1;
	if (length == 1 || length > 4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3fU);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

void node_text(struct node parent, const char *key, const char *text)
{
	char *copy = strdup(text);

	for (char *next = copy; next && *next;) {
		size_t length = utf8_length((const unsigned char *)next);

		if (length)
			next += length;
		else
			*next++ = '?';
	}
	attach_new(parent, key, copy ? json_object_new_string(copy) : nullptr);
	free(copy);
}

void node_share(struct node parent, const char *key, const struct tree *tree)
{
	attach_new(parent, key, tree->broken ? nullptr : json_object_get(tree->root));
}

static int fail_for_memory(void)
{
	return fail(STATUS_SETUP, "out of memory for the JSON report");
}

static const char *serialise(const struct tree *tree, int flags)
{
	if (tree->broken)
		return nullptr;
	errno = 0;

	const char *text =
		json_object_to_json_string_ext(tree->root, flags | JSON_C_TO_STRING_NOSLASHESCAPE);

	/* When its buffer cannot grow, json-c leaves a piece out and carries on. */
	return errno == ENOMEM ? nullptr : text;
}

/* Scripts search the lines for "BW_average" and "t_avg", so no value may spell them. */
static void write_member(struct sink *sink, const char *line, const char *end)
{
	const char *value = memmem(line, (size_t)(end - line), "\":", 2);

	while (value && (value = memmem(value, (size_t)(end - value), "_av", 3))) {
		sink_write(sink, line, (size_t)(value - line));
		sink_print(sink, "\\u005f");
		line = ++value;
	}
	sink_write(sink, line, (size_t)(end - line));
}

const char *tree_text(const struct tree *tree)
{
	const char *text = serialise(tree, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);

	if (!text)
		fail_for_memory();
	return text;
}

void tree_text_write(const char *text, size_t bytes, struct sink *sink)
{
	for (const char *line = text, *limit = text + bytes; line < limit;) {
		const char *end = strchrnul(line, '\n');

		write_member(sink, line, MIN(end, limit));
		line = end + strspn(end, "\n ");
		if (line < limit &&
		    (strchr("\"{}", *line) || (*line == ']' && strchr("\"}", end[-1]))))
			sink_write(sink, "\n", 1);
	}
}

int tree_write(const struct tree *tree, struct sink *sink)
{
	const char *text = tree_text(tree);

	if (!text)
		return -1;
	tree_text_write(text, strlen(text), sink);
	sink_write(sink, "\n", 1);
	return sink_flush(sink);
}

int tree_write_line(const struct tree *tree, struct sink *sink)
{
	const char *text = serialise(tree, JSON_C_TO_STRING_PLAIN);
	char *line;
	/* One write, as a server's children may share the file. */
	int bytes = text ? asprintf(&line, "%s\n", text) : -1;

	if (bytes < 0)
		return fail_for_memory();
	sink_write(sink, line, (size_t)bytes);
	free(line);
	return sink_flush(sink);
}
