#pragma once

#include "tools/compare/comparison.h"

/* The command line of compare and of report, and the results that it names. */

struct request {
	bool for_report; /* set by the caller; all else starts as zero */
	bool help;
	const char *output, *title;
	LIST(char *) baseline_paths, current_paths;

	struct texts texts;
	struct results baseline, current;
	struct comparison comparison; /* open if there is a baseline */
};

/* Reads the command line. Returns -1 after --help too, with no failure recorded. */
int request_open(struct request *request, int argc, char **argv);

/* Reads the results. Even if it fails, write the output, or an earlier verdict would stand. */
int request_load(struct request *request);

/* Flushes stdout, releases everything, and returns the exit status. */
int request_close(struct request *request);
