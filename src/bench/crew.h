#pragma once

#include "raw/raw.h"

#include <pthread.h>

/* A thread's share of the test. Set-up runs on it too, so that its memory is near its CPU. */
struct worker {
	struct lane lane;
	struct endpoint *endpoint;
	struct endpoint_plan plan;
	struct layout layout;
	struct rules rules;
	bool initiates;	       /* sends without waiting for the peer */
	uint32_t trace_thread; /* from 1; 0 without --trace */
	int cpu;	       /* -1 to leave it to the scheduler */

	pthread_t thread;
	int (*task)(struct worker *worker);
	int notice_fd;
	bool started;
	enum {
		WORKER_IDLE,
		WORKER_BUSY,
		WORKER_FAILED
	} state; /* published */

	struct headway {
		uint64_t count, since_ns;
	} sending, receiving; /* the watcher's notes */
	uint64_t marked_sent;
};

struct crew {
	uint32_t count;
	uint32_t measuring; /* the first so many; one more carries --load */
	struct worker *workers;
	struct endpoint *endpoints;
	int notice_fd; /* readable when a worker has news */

	struct workload workload, load_workload;
	struct queue_config load_queue;
	uint64_t released_ns;	 /* when the lanes were last let through a gate that held them */
	double seen_bytes_per_s; /* in the last run; 0 before */
};

/* What was agreed with the peer, beyond the config. */
struct crew_terms {
	bool stock_peer;
	uint32_t cycle_bytes, line_bytes;
	uint32_t peer_max_reads;
	bool peer_reorders;
};

/* Deals the QPs out to the threads, and the threads to the devices. */
int crew_plan(struct crew *crew, const struct config *config, struct adapters *adapters,
	      const struct crew_terms *terms);
/* The two halves of that, for a caller that fills each worker's `plan` and `initiates` itself. */
int crew_open(struct crew *crew, const struct workload *workload, uint32_t count);
int worker_finish_plan(struct worker *worker, const struct crew_terms *terms);

uint64_t crew_buffer_bytes(const struct crew *crew);
void crew_close(struct crew *crew);

int worker_open_queues(struct worker *worker);
int worker_connect_queues(struct worker *worker);
int worker_close_queues(struct worker *worker);

/* Runs the task on a new thread. Join the crew afterwards even if this fails. */
int worker_start(struct worker *worker, int (*task)(struct worker *worker));

/* The same, for each prepared lane that has something to do. */
int crew_start_lanes(struct crew *crew);

/* When the last of the lanes left its warm-up, and all began together; 0 until then. */
uint64_t crew_started_ns(const struct crew *crew);

struct totals {
	uint64_t sent, received;
};

/* May be called while the lanes run. */
struct totals crew_totals(const struct crew *crew);

/* Whether the measuring lanes have finished their sending. Answers to pings are not waited for. */
bool crew_has_sent_all(const struct crew *crew);

/* The second says whether every lane has since completed a message, or has none left. */
void crew_mark_sending(struct crew *crew);
bool crew_has_passed_marks(const struct crew *crew);

bool crew_is_busy(const struct crew *crew);

/* The first whose task failed, or nullptr. */
struct worker *crew_failed_worker(const struct crew *crew);

/* Also wakes those that sleep on a completion channel; repeat it until they obey. */
void worker_stop(struct worker *worker, enum stop stop);

/* Stops whatever still runs. */
void crew_join(struct crew *crew);
