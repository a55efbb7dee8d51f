#pragma once

#include "options/config.h"
#include "stats/facts.h"

/* Everything that a test prints or writes as its result. Only the main thread calls these. */
struct report {
	const struct config *config; /* NULL until opened; the workload changes until the banner */
};

/* What the banner and the JSON say about the run. It stays valid until report_close(). */
struct setting {
	struct host_facts local, remote;
	bool native_peer;
	struct queue_facts queues;
};

/* Fails now if it can be known that the JSON will not be writable. */
int report_open(struct report *report, const struct config *config);

/* Stock's box, flushed; and the port, if the system chose it. */
int report_waiting(struct report *report, uint16_t port);

int report_banner(struct report *report, const struct setting *setting);

/* Called for every connection's local address, then for every remote one. */
int report_address(struct report *report, const struct qp_address *address, bool local);

/* Ends the addresses, and prints the header if this side will have rows. */
int report_begin(struct report *report, bool has_rows);

/* Updates the line on a terminal's stderr, once the test has taken two seconds. Below 0: endless.
 */
void report_progress(struct report *report, uint32_t size_bytes, double share_done, double per_s);

int report_interval(struct report *report, const struct interval *interval);

/* Prints the row, or for an unfinished run the figures so far on stderr, and judges the limits. */
int report_run(struct report *report, const struct run *run);

/* Closes the table, after the last run. Fails if any limit was missed, naming the sizes. */
int report_finish(struct report *report);

/* Writes the JSON, with the process's failure as the verdict, and releases everything. */
void report_close(struct report *report);
