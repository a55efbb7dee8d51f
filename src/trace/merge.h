#pragma once

#include "trace/tool.h"

/* Puts the threads' events, each thread's in order already, into one order, in bounded memory. */

#define MERGE_BLOCK_EVENTS 64
#define MERGE_BLOCKS 8192

struct merge_block {
	struct merge_block *next;
	uint32_t taken, filled;
	struct trace_event events[MERGE_BLOCK_EVENTS];
};

struct merge {
	struct trace_tool *tool;
	struct merge_queue {
		struct merge_block *first, *last;
	} queues[TRACE_MAX_THREADS];
	struct merge_queue *heap[TRACE_MAX_THREADS]; /* those not empty, the earliest on top */
	uint32_t heap_size;
	struct merge_block *spare;
	uint32_t block_count;
};

/*
 * Adds an event, whose other fields the caller then fills; nullptr on failure. If there is no room,
 * the earliest events go to the tool at once.
 */
struct trace_event *merge_add(struct merge *merge, uint16_t thread, uint64_t time_ns);

/* Gives the tool every event up to this time. */
int merge_release(struct merge *merge, uint64_t until_ns);

void merge_close(struct merge *merge);
