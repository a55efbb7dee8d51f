#pragma once

#include "bench/deadlines.h"

/* Each of these records the failure with its likeliest cause, and returns -1. */

/* `status` is for a failed call: a worker makes those in set-up too. */
int diagnose_fault(struct bench *bench, const struct worker *worker, int status);

int diagnose_stall(struct bench *bench, const struct stall *stall);

/* Only adds hints, for a connection on which nothing has ever got through. */
void diagnose_path(const struct bench *bench, const struct worker *worker, uint32_t index);
