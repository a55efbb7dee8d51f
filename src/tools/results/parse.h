#pragma once

#include "tools/results/results.h"

/* Reads the one or more documents in a file's text. */
int parse_documents(struct results *results, const char *path, const char *text, size_t bytes);
