#pragma once

#include "base/failure.h"
#include "bench/bench.h"
#include "tools/fabric/schedule.h"
#include "tools/fabric/summary.h"
#include "tools/fabric/world.h"

#define MAX_RANKS 16384
#define MAX_LATENCY_FLOWS 64

struct fabric_options {
	enum test test;
	enum pattern_kind pattern;
	bool rail;
	double slow_factor;
	bool both_ways;
	uint32_t qps_per_flow;
};

/* What every rank knows of every other. */
struct rank_facts {
	struct rank_place place;
	int32_t numa_node;
	uint32_t device_count; /* that it could choose from */
	uint32_t rail;	       /* its device's number on its host */
	int32_t status;	       /* of opening that device */
	uint32_t mtu, page_bytes, max_reads;
	uint64_t link_bits_per_s;

	/* On a host's first rank: its devices that no rank has taken. */
	uint32_t untested_count;
	char first_untested[IBV_SYSFS_NAME_MAX];
};

/* This rank's end of one flow. Those that it sends come first. */
struct flow_end {
	uint32_t peer;
	bool sends;
	struct worker *worker;
	uint32_t first_connection; /* in that worker's endpoint */
};

/* What each end tells the other, once in each run. */
struct word {
	uint64_t sent;
	uint64_t failed;
};

/* One rank's account of one size, over all rounds. */
struct account {
	uint64_t messages;
	double per_s;
	double seconds;
	int32_t status;
	char reason[FAILURE_REASON_BYTES / 2];
};

struct results;

struct fabric {
	struct world world;
	struct fabric_options options;
	struct bench bench;
	struct rank_facts *ranks;
	struct crew_terms terms;

	/* This rank's group: all ranks, or with --rail those on its rail. */
	struct schedule schedule;
	uint32_t *members;
	uint32_t *member_devices; /* each as the lowest rank on it */
	struct seat *seats;
	uint32_t member; /* its own place there */
	uint32_t rounds; /* of the largest group */

	/* The round whose queues are open. */
	bool round_open, round_failed, round_used;
	struct flow_end *flows;
	uint32_t flow_count, sending_count;
	struct qp_address *addresses; /* the peers', then ours */
	MPI_Request *requests;	      /* a receive for each flow, then a send */
	struct word *words;	      /* likewise */

	/* The size in progress. */
	struct account account;
	float *row;
	struct histogram *latencies; /* in LATENCY_UNIT_NS */

	struct results *results; /* on rank 0 */
};

/* Fine enough for any sample, and coarse enough that the sum of years of them fits 64 bits. */
#define LATENCY_UNIT_NS 0.1

/* These fail on every rank together, unless the world is broken. */
int fabric_configure(struct fabric *fabric, int argc, char **argv);
int fabric_open(struct fabric *fabric);
int fabric_run(struct fabric *fabric);
int fabric_close(struct fabric *fabric);

const char *pattern_name(enum pattern_kind pattern);

/* Opens this rank's device. A failure is only recorded, and is in its facts. */
int fabric_place_ranks(struct fabric *fabric);

/*
 * These fail only when the world is broken. A failure of this rank's or of a peer's is the round's:
 * it sets `round_failed`, and the rank goes on through every step that others wait for.
 */
int round_open(struct fabric *fabric, uint32_t round);
int round_run(struct fabric *fabric, uint32_t size_bytes);
int round_close(struct fabric *fabric);
