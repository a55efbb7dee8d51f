#include "report/series.h"

#include <math.h>
#include <string.h>

void series_reset(struct series *series)
{
	memset(series, 0, offsetof(struct series, points));
}

static struct series_point merged(const struct series_point *first, const struct series_point *next)
{
	return (struct series_point){
		.start_s = first->start_s,
		.seconds = first->seconds + next->seconds,
		.messages = first->messages + next->messages,
		.lowest_per_s = fmin(first->lowest_per_s, next->lowest_per_s),
		.samples = first->samples + next->samples,
		.total_ns = first->total_ns + next->total_ns,
		.p99_ns = fmax(first->p99_ns, next->p99_ns),
		.max_ns = fmax(first->max_ns, next->max_ns),
	};
}

static void halve(struct series *series)
{
	series->point_count /= 2;
	series->merges++;
	for (size_t i = 0; i < series->point_count; i++)
		series->points[i] = merged(&series->points[2 * i], &series->points[2 * i + 1]);
}

void series_add(struct series *series, const struct run *interval, double start_s, bool stub)
{
	const struct latency *latency = &interval->latency;
	bool first = !series->interval_count;
	struct series_point point = {
		.start_s = start_s,
		.seconds = interval->seconds,
		.messages = interval->total.per_s * interval->seconds,
		.lowest_per_s = interval->total.per_s,
		.samples = (double)latency->samples,
		.total_ns = latency->mean_ns * (double)latency->samples,
		.p99_ns = latency->p99_ns,
		.max_ns = latency->max_ns,
	};

	if (first || (!stub && point.lowest_per_s < series->lowest.lowest_per_s))
		series->lowest = point;
	if (first || point.max_ns > series->slowest.max_ns)
		series->slowest = point;
	if (series->interval_count >> series->merges == SERIES_POINTS)
		halve(series);

	uint64_t index = series->interval_count++ >> series->merges;

	if (index < series->point_count)
		series->points[index] = merged(&series->points[index], &point);
	else
		series->points[series->point_count++] = point;
}
