#pragma once

#include "report/repeats.h"
#include "report/series.h"
#include "report/sink.h"

/*
 * The lines that stock does not have. Each has words between its numbers and none has the word
 * "BW", so that no script takes one for a row.
 */

/* These two log to stderr. */
void notes_log_delivery(const struct workload *workload, const struct run *run);
void notes_log_unfinished(const struct config *config, const struct run *run);

void notes_print_interval(struct sink *sink, const struct config *config,
			  const struct run *interval, double start_s);

/* What --interval, --percentiles, --draw-histogram and --load add under a row. */
void notes_print_run(struct sink *sink, const struct config *config, const struct run *run,
		     const struct series *series);

void notes_print_repeats(struct sink *sink, const struct config *config,
			 const struct repeats *repeats);
