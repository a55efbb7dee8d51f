#pragma once

#include "bench/bench.h"

/* How the main thread waits for its workers, and still hears the peer, the devices and signals. */

/* By when the peer must be attended to again. */
uint64_t watch_next_heartbeat_ns(const struct bench *bench);

/* Until there is news from any of them, or `wake_ns`. Returns 0, -1, or a signal's number. */
int watch_sleep(struct bench *bench, uint64_t wake_ns);

/* Runs a step of the set-up on every worker, however long it takes. */
int watch_setup(struct bench *bench, int (*task)(struct worker *worker));
