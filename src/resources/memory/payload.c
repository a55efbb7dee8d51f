#include "resources/memory/payload.h"

#include "base/failure.h"
#include "base/units.h"

#include <assert.h>
#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_PATTERN_MIB 16
#define WORD_DIGITS 8
#define TOKEN_BYTES 24
#define UTF8_MARK "\xef\xbb\xbf"

/* A short pattern is repeated up to this, so that filling a GPU's buffer takes few copies. */
#define BATCH_BYTES (256 * KIB)

static uint32_t pattern[MAX_PATTERN_MIB * MIB / sizeof(uint32_t)];
static size_t pattern_words;

struct reader {
	FILE *file;
	const char *path;
	unsigned int line;
};

static bool is_separator(int c)
{
	return isspace(c) || c == ',' || c == ';' || c == '"' || c == '\'';
}

/* Gives the next token's length, or 0 at the end. One that is too long is cut short. */
static size_t read_token(struct reader *reader, char token[TOKEN_BYTES])
{
	size_t length = 0;
	int c;

	while (length < TOKEN_BYTES - 1 && (c = getc(reader->file)) != EOF) {
		if (!is_separator(c)) {
			token[length++] = (char)c;
			if (length == strlen(UTF8_MARK) && !memcmp(token, UTF8_MARK, length))
				length = 0;
		} else if (length) {
			ungetc(c, reader->file);
			break;
		} else if (c == '\n') {
			reader->line++;
		}
	}
	token[length] = '\0';
	return length;
}

static int refuse_token(const struct reader *reader, const char *token, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!isprint((unsigned char)token[i]))
			return fail(
				STATUS_USAGE,
				"--payload_file_path: %s, line %u: byte 0x%02x is not ASCII text",
				reader->path, reader->line, (unsigned char)token[i]);
	return fail(STATUS_USAGE,
		    "--payload_file_path: %s, line %u: '%s' is not 0x and up to %d hex digits",
		    reader->path, reader->line, token, WORD_DIGITS);
}

static int read_words(struct reader *reader)
{
	char token[TOKEN_BYTES];
	size_t length;

	while ((length = read_token(reader, token))) {
		if (length <= 2 || length > 2 + WORD_DIGITS || strncasecmp(token, "0x", 2) != 0 ||
		    strspn(token + 2, "0123456789abcdefABCDEF") != length - 2)
			return refuse_token(reader, token, length);
		if (pattern_words == ARRAY_LENGTH(pattern))
			return fail(STATUS_USAGE,
				    "--payload_file_path: %s has over %d MiB of words",
				    reader->path, MAX_PATTERN_MIB);
		pattern[pattern_words++] = htole32((uint32_t)strtoul(token, nullptr, 16));
	}
	if (ferror(reader->file))
		return fail(STATUS_SETUP, "--payload_file_path: cannot read %s: %s", reader->path,
			    strerror(errno));
	if (!pattern_words)
		return fail(STATUS_USAGE,
			    "--payload_file_path: %s has no words, such as 0x1234abcd",
			    reader->path);
	return 0;
}

int payload_load(const char *path)
{
	struct reader reader = { .path = path, .line = 1 };
	int result;

	if (pattern_words)
		return 0;
	reader.file = fopen(path, "re");
	if (!reader.file)
		return fail(STATUS_SETUP, "--payload_file_path: cannot open %s: %s", path,
			    strerror(errno));
	result = read_words(&reader);
	fclose(reader.file);
	if (result) {
		pattern_words = 0;
		return -1;
	}
	for (; pattern_words * sizeof(*pattern) < BATCH_BYTES; pattern_words *= 2)
		memcpy(pattern + pattern_words, pattern, pattern_words * sizeof(*pattern));
	return 0;
}

int payload_fill(const struct region *region, size_t bytes)
{
	size_t step = pattern_words * sizeof(*pattern);

	assert(step);
	for (size_t done = 0; done < bytes; done += step)
		if (region_write(region, region->address + done, pattern, MIN(step, bytes - done)))
			return -1;
	return 0;
}
