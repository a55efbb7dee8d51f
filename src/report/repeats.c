#include "report/repeats.h"

#include "base/allocate.h"

#include <stdlib.h>

int repeats_open(struct repeats *repeats, const struct workload *workload)
{
	*repeats = (struct repeats){ .workload = workload };
	if (workload->repeats < 2)
		return 0;
	repeats->figures = allocate((size_t)workload->size_count * workload->repeats,
				    sizeof(double), "the figures of --repeat");
	return repeats->figures ? 0 : -1;
}

static double *figures_of(const struct repeats *repeats, uint32_t size_index)
{
	return &repeats->figures[(size_t)size_index * repeats->workload->repeats];
}

void repeats_add(struct repeats *repeats, const struct run *run)
{
	const struct workload *workload = repeats->workload;

	if (!repeats->figures || !run_has_figures(run, workload))
		return;
	for (uint32_t i = 0; i < workload->size_count; i++) {
		/* A list may name a size twice. */
		if (workload->sizes[i] != run->size_bytes ||
		    repeats->counts[i] == workload->repeats)
			continue;
		figures_of(repeats, i)[repeats->counts[i]++] =
			workload->latency ? run->latency.median_ns
					  : run->total.per_s * run->size_bytes;
		return;
	}
}

struct spread repeats_spread(const struct repeats *repeats, uint32_t size_index)
{
	return spread_of(figures_of(repeats, size_index), repeats->counts[size_index]);
}

void repeats_close(struct repeats *repeats)
{
	free(repeats->figures);
	*repeats = (struct repeats){};
}
