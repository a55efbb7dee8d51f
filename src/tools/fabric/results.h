#pragma once

#include "tools/fabric/fabric.h"

/* What only rank 0 holds: everything that grows faster than the number of ranks. */
struct results {
	struct matrix matrix;
	struct rank_place *places;
	struct account *accounts;
	struct histogram *latencies;
	struct summary summary;
	uint64_t slow_runs;
	char first_suspect[256];
};

int results_open(struct fabric *fabric);

/* Judges and reports the size that has just been gathered. Fails if a flow did. */
int results_add(struct fabric *fabric, uint32_t index);

/* Fails for slow pairs and missed limits. */
int results_conclude(struct fabric *fabric);

/* Ends the report, and writes the JSON. */
void results_write(struct fabric *fabric);
void results_close(struct fabric *fabric);

/* For results.c. */

struct sentence {
	char text[256];
} describe_suspect(const struct results *results, const struct suspect *suspect);

void print_heading(struct sink *sink, const struct fabric *fabric);
void print_flows(struct sink *sink, const struct fabric *fabric);
void json_put_flows(struct node entry, const struct fabric *fabric);
void json_put_ranks(struct node document, const struct fabric *fabric);
