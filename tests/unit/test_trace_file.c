/* From the encoder to the reader's tools, with and without a ring in front. */
#include "base/failure.h"
#include "trace/filters.h"
#include "trace/merge.h"
#include "trace/reader.h"
#include "trace/source.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define EVENTS 20000

static struct encoder encoder;
static struct trace_file file;
static struct trace_event sent[EVENTS], got[EVENTS];
static size_t got_count;
static int fd;
static unsigned short seed[3];

static int keep_event(struct trace_tool *, const struct trace_event *event)
{
	got[got_count++ % EVENTS] = *event;
	return 0;
}

static const struct trace_handlers keeping = { .other_events = keep_event };
static struct trace_tool keeper = { .handlers = &keeping };

static void begin_file(bool compress)
{
	if (fd)
		close(fd);
	fd = memfd_create("trace", 0);
	encoder_open(&encoder, dup(fd), 0);
	encoder.compress = compress;
}

static int read_with(struct trace_tool *tool)
{
	got_count = 0;
	failure_clear();
	assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
	return trace_read(fd, "test", &file, tool);
}

static void close_and_read(void)
{
	encoder_end(&encoder);
	assert_int_equal(encoder_close(&encoder), 0);
	assert_int_equal(read_with(&keeper), 0);
	assert_true(file.ended);
}

static uint64_t any_width(void)
{
	return ((uint64_t)jrand48(seed) << 32 ^ (uint64_t)jrand48(seed)) >> nrand48(seed) % 64;
}

/* In rounds, as the writer does: each thread's share in turn, and then a horizon. */
static void write_random_events(bool compress, unsigned int threads)
{
	begin_file(compress);
	for (size_t i = 0; i < EVENTS; i++) {
		sent[i] = (struct trace_event){ .time = 10 * i + (uint64_t)nrand48(seed) % 10,
						.sequence = any_width(),
						.qp = (uint32_t)any_width(),
						.type = (uint16_t)(nrand48(seed) % TRACE_TYPES),
						.thread = (uint16_t)(nrand48(seed) % threads) };
		for (unsigned int j = 0; j < trace_declarations[sent[i].type].field_count; j++)
			sent[i].values[j] = i % 2 ? any_width() : i;
	}
	for (size_t round = 0; round < EVENTS; round += 1000) {
		for (unsigned int thread = threads; thread-- > 0;)
			for (size_t i = round; i < round + 1000; i++)
				if (sent[i].thread == thread)
					encoder_event(&encoder, &sent[i]);
		encoder_horizon(&encoder, sent[round + 999].time);
	}
	close_and_read();
}

static void events_come_back_in_time_order(void **)
{
	for (unsigned int threads = 1; threads <= 64; threads *= 2) {
		write_random_events(threads & 0x55, threads);
		assert_int_equal(got_count, EVENTS);
		assert_memory_equal(got, sent, sizeof(sent));
	}
}

static void a_cut_file_gives_its_whole_records(void **)
{
	for (int compress = 0; compress < 2; compress++) {
		write_random_events(compress, 1);

		/* No record is as long as 100 bytes. */
		size_t most_missed = compress ? CHUNK_BYTES : 100, before = EVENTS;
		off_t whole = lseek(fd, 0, SEEK_END);

		for (off_t bytes = whole - 1; bytes >= TRACE_PREAMBLE_BYTES;
		     bytes -= bytes < 300 ? 1 : 1 + bytes / 20) {
			assert_int_equal(ftruncate(fd, bytes), 0);
			assert_int_equal(read_with(&keeper), 0);
			assert_false(file.ended);
			assert_in_range(got_count, bytes > (off_t)(2 * most_missed), before);
			assert_memory_equal(got, sent, got_count * sizeof(*got));
			if (!compress && bytes == whole - 1)
				assert_int_equal(got_count, EVENTS);
			before = got_count;
		}
	}
}

#define PREAMBLE TRACE_MAGIC "\1\0\0\0"
#define READ_LITERAL(text) read_literal(text, sizeof(text) - 1)

static int read_literal(const char *text, size_t bytes)
{
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_int_equal(pwrite(fd, text, bytes, 0), bytes);
	return read_with(&keeper);
}

static void unknown_records_and_fields_are_skipped(void **)
{
	/* A record of kind 99; then a stop at time 5 with two more fields, split over two chunks.
	 */
	assert_int_equal(READ_LITERAL(PREAMBLE "P\6\0\0\3\143xy\6\22P\5\0\0\12\2\4\7\7"), 0);
	assert_int_equal(file.unknown_records, 1);
	assert_int_equal(got_count, 1);
	assert_memory_equal(
		got,
		&((struct trace_event){ .type = TRACE_STOP, .time = 5, .qp = 1, .sequence = 2 }),
		sizeof(*got));
}

#define ASSERT_REFUSED(text, reason)                                                               \
	do {                                                                                       \
		assert_int_equal(READ_LITERAL(text), -1);                                          \
		assert_non_null(strstr(failure_reason(), reason));                                 \
	} while (0)

static void damage_is_named(void **)
{
	ASSERT_REFUSED("", "is empty");
	ASSERT_REFUSED("{ \"results\": 1 }", "not a trace");
	ASSERT_REFUSED(TRACE_MAGIC "\3\0\0\0", "version 3");
	ASSERT_REFUSED(PREAMBLE "P\1\0\1", "length is impossible");
	ASSERT_REFUSED(PREAMBLE "P\2\0\0\201\40", "too long");
	ASSERT_REFUSED(PREAMBLE "P\1\0\0\0", "no kind");
	ASSERT_REFUSED(PREAMBLE "P\3\0\0\2\20\0", "too short");
	ASSERT_REFUSED(PREAMBLE "P\4\0\0\3\2\200\20", "out of range");
	ASSERT_REFUSED(PREAMBLE "P\2\0\0\1\5", "follows the wrong event");
	/* A frame that repeats one byte 131072 times, twice what a chunk may hold. */
	ASSERT_REFUSED(PREAMBLE "Z\12\0\0\50\265\57\375\0\70\3\0\20\1",
		       codec_is_available ? "does not decompress" : "without libzstd");
}

static void memory_is_bounded_without_horizons(void **)
{
	static struct merge merge = { .tool = &keeper };
	size_t room = MERGE_BLOCKS * MERGE_BLOCK_EVENTS;

	got_count = 0;
	for (size_t i = 0; i < room + 1000; i++)
		merge_add(&merge, i % 3, i)->type = TRACE_POST;
	assert_int_equal(merge.block_count, MERGE_BLOCKS);
	assert_in_range(got_count, 1000, 2000);
	for (size_t i = 0; i < got_count; i++)
		assert_int_equal(got[i].time, i);
	merge_close(&merge);
}

static void filters_compose(void **)
{
	const struct trace_selection wanted = { .from_ns = 2000,
						.until_ns = 6000,
						.qp = 2,
						.types = 1 << TRACE_COMPLETE | 1 << TRACE_WAKE,
						.slower_ns = 30 };
	struct trace_filters filters;

	begin_file(true);
	for (uint64_t i = 0; i < 100; i++)
		for (unsigned int type = 0; type < TRACE_TYPES; type++)
			encoder_event(&encoder, &(struct trace_event){ .time = 100 * i,
								       .qp = i % 4,
								       .type = (uint16_t)type,
								       .values = { i } });
	close_and_read();
	assert_int_equal(read_with(filters_wrap(&filters, &wanted, &keeper)), 0);
	assert_int_equal(got_count, 7);
	for (size_t i = 0; i < got_count; i++)
		assert_int_equal(got[i].time, 3400 + 400 * i);
}

static void only_events_near_slow_requests_are_kept(void **)
{
	static struct source source;
	struct drain drain = {
		.encoder = &encoder, .ns_per_tick = 1, .slow_ticks = 100, .margin_ticks = 20
	};
	const uint64_t kept[] = { 10,	4830, 4840, 4850, 4860, 4870, 4880, 4890, 4900,
				  4910, 4920, 4930, 4940, 4950, 4960, 4970, 4980, 4990,
				  5000, 5010, 5020, 7000, 9980, 9990, 10000 };

	begin_file(true);
	assert_int_equal(ring_open(&source.ring, 8192), 0);
	for (uint64_t time = 10; time <= 10000; time += 10) {
		if (time == 10 || time == 7000)
			RING_PUSH(&source.ring, TRACE_QP_STATE, 1, time, 0, 3);
		else
			RING_PUSH(&source.ring, TRACE_ANSWER, 1, time, 0, time == 5000 ? 150 : 100);
		if (time % 170 == 0)
			assert_false(source_drain(&source, &drain, UINT64_MAX));
	}
	source_finish(&source, &drain);
	ring_close(&source.ring);
	close_and_read();
	assert_int_equal(got_count, ARRAY_LENGTH(kept));
	for (size_t i = 0; i < got_count; i++)
		assert_int_equal(got[i].time, kept[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_come_back_in_time_order),
		cmocka_unit_test(a_cut_file_gives_its_whole_records),
		cmocka_unit_test(unknown_records_and_fields_are_skipped),
		cmocka_unit_test(damage_is_named),
		cmocka_unit_test(memory_is_bounded_without_horizons),
		cmocka_unit_test(filters_compose),
		cmocka_unit_test(only_events_near_slow_requests_are_kept),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
