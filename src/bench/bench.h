#pragma once

#include "bench/crew.h"
#include "bench/processes.h"
#include "bench/tracing.h"
#include "handshake/peer.h"
#include "report/report.h"
#include "resources/counters.h"
#include "resources/placement.h"

/* One side of a test. A main calls these steps in order, and bench_close() however far it got. */
struct bench {
	struct config config;
	struct report report;
	struct adapters adapters;
	struct partner partner;
	struct peer peer;
	bool alone; /* there is no control channel */
	struct placement placement;
	struct counters counters;
	struct tracing tracing;
	struct setting setting;
	struct crew crew;
};

/* Nonzero also after --help and --version, which leave nothing more to do. */
int bench_configure(struct bench *bench, enum test test, int argc, char **argv);

int bench_open_devices(struct bench *bench);

/* With --keep-serving, returns 0 in a process of its own for each client. */
int bench_meet_peer(struct bench *bench);

/* In place of that, for a test with no control channel. */
int bench_go_alone(struct bench *bench);

int bench_open_queues(struct bench *bench);
int bench_connect_queues(struct bench *bench);
int bench_run(struct bench *bench);

/* Tells the peer of any failure, releases everything, writes the JSON, and gives the exit status.
 */
int bench_close(struct bench *bench);
