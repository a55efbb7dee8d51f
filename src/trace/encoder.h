#pragma once

#include "trace/codec.h"
#include "trace/format.h"
#include "trace/outbuf.h"

/*
 * Turns facts and events into a file. The first failure to write is kept in `error`, and nothing is
 * written after it. Without `compress`, every function but the last is safe in a signal handler.
 */
struct encoder {
	struct outbuf out;
	bool compress;
	int error;
	int thread; /* of the last event, or -1 */
	size_t filled;
	struct event_history history;
	struct codec codec;
	uint8_t records[CHUNK_BYTES + 2 * RECORD_MAX_BYTES];
	uint8_t packed[CHUNK_BYTES];
	uint8_t output[4 * CHUNK_BYTES];
};

/* Takes the descriptor over. */
void encoder_open(struct encoder *encoder, int fd, uint64_t patience_ns);

/* Text that is too long for a record is cut. */
void encoder_fact(struct encoder *encoder, const char *key, const char *value);

void encoder_event(struct encoder *encoder, const struct trace_event *event);

/* The queue of the post just written stopped, or that of the completion just written woke. */
void encoder_stop(struct encoder *encoder);
void encoder_wake(struct encoder *encoder, const struct trace_event *completion,
		  uint64_t stopped_ns);

/* Promises that no later event has an earlier time. */
void encoder_horizon(struct encoder *encoder, uint64_t time_ns);

/* Says that nothing is missing after this. */
void encoder_end(struct encoder *encoder);

/* These return `error`. */
int encoder_flush(struct encoder *encoder);
int encoder_close(struct encoder *encoder);
