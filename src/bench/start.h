#pragma once

#include "bench/bench.h"

/*
 * Between two of ours, some streams are held until the threads of both sides are running: on UC
 * and UD, where a message that finds no receive is lost, and in a counted two-way run.
 */

/* Whether both directions start at one instant, so that the run can be timed as one. */
bool start_is_shared(const struct bench *bench);

bool start_is_held(const struct bench *bench);

/* Starts the prepared lanes; join the crew afterwards even if this fails. */
int start_lanes(struct bench *bench);

/* Lets held lanes go. Call it once they have all warmed up. */
int start_with_peer(struct bench *bench);
