#include "trace/reader.h"

#include "base/allocate.h"
#include "base/failure.h"
#include "trace/codec.h"
#include "trace/format.h"
#include "trace/merge.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct reader {
	int fd;
	const char *name;
	struct trace_file *file;
	uint64_t offset, chunk_offset;
	bool tool_stopped;
	uint16_t thread, last_type;
	struct event_history history;
	struct codec codec;
	struct merge merge;
	size_t filled; /* of `records`, which starts with what the last chunk left unfinished */
	uint8_t records[VARINT_MAX_BYTES + RECORD_MAX_BYTES + CHUNK_BYTES];
	uint8_t packed[CHUNK_BYTES];
};

static int fail_as_damaged(const struct reader *reader, const char *how)
{
	return fail(STATUS_SETUP, "%s is damaged in the chunk at byte %" PRIu64 ": %s",
		    reader->name, reader->chunk_offset, how);
}

static int heed_tool(struct reader *reader, int result)
{
	reader->tool_stopped = result;
	return result;
}

/* Gives fewer only at the end of the file. */
static ssize_t read_bytes(struct reader *reader, void *to, size_t bytes)
{
	size_t got = 0;

	while (got < bytes) {
		ssize_t more = read(reader->fd, (uint8_t *)to + got, bytes - got);

		if (!more)
			break;
		if (more > 0)
			got += (size_t)more;
		else if (errno != EINTR)
			return fail(STATUS_SETUP, "cannot read %s: %s", reader->name,
				    strerror(errno));
	}
	reader->offset += got;
	return (ssize_t)got;
}

static void learn_fact(struct trace_file *file, const char *key, const char *value)
{
	if (!strcmp(key, FACT_START))
		file->start_unix_ns = strtoull(value, nullptr, 10);
	if (!strcmp(key, FACT_SLOW))
		file->slow_ns = strtoull(value, nullptr, 10);
	if (strncmp(key, FACT_COUNTER, strlen(FACT_COUNTER)) != 0)
		return;

	unsigned long index = strtoul(key + strlen(FACT_COUNTER), nullptr, 10);

	if (index < TRACE_MAX_COUNTERS)
		snprintf(file->counters[index], TRACE_NAME_BYTES, "%.*s", TRACE_NAME_BYTES - 1,
			 value);
}

static int take_fact(struct reader *reader, const uint8_t *from, const uint8_t *end)
{
	size_t bytes = (size_t)(end - from), key_bytes = strnlen((const char *)from, bytes);
	char text[RECORD_MAX_BYTES + 1];

	if (key_bytes == bytes)
		return fail_as_damaged(reader, "a fact has no value");
	for (size_t i = 0; i < bytes; i++)
		text[i] = from[i] >= ' ' && from[i] <= '~' ? (char)from[i] : '?';
	text[key_bytes] = text[bytes] = '\0';
	learn_fact(reader->file, text, text + key_bytes + 1);
	return heed_tool(reader, tool_take_fact(reader->merge.tool, text, text + key_bytes + 1));
}

/* A later release may add fields at the end, and an earlier one may have had fewer. */
static int take_event(struct reader *reader, uint16_t type, const uint8_t *from, const uint8_t *end)
{
	struct trace_event *last = &reader->history.last[type];
	unsigned int field_count = trace_declarations[type].field_count;
	uint64_t time, qp, sequence, changes[TRACE_MAX_VALUES] = {};

	if (!(from = varint_get(from, end, &time)) || !(from = varint_get(from, end, &qp)) ||
	    !(from = varint_get(from, end, &sequence)))
		return fail_as_damaged(reader, "an event is too short");
#pragma GCC unroll 5
	for (unsigned int i = 0; i < TRACE_MAX_VALUES; i++)
		if (i < field_count && from < end && !(from = varint_get(from, end, &changes[i])))
			return fail_as_damaged(reader, "an event's field has no end");
	last->time += unzigzag(time);

	struct trace_event *event = merge_add(&reader->merge, reader->thread, last->time);

	if (!event)
		return heed_tool(reader, -1);
	/* Field by field, as a copy of what was just stored in pieces would stall. */
	event->type = reader->last_type = type;
	event->qp = last->qp += (uint32_t)unzigzag(qp);
	event->sequence = last->sequence += unzigzag(sequence);
#pragma GCC unroll 5
	for (unsigned int i = 0; i < TRACE_MAX_VALUES; i++)
		event->values[i] = last->values[i] += unzigzag(changes[i]);
	reader->file->events++;
	if (last->time > reader->file->last_ns)
		reader->file->last_ns = last->time;
	return 0;
}

/* A stop or a wake. `longer_ns` is by how much the latter's span exceeds the completion's. */
static int take_follower(struct reader *reader, uint16_t type, uint64_t longer_ns)
{
	bool wakes = type == TRACE_WAKE;
	uint16_t last = reader->last_type;

	if (wakes ? last != TRACE_COMPLETE && last != TRACE_UNFINISHED : last != TRACE_POST)
		return fail_as_damaged(reader, "a stop or a wake follows the wrong event");

	const struct trace_event *cause = &reader->history.last[last];
	struct trace_event *event = merge_add(&reader->merge, reader->thread, cause->time);

	if (!event)
		return heed_tool(reader, -1);
	*event = (struct trace_event){
		.time = cause->time,
		.sequence = cause->values[wakes ? TRACE_SPAN_PRODUCER : TRACE_POST_PRODUCER] + 1,
		.qp = cause->qp,
		.type = type,
		.thread = reader->thread,
		.values = { wakes ? cause->values[TRACE_SPAN] + longer_ns : 0 },
	};
	reader->file->events++;
	return 0;
}

static int take_record(struct reader *reader, const uint8_t *from, const uint8_t *end)
{
	uint64_t kind, number;

	if (!(from = varint_get(from, end, &kind)))
		return fail_as_damaged(reader, "a record has no kind");
	if (LIKELY(kind - RECORD_FIRST_EVENT < TRACE_TYPES))
		return take_event(reader, (uint16_t)(kind - RECORD_FIRST_EVENT), from, end);
	switch (kind) {
	case RECORD_STOP:
		return take_follower(reader, TRACE_STOP, 0);
	case RECORD_WAKE:
		if (!varint_get(from, end, &number))
			return fail_as_damaged(reader, "a wake has no length");
		return take_follower(reader, TRACE_WAKE, unzigzag(number));
	case RECORD_FACT:
		return take_fact(reader, from, end);
	case RECORD_THREAD:
		if (!varint_get(from, end, &number) || number >= TRACE_MAX_THREADS)
			return fail_as_damaged(reader, "a thread's number is out of range");
		reader->thread = (uint16_t)number;
		reader->last_type = TRACE_TYPES;
		memset(&reader->history, 0, sizeof(reader->history));
		return 0;
	case RECORD_HORIZON:
		if (!varint_get(from, end, &number))
			return fail_as_damaged(reader, "a horizon has no time");
		return heed_tool(reader, merge_release(&reader->merge, number));
	case RECORD_END:
		reader->file->ended = true;
		return 0;
	default:
		reader->file->unknown_records++;
		return 0;
	}
}

static int take_whole_records(struct reader *reader)
{
	const uint8_t *from = reader->records, *end = from + reader->filled;

	for (;;) {
		uint64_t bytes = 0;
		const uint8_t *record = varint_get(from, end, &bytes);

		if (bytes > RECORD_MAX_BYTES || (!record && end - from >= VARINT_MAX_BYTES))
			return fail_as_damaged(reader, "a record is too long");
		if (!record || bytes > (size_t)(end - record))
			break;
		from = record + bytes;
		if (take_record(reader, record, from))
			return -1;
	}
	reader->filled = (size_t)(end - from);
	memmove(reader->records, from, reader->filled);
	return 0;
}

/* Adds to `records`. Returns 1, 0 at the end of the file, or -1. */
static int read_chunk(struct reader *reader)
{
	uint8_t *to = reader->records + reader->filled;
	uint32_t head = 0;

	reader->chunk_offset = reader->offset;

	ssize_t got = read_bytes(reader, &head, CHUNK_HEAD_BYTES);
	uint32_t kind = le32toh(head) & 0xff, stored = le32toh(head) >> 8;

	if (got < CHUNK_HEAD_BYTES)
		return got < 0 ? -1 : 0;
	if ((kind != CHUNK_PLAIN && kind != CHUNK_ZSTD) || stored > CHUNK_BYTES)
		return fail_as_damaged(reader, "its kind or length is impossible");
	if (kind == CHUNK_ZSTD && !codec_is_available)
		return fail(
			STATUS_SETUP,
			"%s is compressed with zstd, and this rdmaperf was built without libzstd",
			reader->name);
	got = read_bytes(reader, kind == CHUNK_PLAIN ? to : reader->packed, stored);
	if (got < 0)
		return -1;
	if (kind == CHUNK_ZSTD) {
		if (got < (ssize_t)stored)
			return 0;
		got = codec_unpack(&reader->codec, to, CHUNK_BYTES, reader->packed, stored);
		if (got < 0)
			return fail_as_damaged(reader, "it does not decompress");
	}
	reader->filled += (size_t)got;
	return 1;
}

static int read_preamble(struct reader *reader)
{
	uint8_t preamble[TRACE_PREAMBLE_BYTES];
	ssize_t got = read_bytes(reader, preamble, sizeof(preamble));
	uint32_t version;

	if (got < 0)
		return -1;
	if (got < TRACE_PREAMBLE_BYTES || memcmp(preamble, TRACE_MAGIC, TRACE_MAGIC_BYTES) != 0)
		return fail(STATUS_SETUP, "%s is %s", reader->name,
			    got ? "not a trace of rdmaperf's" : "empty");
	memcpy(&version, preamble + TRACE_MAGIC_BYTES, sizeof(version));
	version = le32toh(version);
	if (!version || version > TRACE_VERSION)
		return fail(STATUS_SETUP,
			    "%s is a trace of version %u, and this rdmaperf reads up to version %d",
			    reader->name, version, TRACE_VERSION);
	reader->file->version = version;
	return 0;
}

int trace_read(int fd, const char *name, struct trace_file *file, struct trace_tool *tool)
{
	struct reader *reader = allocate(1, sizeof(*reader), "reading a trace");

	*file = (struct trace_file){};
	if (!reader)
		return -1;
	reader->fd = fd;
	reader->last_type = TRACE_TYPES;
	reader->name = name;
	reader->file = file;
	reader->merge.tool = tool;

	int result = read_preamble(reader);

	while (!result && (result = read_chunk(reader)) > 0)
		result = take_whole_records(reader);
	if (!reader->tool_stopped && merge_release(&reader->merge, UINT64_MAX))
		result = -1;
	merge_close(&reader->merge);
	codec_close(&reader->codec);
	free(reader);
	return result;
}
