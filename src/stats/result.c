#include "stats/result.h"

struct latency latency_summarise(const struct distribution *distribution)
{
	const struct histogram *histogram = distribution->histogram;
	double scale = distribution->ns_per_unit;

	if (!histogram_has_values(histogram))
		return (struct latency){ .samples = histogram->count,
					 .mean_ns = scale * histogram_mean(histogram) };
	return (struct latency){
		.samples = histogram->count,
		.min_ns = scale * (double)histogram->min,
		.max_ns = scale * (double)histogram->max,
		.median_ns = scale * histogram_median(histogram),
		.mean_ns = scale * histogram_mean(histogram),
		.deviation_ns = scale * histogram_deviation(histogram),
		.p99_ns = scale * histogram_percentile(histogram, 99),
		.p999_ns = scale * histogram_percentile(histogram, 99.9),
	};
}
