#include "trace/encoder.h"

#include "base/compiler.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_KEY_BYTES 256

static void put_bytes(struct encoder *encoder, const void *data, size_t bytes)
{
	if (!encoder->error && outbuf_write(&encoder->out, data, bytes) < bytes)
		encoder->error = errno;
}

static void put_word(struct encoder *encoder, uint32_t word)
{
	word = htole32(word);
	put_bytes(encoder, &word, sizeof(word));
}

void encoder_open(struct encoder *encoder, int fd, uint64_t patience_ns)
{
	outbuf_attach(&encoder->out, fd, encoder->output, sizeof(encoder->output), patience_ns,
		      true);
	encoder->compress = true;
	encoder->error = 0;
	encoder->thread = -1;
	encoder->filled = 0;
	encoder->codec = (struct codec){};
	put_bytes(encoder, TRACE_MAGIC, TRACE_MAGIC_BYTES);
	put_word(encoder, TRACE_VERSION);
}

static void put_chunk(struct encoder *encoder)
{
	size_t bytes = MIN(encoder->filled, CHUNK_BYTES);
	ssize_t packed = encoder->compress ? codec_pack(&encoder->codec, encoder->packed, bytes,
							encoder->records, bytes)
					   : -1;
	size_t stored = packed < 0 ? bytes : (size_t)packed;

	put_word(encoder, (uint32_t)stored << 8 | (packed < 0 ? CHUNK_PLAIN : CHUNK_ZSTD));
	put_bytes(encoder, packed < 0 ? encoder->records : encoder->packed, stored);
	encoder->filled -= bytes;
	memmove(encoder->records, encoder->records + bytes, encoder->filled);
}

static void fill_to(struct encoder *encoder, const uint8_t *end)
{
	encoder->filled = (size_t)(end - encoder->records);
	if (UNLIKELY(encoder->filled >= CHUNK_BYTES))
		put_chunk(encoder);
}

/* All records but facts are short enough for a length of one byte. */
static uint8_t *begin_short(struct encoder *encoder, unsigned int kind)
{
	return varint_put(encoder->records + encoder->filled + 1, kind);
}

static void end_short(struct encoder *encoder, const uint8_t *end)
{
	uint8_t *length = encoder->records + encoder->filled;

	*length = (uint8_t)(end - length - 1);
	fill_to(encoder, end);
}

void encoder_fact(struct encoder *encoder, const char *key, const char *value)
{
	size_t key_bytes = strnlen(key, MAX_KEY_BYTES);
	size_t value_bytes = strnlen(value, RECORD_MAX_BYTES - key_bytes - 2);
	uint8_t *to = varint_put(encoder->records + encoder->filled, key_bytes + value_bytes + 2);

	*to++ = RECORD_FACT;
	to = mempcpy(to, key, key_bytes);
	*to++ = '\0';
	fill_to(encoder, mempcpy(to, value, value_bytes));
}

static inline uint8_t *put_change(uint8_t *to, uint64_t *last, uint64_t value)
{
	uint64_t change = zigzag(value - *last);

	*last = value;
	return varint_put(to, change);
}

void encoder_event(struct encoder *encoder, const struct trace_event *event)
{
	struct trace_event *last = &encoder->history.last[event->type];
	unsigned int field_count = trace_declarations[event->type].field_count;

	if (UNLIKELY(event->thread != encoder->thread)) {
		encoder->thread = event->thread;
		memset(&encoder->history, 0, sizeof(encoder->history));
		end_short(encoder, varint_put(begin_short(encoder, RECORD_THREAD), event->thread));
	}

	uint8_t *to = begin_short(encoder, RECORD_FIRST_EVENT + event->type);

	to = put_change(to, &last->time, event->time);
	to = varint_put(to, zigzag((uint64_t)event->qp - last->qp));
	last->qp = event->qp;
	to = put_change(to, &last->sequence, event->sequence);
#pragma GCC unroll 5
	for (unsigned int i = 0; i < TRACE_MAX_VALUES; i++)
		if (i < field_count)
			to = put_change(to, &last->values[i], event->values[i]);
	end_short(encoder, to);
}

void encoder_stop(struct encoder *encoder)
{
	end_short(encoder, begin_short(encoder, RECORD_STOP));
}

void encoder_wake(struct encoder *encoder, const struct trace_event *completion,
		  uint64_t stopped_ns)
{
	end_short(encoder, varint_put(begin_short(encoder, RECORD_WAKE),
				      zigzag(stopped_ns - completion->values[TRACE_SPAN])));
}

void encoder_horizon(struct encoder *encoder, uint64_t time_ns)
{
	end_short(encoder, varint_put(begin_short(encoder, RECORD_HORIZON), time_ns));
}

void encoder_end(struct encoder *encoder)
{
	end_short(encoder, begin_short(encoder, RECORD_END));
}

int encoder_flush(struct encoder *encoder)
{
	if (encoder->filled)
		put_chunk(encoder);
	if (!encoder->error && outbuf_flush(&encoder->out))
		encoder->error = errno;
	return encoder->error;
}

int encoder_close(struct encoder *encoder)
{
	if (encoder_flush(encoder))
		close(encoder->out.fd);
	else if (outbuf_close(&encoder->out))
		encoder->error = errno;
	codec_close(&encoder->codec);
	return encoder->error;
}
