#pragma once

#include "report/figures.h"
#include "report/json_node.h"
#include "report/sink.h"

/* Stock's table, byte for byte: scripts count its spaces. */

#define TABLE_RULE                                                                                 \
	"---------------------------------------------------------------------------------------\n"

/* The rule above and below the table. */
void table_print_rule(struct sink *sink, const struct config *config);
void table_print_header(struct sink *sink, const struct config *config);

/* With the lists of -U and -H and the tables of --report-both; with --output, the bare number. */
void table_print_row(struct sink *sink, const struct config *config, const struct run *run);

/* The lines of -W. */
void table_print_counters(struct sink *sink, const struct config *config, const struct run *run);

/* The row as stock's `results`. Follows none of the run's pointers. */
void table_put_json(struct node results, const struct config *config, const struct run *run);
