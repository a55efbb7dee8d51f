#pragma once

#include <stdint.h>

/*
 * A bounded record of how many messages had been posted and completed over a run, from which the
 * peak rate is found. When it fills, every other point goes, and new ones come half as often.
 */

#define TRACK_POINTS 128

struct track_point {
	uint64_t time; /* since the run began: ticks while recording, nanoseconds afterwards */
	uint64_t posted;
	uint64_t completed;
};

struct track {
	uint32_t count;
	struct track_point points[TRACK_POINTS];
};

/* Returns how much time should pass before the next point. */
uint64_t track_add(struct track *track, struct track_point point);

void track_scale_to_ns(struct track *track, double ticks_per_ns);

/* Adds a concurrent track. Between its points, it is taken to have done the least it can have. */
void track_merge(struct track *sum, const struct track *other);

/* The best rate of messages that were both posted and completed between two points. */
double track_peak_per_s(const struct track *track);
