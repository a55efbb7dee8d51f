#pragma once

#include "tools/results/results.h"
#include "tools/results/scanner.h"

/* Reads the one or more results in a file's text. One scanner serves file after file. */
int parse_file(struct results *results, struct scanner *scanner, const char *path, const char *text,
	       size_t bytes);
