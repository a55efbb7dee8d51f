#include "tools/shell.h"

#include "base/allocate.h"

#include <string.h>

#define SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/%@"
#define ESCAPED_QUOTE "'\\''"

char *shell_quote(const char *word)
{
	const char *quote = *word && !word[strspn(word, SAFE)] ? "" : "'";
	char *quoted = allocate(strlen(word) + 1, strlen(ESCAPED_QUOTE), "a command");

	if (!quoted)
		return nullptr;

	char *end = stpcpy(quoted, quote);

	for (; *word; word++)
		end = *word == '\'' ? stpcpy(end, ESCAPED_QUOTE) : mempcpy(end, word, 1);
	stpcpy(end, quote);
	return quoted;
}
