#pragma once

#include "base/compiler.h"
#include "trace/events.h"

#include <stddef.h>

/* The file's layout, which docs/tracing.md describes. */

#define TRACE_MAGIC "RDMATRC\n"
#define TRACE_MAGIC_BYTES 8
#define TRACE_VERSION 2
#define TRACE_PREAMBLE_BYTES (TRACE_MAGIC_BYTES + 4)

#define CHUNK_HEAD_BYTES 4 /* the kind, then the stored length in three bytes */
#define CHUNK_BYTES 65536  /* at most, both as stored and as decompressed */

enum chunk_kind {
	CHUNK_PLAIN = 'P',
	CHUNK_ZSTD = 'Z',
};

#define RECORD_MAX_BYTES 4096 /* less its length */
#define VARINT_MAX_BYTES 10

enum record_kind {
	RECORD_FACT = 1,
	RECORD_THREAD,
	RECORD_HORIZON,
	RECORD_END,
	RECORD_STOP, /* these two take the rest from the event before them */
	RECORD_WAKE,
	RECORD_FIRST_EVENT = 16, /* plus the event's type */
};

/* Each number of an event is stored as its difference from the last such event's. */
struct event_history {
	struct trace_event last[TRACE_TYPES];
};

static inline uint8_t *varint_put(uint8_t *to, uint64_t value)
{
	for (; UNLIKELY(value >= 0x80); value >>= 7)
		*to++ = (uint8_t)(value | 0x80);
	*to++ = (uint8_t)value;
	return to;
}

/* nullptr if the number does not end before `end`, or is too long. */
static inline const uint8_t *varint_get(const uint8_t *from, const uint8_t *end, uint64_t *value)
{
	uint64_t sum = 0;

	if (LIKELY(from < end && *from < 0x80)) {
		*value = *from;
		return from + 1;
	}
	for (unsigned int shift = 0; from < end && shift < 64; shift += 7) {
		uint8_t byte = *from++;

		sum |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80) {
			*value = sum;
			return from;
		}
	}
	return nullptr;
}

/* Makes small differences of either sign small numbers. */
static inline uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t unzigzag(uint64_t number)
{
	return number >> 1 ^ (0 - (number & 1));
}
