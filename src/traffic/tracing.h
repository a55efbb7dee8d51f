#pragma once

#include "traffic/lane.h"

/* A lane's hooks for --trace. The loops call them only if the lane has a trace. */

/* Once the sender and the receiver are open. `thread` counts from 1. */
int lane_open_trace(struct lane *lane, uint32_t thread);

/* For the first `count` of the receiver's entries, once receiver_take() has dealt with them. */
void lane_trace_receives(struct lane *lane, int count, uint64_t now);
