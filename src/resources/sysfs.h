#pragma once

#include "base/compiler.h"

/* The number that a file starts with, or `fallback` if there is no such file or number. */
double sysfs_number(double fallback, const char *path_format, ...) PRINTF_LIKE(2, 3);
