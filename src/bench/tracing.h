#pragma once

#include "resources/counters.h"

/* --trace, as a test's steps see it. Without the option, these do nothing. */

struct bench;

struct tracing {
	struct counters counters; /* its own, as each reading takes the change */
	uint64_t sampled_ticks;
	uint64_t due_ns;
};

/* Creates the file. With --keep-serving, only checks that each client's can be. */
int tracing_open(const struct config *config);

/* In the process of one of --keep-serving's clients. */
int tracing_take_client(const struct config *config);

/* Once the crew is planned and pinned: writes the header, and starts the writer. */
int tracing_start(struct bench *bench);

/* Samples the counters if that is due, and lowers `wake_ns`. Fails if the trace has. */
int tracing_attend(struct tracing *tracing, uint64_t now_ns, uint64_t *wake_ns);

int tracing_sample(struct tracing *tracing);

/* After all else has been released. */
void tracing_close(struct tracing *tracing);
