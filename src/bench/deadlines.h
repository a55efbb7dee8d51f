#pragma once

#include "bench/bench.h"

/* Tells a run that has stalled from one that is only slow. */

struct stall {
	const struct worker *worker; /* nullptr if none has stalled */
	bool sending;
	uint64_t waited_ns;
	bool until_end; /* the run ended before --timeout did */
};

void deadlines_start(struct crew *crew, uint64_t now_ns);

/* Leaves so much time, which has just passed, out of every lane's silence. */
void deadlines_forgive(struct crew *crew, uint64_t ns);

/* Notes each lane's progress, and lowers `next_ns` to when it should be looked at again. */
struct stall deadlines_check(struct bench *bench, bool peer_sent_all, uint64_t started_ns,
			     uint64_t *next_ns);

/*
 * For lanes that a timer has stopped without waiting for what was in flight. Their figures end at
 * the last completion, and so would hide a path that has been dead since.
 */
struct stall deadlines_check_end(const struct bench *bench);
