#pragma once

#include "base/units.h"
#include "bench/figures.h"

/*
 * While the workers work, the main thread sleeps on the peer, the devices' events, signals and a
 * timer. Deadlines, heartbeats and sampling are here, and nowhere in the loops.
 */

/* How long after the sender's last message one of them may still arrive. */
#define DRAIN_NS (200 * NS_PER_MS)

/* Runs the prepared lanes to the end of the run. On return, no worker is running. */
int watch_traffic(struct bench *bench, struct outcome *outcome);
