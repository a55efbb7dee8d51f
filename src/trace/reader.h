#pragma once

#include "trace/tool.h"

/* What the reader has learnt of the file so far. */
struct trace_file {
	uint32_t version; /* 0 unless it is a trace that we can read */
	uint64_t start_unix_ns;
	uint64_t slow_ns; /* 0 if every event was kept */
	char counters[TRACE_MAX_COUNTERS][TRACE_NAME_BYTES];
	uint64_t events, unknown_records;
	uint64_t last_ns;
	bool ended; /* its writer closed it */
};

/*
 * Gives the tool the facts, as printable ASCII, and the events in time order. A file that was cut
 * off is read up to its last whole record. A damaged one is too, and then fails.
 */
int trace_read(int fd, const char *name, struct trace_file *file, struct trace_tool *tool);
