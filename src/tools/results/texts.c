#include "tools/results/texts.h"

#include "tools/results/list.h"

#include <linkhash.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define BLOCK_BYTES 65536

struct texts_block {
	struct texts_block *next;
	size_t left;
	alignas(double) char bytes[];
};

void *texts_allocate(struct texts *texts, size_t bytes)
{
	struct texts_block *block = texts->blocks;

	bytes = roundup(bytes, sizeof(double));
	if (!block || block->left < bytes) {
		block = calloc(1, sizeof(*block) + MAX(bytes, BLOCK_BYTES));
		if (!block) {
			fail_for_room();
			return nullptr;
		}
		*block = (struct texts_block){ texts->blocks, MAX(bytes, BLOCK_BYTES) };
		texts->blocks = block;
	}
	block->left -= bytes;
	return block->bytes + block->left;
}

static void replace_controls(char *text)
{
	for (unsigned char *c = (unsigned char *)text; *c; c++) {
		if (*c < ' ' || *c == 0x7f)
			*c = '?';
		else if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0) /* C1, in UTF-8 */
			c[0] = c[1] = '?';
	}
}

static const char *find(const struct texts *texts, const char *text)
{
	void *kept = nullptr;

	if (texts->table)
		lh_table_lookup_ex(texts->table, text, &kept);
	return kept;
}

static const char *add(struct texts *texts, const char *text)
{
	char *copy = texts_allocate(texts, strlen(text) + 1);

	if (copy)
		memcpy(copy, text, strlen(text) + 1);
	return copy && !lh_table_insert(texts->table, copy, copy) ? copy : nullptr;
}

/* Takes over the text, which is nullptr if it could not be allocated. */
static const char *adopt(struct texts *texts, char *text)
{
	const char *kept = nullptr;

	if (!texts->table)
		texts->table = lh_kchar_table_new(1024, nullptr);
	if (text && texts->table) {
		replace_controls(text);
		kept = find(texts, text);
		if (!kept)
			kept = add(texts, text);
	}
	free(text);
	if (!kept)
		fail_for_room();
	return kept ? kept : "";
}

const char *texts_keep(struct texts *texts, const char *text)
{
	const char *kept = find(texts, text);

	return kept ? kept : adopt(texts, strdup(text));
}

const char *texts_format(struct texts *texts, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = nullptr;
	va_end(arguments);
	return adopt(texts, text);
}

void texts_close(struct texts *texts)
{
	if (texts->table)
		lh_table_free(texts->table);
	for (struct texts_block *block; (block = texts->blocks);) {
		texts->blocks = block->next;
		free(block);
	}
	texts->table = nullptr;
}
