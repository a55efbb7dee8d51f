#pragma once

#include "bench/bench.h"

/* Runs one size once, and reports it. Runs are numbered over sizes, then repeats. */
int run_once(struct bench *bench, uint32_t index);

bool run_has_rows(const struct bench *bench);
