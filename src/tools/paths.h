#pragma once

#include <stdbool.h>

/* Whether both lead to the same regular file. Either may be NULL. */
bool paths_are_one_file(const char *first, const char *second);
