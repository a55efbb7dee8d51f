#pragma once

#include "stats/facts.h"

#include <math.h>
#include <stddef.h>

/* What the reporting rank makes of every flow's figure. No MPI and no verbs. */

#define FLOW_UNMEASURED NAN
#define FLOW_FAILED (-1.0F)

#define SLOWEST_FLOWS 5
#define MAX_SUSPECTS 32
#define MAX_MAP_SIDE 128

struct rank_place {
	char host[FACT_BYTES];
	char device[FACT_BYTES];
	uint32_t first_on_host, first_on_device; /* the lowest rank that shares it */
};

struct matrix {
	uint32_t ranks;
	const struct rank_place *places;
	bool latency;  /* the figures are median nanoseconds; else bytes a second */
	bool counted;  /* every flow carried as much, each in its own time */
	float *values; /* a row for each sender */
};

struct flow_figure {
	uint32_t from, to;
	double value;
};

struct suspect {
	enum {
		SUSPECT_HOST,
		SUSPECT_DEVICE,
		SUSPECT_RANK,
		SUSPECT_LINK
	} kind;
	uint32_t rank;
	uint32_t other; /* end of a link */
	uint32_t slow_pairs, failed_pairs, pairs;
};

struct summary {
	uint64_t flows, failed_flows;
	double sum;
	double fairness; /* Jain's index: 1 if all flows are alike, 1/n if one has it all */
	uint32_t slowest_count;
	struct flow_figure slowest[SLOWEST_FLOWS];

	double typical; /* a sound flow's figure */
	uint32_t suspect_count;
	struct suspect suspects[MAX_SUSPECTS];
};

struct rank_figures {
	double outbound, inbound; /* NAN where it has no such flow */
};

static inline float matrix_at(const struct matrix *matrix, uint32_t from, uint32_t to)
{
	return matrix->values[(size_t)from * matrix->ranks + to];
}

static inline bool matrix_is_worse(const struct matrix *matrix, double one, double other)
{
	return matrix->latency ? one > other : one < other;
}

void summarise_flows(struct summary *summary, const struct matrix *matrix);

/*
 * A rank's bandwidth is that of its flows together, until the last ends, or with `apart` their
 * mean. Its latency is the mean.
 */
struct rank_figures summarise_rank(const struct matrix *matrix, uint32_t rank, bool apart);

/* The worst flow between two blocks of ranks: a figure, FLOW_FAILED or FLOW_UNMEASURED. */
float summarise_cell(const struct matrix *matrix, uint32_t from, uint32_t to,
		     uint32_t ranks_per_cell);

/*
 * For pairs that were measured alone: finds those that failed or are `slow_factor` times worse than
 * the typical one, and the fewest hosts, devices, ranks and links that explain them.
 */
int find_suspects(struct summary *summary, const struct matrix *matrix, double slow_factor);
