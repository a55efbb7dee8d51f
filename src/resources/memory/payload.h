#pragma once

#include "resources/memory.h"

/* Reads the pattern of --payload_file_path, once for the process: it may come through a pipe. */
int payload_load(const char *path);

/* Repeats it over the start of the region. */
int payload_fill(const struct region *region, size_t bytes);
