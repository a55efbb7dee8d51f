#pragma once

#include "base/compiler.h"

#include <stddef.h>

/*
 * Holds each distinct text once, so that equal texts have equal addresses. Control characters
 * become question marks: what a file says must not steer a terminal. Zeroed, it is empty.
 */
struct texts {
	struct lh_table *table;
	struct texts_block *blocks;
};

/*
 * Zeroed memory that lasts as long as the texts; nullptr on failure. Small lasting pieces from
 * malloc() would pin holes among json-c's passing ones, and reading would slow down as the holes
 * pile up.
 */
void *texts_allocate(struct texts *texts, size_t bytes);

/* Without memory, these record the failure and return "". */
const char *texts_keep(struct texts *texts, const char *text);
const char *texts_format(struct texts *texts, const char *format, ...) PRINTF_LIKE(2, 3);

void texts_close(struct texts *texts);
