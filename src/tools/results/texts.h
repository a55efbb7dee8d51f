#pragma once

#include "base/compiler.h"

#include <stddef.h>

/*
 * Holds each distinct text once, so that equal texts have equal addresses. Control characters
 * become question marks: what a file says must not steer a terminal. Zeroed, it is empty.
 */
struct texts {
	struct lh_table *table;
};

/* Without memory, these record the failure and return "". */
const char *texts_keep(struct texts *texts, const char *text);
const char *texts_format(struct texts *texts, const char *format, ...) PRINTF_LIKE(2, 3);

void texts_close(struct texts *texts);
