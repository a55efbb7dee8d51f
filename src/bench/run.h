#pragma once

#include "bench/bench.h"

/* Runs one size once, and reports it. Runs are numbered over sizes, then repeats. */
int run_once(struct bench *bench, uint32_t index);

/* `gate` is zeroed, and must outlive the run. */
int run_prepare_lanes(struct bench *bench, bool first_run, uint32_t size_bytes, struct gate *gate);

bool run_has_rows(const struct bench *bench);
