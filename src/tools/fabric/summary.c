#include "tools/fabric/summary.h"

#include <sys/param.h>

static void keep_if_slowest(struct summary *summary, const struct matrix *matrix,
			    struct flow_figure flow)
{
	uint32_t place = summary->slowest_count;

	for (; place && matrix_is_worse(matrix, flow.value, summary->slowest[place - 1].value);
	     place--)
		if (place < SLOWEST_FLOWS)
			summary->slowest[place] = summary->slowest[place - 1];
	if (place == SLOWEST_FLOWS)
		return;
	summary->slowest[place] = flow;
	summary->slowest_count = MIN(summary->slowest_count + 1, SLOWEST_FLOWS);
}

void summarise_flows(struct summary *summary, const struct matrix *matrix)
{
	double squares = 0;

	*summary = (struct summary){ .typical = NAN };
	for (uint32_t from = 0; from < matrix->ranks; from++) {
		for (uint32_t to = 0; to < matrix->ranks; to++) {
			double value = matrix_at(matrix, from, to);

			summary->failed_flows += value < 0;
			if (!(value >= 0))
				continue;
			summary->flows++;
			summary->sum += value;
			squares += value * value;
			keep_if_slowest(summary, matrix, (struct flow_figure){ from, to, value });
		}
	}
	summary->fairness = summary->sum * summary->sum / ((double)summary->flows * squares);
}

static double combine(const struct matrix *matrix, const float *values, size_t stride, bool apart)
{
	double sum = 0, least = INFINITY;
	uint32_t flows = 0;

	for (size_t i = 0; i < matrix->ranks; i++) {
		if (values[i * stride] >= 0) {
			sum += values[i * stride];
			least = MIN(least, values[i * stride]);
			flows++;
		}
	}
	if (!flows)
		return NAN;
	if (apart || matrix->latency)
		return sum / flows;
	/* Rates that held for different times add up to more than the link carried. */
	return matrix->counted ? least * flows : sum;
}

struct rank_figures summarise_rank(const struct matrix *matrix, uint32_t rank, bool apart)
{
	size_t ranks = matrix->ranks;

	return (struct rank_figures){ combine(matrix, matrix->values + rank * ranks, 1, apart),
				      combine(matrix, matrix->values + rank, ranks, apart) };
}

float summarise_cell(const struct matrix *matrix, uint32_t from, uint32_t to,
		     uint32_t ranks_per_cell)
{
	float worst = FLOW_UNMEASURED;

	for (uint32_t i = from; i < MIN(from + ranks_per_cell, matrix->ranks); i++) {
		for (uint32_t j = to; j < MIN(to + ranks_per_cell, matrix->ranks); j++) {
			float value = matrix_at(matrix, i, j);

			if (value < 0)
				return FLOW_FAILED;
			if (isnan(worst) || matrix_is_worse(matrix, value, worst))
				worst = value;
		}
	}
	return worst;
}
