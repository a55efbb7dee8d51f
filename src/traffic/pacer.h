#pragma once

#include <stdint.h>

/*
 * A schedule of bursts. Each is due at the end of its own period, so that N messages take N over
 * the rate however few they are, and a late one does not delay the rest.
 */
struct pacer {
	double ticks_per_message; /* 0 when there is no schedule */
	uint32_t burst;
	bool poisson;
	uint64_t origin_ticks;
	double due;	    /* of the latest burst released, in ticks after the origin */
	double max_arrears; /* in ticks; a longer stall is not made up for */
	unsigned short random[3];
};

void pacer_start(struct pacer *pacer, uint64_t now);

/* How many of the `left` messages have come due since the last call. */
uint64_t pacer_release(struct pacer *pacer, uint64_t now, uint64_t left);

/* When pacer_release() will next give some. */
uint64_t pacer_next_release(const struct pacer *pacer, uint64_t left);

/* For one message at a time: takes the next one's intended time, which may have passed. */
uint64_t pacer_take_time(struct pacer *pacer);
