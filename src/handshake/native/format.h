#pragma once

#include "base/failure.h"
#include "handshake/terms.h"
#include "handshake/wire.h"
#include "resources/gid.h"

/*
 * The native protocol's frames, with no I/O. A later rdmaperf may add fields at the end of a frame,
 * and new types of notice: this one skips both.
 */

#define FRAME_HEADER_BYTES 8
#define FRAME_MAX_BYTES 32768 /* header included */

enum frame_type {
	/* Steps: each side sends these in this order, and waits for the other's. */
	FRAME_HELLO = 1, /* struct hello */
	FRAME_ADDRESSES, /* struct address_batch, as many as it takes */
	FRAME_READY,
	FRAME_BEGIN, /* uint32_t: the run's index */
	FRAME_END,   /* struct measurement */
	FRAME_BYE,
	FRAME_CLOCK, /* struct clock_reading; several precede a counted two-way run */

	/* Notices: at any time. */
	FRAME_FIRST_NOTICE = 256,
	FRAME_HEARTBEAT = FRAME_FIRST_NOTICE,
	FRAME_FAILURE,	/* struct failure_notice */
	FRAME_SENT_ALL, /* uint64_t: how many */
	FRAME_INTERVAL, /* struct period */
	FRAME_STOP,
	FRAME_HELD_UP, /* the deputy's heartbeat */
};

struct frame {
	uint32_t type;
	const uint8_t *payload;
	uint32_t payload_bytes;
};

struct hello {
	char offer[OFFER_BYTES]; /* empty from the server */
	struct terms terms;
	bool wants_details;
	struct host_facts facts;
	uint32_t device_count, port_count;
	struct gid_choices gids[MAX_DEVICES][2];
};

#define ADDRESSES_PER_BATCH 256
#define ADDRESS_WIRE_BYTES 71

struct address_batch {
	uint32_t total; /* in all the batches */
	uint32_t count;
	struct qp_address addresses[ADDRESSES_PER_BATCH];
};

struct clock_reading {
	uint64_t elapsed_ns;  /* since this side began to trade these */
	int64_t least_lag_ns; /* so far, of our `elapsed_ns` at a reading's arrival less that
				 reading's */
};

struct failure_notice {
	uint32_t status;
	char reason[FAILURE_REASON_BYTES];
};

/* `content` is of the type named above, or nullptr where there is none. Returns the length. */
size_t frame_encode(uint8_t data[FRAME_MAX_BYTES], enum frame_type type, void *content);

/* Finds the first frame. Returns its length, 0 if it is not all there yet, or -1 if it is bad. */
int frame_split(struct frame *frame, const uint8_t *data, size_t length);

/* Returns whether the frame was well formed. Either way, `content` is left safe to use. */
bool frame_parse(const struct frame *frame, void *content);
