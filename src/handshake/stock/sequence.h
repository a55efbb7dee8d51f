#pragma once

#include "options/workload.h"

/*
 * The exchanges that stock makes for a workload, one letter each: D is a round of all the QP
 * records, X a synchronisation (record 0 again), and R a bandwidth report.
 */
struct sequence {
	const char *before_connecting, *after_connecting;
	const char *before_run, *after_run; /* for each size */
	const char *after_last_run;
	const char *closing;
};

struct sequence stock_sequence(const struct workload *workload);

/* Whether each connection takes two records: all the senders first, then all the targets. */
static inline bool stock_doubles_records(const struct workload *workload)
{
	return (workload->transport == TRANSPORT_XRC || workload->transport == TRANSPORT_DC) &&
	       (workload->bidirectional || workload->latency);
}
