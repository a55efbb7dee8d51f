#include "stats/track.h"

#include "base/units.h"

#include <math.h>
#include <sys/param.h>

uint64_t track_add(struct track *track, struct track_point point)
{
	if (track->count == TRACK_POINTS) {
		track->count = TRACK_POINTS / 2;
		for (size_t i = 1; i < track->count; i++)
			track->points[i] = track->points[2 * i];
	}
	track->points[track->count++] = point;
	return (point.time - track->points[0].time) / (TRACK_POINTS * 3 / 4);
}

void track_scale_to_ns(struct track *track, double ticks_per_ns)
{
	for (uint32_t i = 0; i < track->count; i++)
		track->points[i].time = (uint64_t)((double)track->points[i].time / ticks_per_ns);
}

static void add_bounds(struct track_point *point, const struct track *track)
{
	uint32_t next = 0;

	while (next < track->count && track->points[next].time < point->time)
		next++;
	point->posted += track->points[MIN(next, track->count - 1)].posted;
	if (next < track->count && track->points[next].time == point->time)
		point->completed += track->points[next].completed;
	else if (next)
		point->completed += track->points[next - 1].completed;
}

void track_merge(struct track *sum, const struct track *other)
{
	if (!sum->count) {
		*sum = *other;
		return;
	}
	for (uint32_t i = 0; other->count && i < sum->count; i++)
		add_bounds(&sum->points[i], other);
}

double track_peak_per_s(const struct track *track)
{
	const struct track_point *end = track->points + track->count;
	double best_per_ns = 0;

	for (const struct track_point *from = track->points; from < end; from++)
		for (const struct track_point *to = from + 1; to < end; to++)
			if (to->completed > from->posted && to->time > from->time)
				best_per_ns =
					fmax(best_per_ns, (double)(to->completed - from->posted) /
								  (double)(to->time - from->time));
	return best_per_ns * (double)NS_PER_S;
}
