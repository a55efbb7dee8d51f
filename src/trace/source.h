#pragma once

#include "trace/encoder.h"
#include "trace/ring.h"

/*
 * The writer's view of one thread's ring. With a limit for slow requests, events stay in the ring
 * after they were seen, until it is known whether such a request was near.
 */
struct source {
	struct trace_ring ring;
	UNSHARED bool running; /* set by the producer before it reads the clock */
	int cpu;	       /* on which the running producer last found itself */

	UNSHARED uint16_t thread;
	uint64_t seen;	     /* a position; those from the tail to here are held */
	uint64_t last_ticks; /* of the last event seen */
	uint64_t keep_until_ticks;
	uint64_t last_ns; /* of the last event written */
};

/* Where events go, and how. */
struct drain {
	struct encoder *encoder;
	uint64_t origin_ticks;
	double ns_per_tick;
	uint64_t slow_ticks; /* 0 keeps every event */
	uint64_t margin_ticks;
	uint64_t horizon_ns; /* the last one promised */
	uint64_t latest_ns;  /* of any event written */
};

uint64_t drain_ns(const struct drain *drain, uint64_t ticks);

/* Takes up to `most` events. Returns whether more were there. */
bool source_drain(struct source *source, struct drain *drain, uint64_t most);

/* The earliest time that an event yet to be written can have. `running` as read before draining. */
uint64_t source_horizon(const struct source *source, bool running, uint64_t now_ticks);

/* Takes all that is left. The last events are kept, as they may be those before a crash. */
void source_finish(struct source *source, struct drain *drain);
