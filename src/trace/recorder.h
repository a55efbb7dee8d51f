#pragma once

#include "trace/events.h"

/*
 * The process's one trace. The steps come in this order, from the main thread. Without
 * trace_open(), all else does nothing.
 */

/* Begins to take notes. The process may still fork. `slow_ns` is 0 to keep every event. */
int trace_open(uint64_t slow_ns);

/* Creates the file, and proves that it can be written. A pipe has `patience_ns` for each read. */
int trace_create(const char *path, uint64_t patience_ns);

/* Adds to the header. */
void trace_fact(const char *key, const char *value);

/* Returns the counter's number. A new name waits for the writer, so give all before the start. */
uint32_t trace_name_counter(const char *name);

/* Starts the writer's thread, for so many traffic threads. */
int trace_start(uint32_t lane_count);

/* Once the traffic threads have gone. */
int trace_close(void);

/* For a child process, which leaves the file to its parent. */
void trace_abandon(void);

bool trace_is_on(void);

/* Whether writing has failed, which has then been recorded as the failure. */
bool trace_has_failed(void);

/* Notes of what is not traffic, from any thread. They keep errno. */

/* Does nothing for nullptr. Returns the object, so that it can wrap the call that makes it. */
void *trace_allocated(enum trace_resource kind, void *object);

/* Likewise wraps the call that releases the object, and returns its `error`. */
int trace_released(enum trace_resource kind, uintptr_t object, int error);

#define TRACE_RELEASE_WITH(destroy, kind, object)                                                  \
	__extension__({                                                                            \
		uintptr_t trace_id = (uintptr_t)(object);                                          \
		trace_released(kind, trace_id, destroy(object));                                   \
	})

void trace_qp_state(uint32_t qp, unsigned int state);
void trace_async_event(unsigned int event, uint32_t qp, unsigned int port);

/* From the main thread only. */
void trace_counter(const char *name, uint64_t change, uint64_t since_ticks);

/* For trace/lane.c: the ring of a traffic thread, from 1. It lasts until trace_close(). */
struct source *trace_add_source(uint32_t thread);
