#pragma once

#include "trace/source.h"

#include <pthread.h>

/* Moves events from the rings to the file, on a thread of its own. */
struct writer {
	struct source notes; /* its producers take turns, under `notes_lock` */
	pthread_mutex_t notes_lock;
	struct source *lanes[TRACE_MAX_THREADS]; /* by thread, from 1; published */
	uint32_t lane_count;
	uint64_t slow_ns;
	const char *path;

	struct signal_lock lock; /* over the consumers' side of the rings, and all below */
	struct drain drain;
	struct encoder encoder;
	bool failed; /* published */

	pthread_t thread;
	bool started;
	bool ending; /* published */
	int wake_fd;
};

/* Records a failure to write, once, and returns -1. With an `error` of 0, returns 0. */
int writer_check(struct writer *writer, int error);

/* Also has fatal signals flush the trace. */
int writer_start(struct writer *writer);

/* Stops the thread, if there is one, writes all that is left, and closes the file. */
int writer_finish(struct writer *writer);
