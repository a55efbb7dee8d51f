#pragma once

#include "base/compiler.h"

#include <limits.h>
#include <stddef.h>

/*
 * Buffered output to a descriptor. Unlike stdio, it sees signals while a reader keeps it waiting.
 * The first write that fails is recorded as the failure; later ones are dropped.
 */
struct sink {
	int fd;
	const char *name;
	bool may_stall;
	bool failed;
	size_t used;
	char buffer[PIPE_BUF];
};

void sink_open(struct sink *sink, int fd, const char *name);

/* Text that fits the buffer is never split between writes. */
void sink_write(struct sink *sink, const char *text, size_t bytes);

/* For pieces of up to 1,000 bytes. A nullptr sink discards them. */
void sink_print(struct sink *sink, const char *format, ...) PRINTF_LIKE(2, 3);

/* Fails if anything written so far was lost. */
int sink_flush(struct sink *sink);
