#pragma once

#include <json.h>

/*
 * Hands JSON to json-c a value at a time, and spares it two kinds of work:
 * - Columns of numbers are most of a result's text, and few are read. They come out empty, but
 *   for those that scanner.c lists.
 * - Runs repeat their hosts and settings word for word, so they share one parsed copy.
 */

#define REPEATED_MEMBERS 7
#define KEY_BYTES 64

/* Zeroed, it is closed. */
struct scanner {
	const char *next, *end; /* the text ends with a zero */
	struct json_tokener *tokener;
	struct span {
		const char *start, *end;
	} column; /* the inside of the next to leave out */
	struct last_member {
		char *text;
		size_t bytes;
		struct json_object *value;
	} last[REPEATED_MEMBERS];
};

int scanner_start(struct scanner *scanner, const char *text, size_t bytes);
void scanner_close(struct scanner *scanner);

/* These fail without recording it if the syntax is wrong, and leave `next` at the place. */
int scan_value(struct scanner *scanner, struct json_object **value);

/* One that is too long is cut short, as nothing reads it. */
int scan_key(struct scanner *scanner, char key[KEY_BYTES]);

/* The value of the member with that key. It may be shared, so do not change it. */
int scan_member(struct scanner *scanner, const char *key, struct json_object **value);
