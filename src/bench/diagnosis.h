#pragma once

#include "bench/bench.h"

/* Each of these records the failure with its likeliest cause, and returns -1. */

/* `status` is for a failed call: a worker makes those in set-up too. */
int diagnose_fault(struct bench *bench, const struct worker *worker, int status);

int diagnose_stall(struct bench *bench, const struct worker *worker, bool sending,
		   uint64_t waited_ns);

/* Only adds hints, for a connection on which nothing has ever got through. */
void diagnose_path(const struct bench *bench, const struct worker *worker, uint32_t index);
