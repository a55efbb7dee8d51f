#pragma once

#include "tools/results/list.h"

#include <stdbool.h>

/*
 * Reads JSON, and the near-JSON of stock perftest: keys and values without quotes, and a comma
 * before a closing bracket. It is several times faster than json-c, which a large plan needs.
 */

enum json_kind {
	JSON_WORD, /* anything without quotes; a number is converted only when asked for */
	JSON_STRING,
	JSON_ARRAY,
	JSON_OBJECT,
};

struct json_value {
	const char *key; /* in an object */
	union {
		const char *text;
		const struct json_value *items;
	};
	unsigned int count; /* of the items */
	enum json_kind kind;
};

/* The memory of values. Zeroed, it is empty. */
struct json_store {
	struct json_block *blocks;
};

/* Gives all that is in `from` to `store`. */
void json_store_adopt(struct json_store *store, struct json_store *from);
void json_store_close(struct json_store *store);

struct json_reader {
	const char *next; /* after a syntax error, its place */
	struct json_store *store;

	/*
	 * If set, each element of the outermost object's array of this name is left out of the
	 * tree, and handed to `take` with a store of its own, which is closed afterwards.
	 */
	const char *streamed_key;
	int (*take)(struct json_reader *reader, const struct json_value *element,
		    struct json_store *store);

	/* The items so far of the unfinished arrays and objects. Release it with free(). */
	struct json_value *pending;
	size_t pending_count, pending_room;
};

/* The next character that is not white space. */
char json_peek(struct json_reader *reader);

/* Reads the next value. A syntax error gives -1 with no failure recorded. */
int json_read(struct json_reader *reader, struct json_value *value);
