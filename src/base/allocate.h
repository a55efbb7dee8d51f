#pragma once

#include <stddef.h>

/*
 * A zeroed array that shares no cache line with anything else; release it with free(). On failure,
 * records that there was no memory for `what`, and returns nullptr.
 */
void *allocate(size_t count, size_t element_bytes, const char *what);
