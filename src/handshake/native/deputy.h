#pragma once

#include "handshake/peer.h"

/*
 * A thread that serves the channel while the main thread is held up: by a reader of its output, a
 * file system, or a long fill. It never wakes while frames go out in time, and so disturbs no run.
 * All but deputy_open() do nothing for a peer that has none.
 */

int deputy_open(struct peer *peer);
void deputy_close(struct peer *peer);

/* Around each use of the channel or the session. They nest, and the second returns `result`. */
void deputy_hold(const struct peer *peer);
int deputy_release(const struct peer *peer, int result);

/* A frame has just gone, so the deputy is not needed for a while. */
void deputy_postpone(const struct peer *peer);
