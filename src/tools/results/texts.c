#include "tools/results/texts.h"

#include "tools/results/list.h"

#include <linkhash.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void free_text(struct lh_entry *entry)
{
	free(lh_entry_v(entry));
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
	void *kept = NULL;

	if (texts->table)
		lh_table_lookup_ex(texts->table, text, &kept);
	return kept;
}

/* Takes over the text, which is NULL if it could not be allocated. */
static const char *adopt(struct texts *texts, char *text)
{
	const char *kept = NULL;

	if (!texts->table)
		texts->table = lh_kchar_table_new(1024, free_text);
	if (text && texts->table) {
		replace_controls(text);
		kept = find(texts, text);
		if (!kept && !lh_table_insert(texts->table, text, text))
			return text;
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
		text = NULL;
	va_end(arguments);
	return adopt(texts, text);
}

void texts_close(struct texts *texts)
{
	if (texts->table)
		lh_table_free(texts->table);
	texts->table = NULL;
}
