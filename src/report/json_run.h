#pragma once

#include "report/json_node.h"
#include "report/repeats.h"
#include "report/series.h"

/* The entries of `runs` and `repeats`, as docs/results.schema.json describes them. */

struct run_record {
	const struct config *config;
	const struct setting *setting;
	const struct run *run;
	uint64_t index;		     /* among the process's runs */
	const struct series *series; /* or nullptr */
	bool met_limits;
};

/* The entry that matches the row. */
void json_put_run(struct node entry, const struct run_record *record);

/* One direction of a two-way run: `flow` is its outbound or its inbound. */
void json_put_direction(struct node entry, const struct run_record *record,
			const struct flow *flow);

/* The record's run is an interval. */
void json_put_interval(struct node entry, const struct run_record *record, double start_s);

void json_put_repeats(struct node list, const struct config *config, const struct repeats *repeats);
