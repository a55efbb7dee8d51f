#pragma once

#include "tools/compare/comparison.h"

/* The table, on stdout. */
void comparison_print(const struct comparison *comparison);

/* Without a comparison, it holds only the verdict. */
int comparison_save_json(const struct comparison *comparison, const char *path);
