#pragma once

#include "trace/signal_lock.h"

#include <stddef.h>

/*
 * Buffered output that a signal handler may use: the descriptor and the memory are the caller's.
 * After a failure the buffer holds exactly the bytes accepted and not yet written, so a later flush
 * goes on where that one stopped. Failures set errno.
 */
struct outbuf {
	int fd;
	int cancel_fd; /* -1 at first; while it is readable, a wait for room fails with ECANCELED */
	uint8_t *memory;
	size_t capacity;
	size_t start, end; /* of the unwritten bytes */
	uint64_t patience_ns;
	bool locking;
	struct signal_lock lock;
};

/*
 * `patience_ns` bounds each wait, for a non-blocking descriptor (ETIMEDOUT) and for the lock
 * (EBUSY). With `locking`, threads and handlers may share the buffer, and each write stays whole.
 */
void outbuf_attach(struct outbuf *out, int fd, void *memory, size_t capacity, uint64_t patience_ns,
		   bool locking);

/* Returns how many bytes it accepted: all, unless writing failed. */
size_t outbuf_write(struct outbuf *out, const void *data, size_t bytes);

int outbuf_flush(struct outbuf *out);

/* Flushes, and closes the descriptor whether or not that worked. */
int outbuf_close(struct outbuf *out);
