#pragma once

#include "report/figures.h"
#include "report/json_node.h"

/* Judges runs against --limit_bw, --limit_msgrate, --limit-lat and --limit-loss. */

#define MAX_LIMITS (MAX_PERCENTILES + 4)

struct size_set {
	uint32_t count;
	uint32_t sizes[MAX_SIZES];
};

struct limit {
	enum {
		JUDGE_BANDWIDTH,
		JUDGE_MESSAGE_RATE,
		JUDGE_LATENCY,
		JUDGE_LOSS
	} kind;
	const struct latency_limit *latency;
	char name[48]; /* as the user gave it, such as "--limit-lat p99" */
	double bound;  /* in base units; NAN for a share of an unknown rate */
	double worst;  /* NAN until something has been judged */
	struct size_set missed, unjudged;
	double run_worst; /* the same, for the run in progress */
};

struct limits {
	const struct config *config;
	struct size_set seen;
	uint32_t count;
	struct limit items[MAX_LIMITS];
};

/* Fails now for a share of a link whose rate is unknown, where limits_conclude() would. */
int limits_open(struct limits *limits, const struct config *config, const struct setting *setting);

/* Judges a period of the run in progress, if the options ask for that. */
void limits_judge_interval(struct limits *limits, const struct run *interval);

/* Judges a finished run and its periods. Returns whether it missed none of the limits. */
bool limits_judge_run(struct limits *limits, const struct run *run);

/*
 * Fails, naming the sizes, if a limit was missed. One that could not be judged fails the client,
 * and a server that drives the test. On any other server it is a warning.
 */
int limits_conclude(struct limits *limits);

void limits_put_json(struct node list, const struct limits *limits);
