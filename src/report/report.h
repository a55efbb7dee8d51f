#pragma once

#include "report/limits.h"
#include "report/progress.h"
#include "report/repeats.h"
#include "report/series.h"
#include "report/spool.h"

#include <time.h>

/*
 * Everything that a test prints or writes as its result. Only the main thread calls these. Zeroed,
 * it is closed; once open, it must stay where it is. A silent side prints, judges and writes
 * nothing.
 */
struct report {
	const struct config
		*config; /* nullptr until opened; the workload changes until the banner */
	const struct setting *setting; /* nullptr until the banner */
	time_t started;

	struct sink out, err;
	struct sink lines; /* --json-lines; without a name if there is none */
	struct progress progress;
	bool writes_json; /* --out_json, and its path has passed the check */
	bool has_rows;
	bool header_due;

	uint64_t run_count;
	bool has_last_row;
	struct run last_row; /* its pointers are stale */
	struct spool runs;
	struct limits limits;
	struct repeats repeats;
	struct series series;

	/* Optional, for a program whose JSON holds more. */
	void (*extend_run)(void *context, struct node entry);
	void (*extend_document)(void *context, struct node document);
	void *context;
};

/* Fails now if it can be known that the JSON will not be writable. */
int report_open(struct report *report, const struct config *config);

/* Stock's box, flushed; and the port, if the system chose it. */
int report_waiting(struct report *report, uint16_t port);

int report_banner(struct report *report, const struct setting *setting);

/* report_banner() without the banner, for a program that prints its own heading. */
int report_take_setting(struct report *report, const struct setting *setting);

/* For the box, banner, addresses, rules and headers. nullptr if they are not printed. */
struct sink *report_frame_sink(struct report *report);

/* For what further options ask for: with the table, or on stderr if stdout is kept for data. */
struct sink *report_note_sink(struct report *report);

/* Called for every connection's local address, then for every remote one. */
int report_address(struct report *report, const struct qp_address *address, bool local);

/* Ends the addresses, and prints the header if this side will have rows. */
int report_begin(struct report *report, bool has_rows);

/* Updates the line on a terminal's stderr, after two seconds. A share below 0 means endless. */
void report_progress(struct report *report, uint32_t size_bytes, double share_done, double per_s);

int report_interval(struct report *report, const struct interval *interval);

/* Prints the row, or for an unfinished run the figures so far on stderr, and judges the limits. */
int report_run(struct report *report, const struct run *run);

/* Closes the table, after the last run. Fails if any limit was missed, naming the sizes. */
int report_finish(struct report *report);

/*
 * Writes the JSON, with the process's failure as the verdict, and releases everything. That may
 * itself fail, so take the exit status afterwards.
 */
void report_close(struct report *report);
