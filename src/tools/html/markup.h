#pragma once

#include "base/compiler.h"

#include <stdio.h>

/*
 * Like fprintf(), but only the format is markup: every %s is escaped, for an element or a quoted
 * attribute. It knows %s, %d, %zu, %%, and %f and %g with a precision.
 */
void html(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);
