#include "trace/recorder.h"

#include "base/allocate.h"
#include "base/failure.h"
#include "base/units.h"
#include "stats/clock.h"
#include "trace/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define NOTES_BYTES (2 * MIB)
#define LANE_BYTES (32 * MIB)
#define ALL_LANES_BYTES (256 * MIB)
#define READER_GLANCE_NS (10 * NS_PER_MS)

static struct recorder {
	struct writer writer;
	uint64_t start_unix_ns;
	uint64_t note_count;
	bool has_file;
	uint32_t counter_count;
	char counters[TRACE_MAX_COUNTERS][TRACE_NAME_BYTES];
	char path[PATH_MAX];
} *recorder;

static void free_recorder(void)
{
	struct writer *writer = &recorder->writer;

	for (uint32_t thread = 1; thread <= writer->lane_count; thread++) {
		if (writer->lanes[thread])
			ring_close(&writer->lanes[thread]->ring);
		free(writer->lanes[thread]);
	}
	ring_close(&writer->notes.ring);
	free(recorder);
	recorder = nullptr;
}

int trace_open(uint64_t slow_ns)
{
	struct timespec now;

	recorder = allocate(1, sizeof(*recorder), "the trace");
	if (!recorder)
		return -1;

	struct writer *writer = &recorder->writer;

	clock_gettime(CLOCK_REALTIME, &now);
	writer->drain =
		(struct drain){ .encoder = &writer->encoder, .origin_ticks = clock_ticks() };
	recorder->start_unix_ns = (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
	writer->slow_ns = slow_ns;
	writer->path = recorder->path;
	pthread_mutex_init(&writer->notes_lock, nullptr);
	if (!ring_open(&writer->notes.ring, NOTES_BYTES))
		return 0;
	free_recorder();
	return -1;
}

/* Never blocks in open(), where no signal would be seen. */
static int open_for_writing(const char *path, uint64_t patience_ns)
{
	uint64_t deadline_ns = monotonic_ns() + patience_ns;
	struct stat status;
	int fd;

	while ((fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666)) < 0) {
		if (errno != ENXIO || stat(path, &status) || !S_ISFIFO(status.st_mode))
			return writer_check(&recorder->writer, errno);
		if (monotonic_ns() >= deadline_ns)
			return fail(STATUS_SETUP,
				    "cannot write the trace to %s: the pipe has no reader", path);
		if (wait_for(nullptr, 0, monotonic_ns() + READER_GLANCE_NS))
			return -1;
	}
	return fd;
}

/* Both ends of a test are often given the same options, and may see the same files. */
static int claim_and_empty(int fd, const char *path)
{
	struct stat status;

	if (fstat(fd, &status))
		return writer_check(&recorder->writer, errno);
	if (!S_ISREG(status.st_mode))
		return 0;
	/* Any other error is from a file system without locks. */
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return fail(
			STATUS_SETUP,
			"cannot write the trace to %s: another test is writing it; give each side a file of its own",
			path);
	return ftruncate(fd, 0) ? writer_check(&recorder->writer, errno) : 0;
}

static void add_number(const char *key, uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, number);
	trace_fact(key, text);
}

int trace_create(const char *path, uint64_t patience_ns)
{
	if (!recorder)
		return 0;

	struct writer *writer = &recorder->writer;

	snprintf(recorder->path, sizeof(recorder->path), "%s", path);

	int fd = open_for_writing(path, patience_ns);

	if (fd < 0)
		return -1;
	if (claim_and_empty(fd, path)) {
		close(fd);
		return -1;
	}
	/* So that 'ulimit -f' gives an error to report, as a full disk does. */
	signal(SIGXFSZ, SIG_IGN);
	encoder_open(&writer->encoder, fd, patience_ns);
	recorder->has_file = true;
	trace_fact("clock", "CLOCK_MONOTONIC");
	add_number(FACT_START, recorder->start_unix_ns);
	if (writer->slow_ns)
		add_number(FACT_SLOW, writer->slow_ns);
	return writer_check(writer, encoder_flush(&writer->encoder));
}

void trace_fact(const char *key, const char *value)
{
	if (!recorder || !recorder->has_file ||
	    !signal_lock_take(&recorder->writer.lock, NO_DEADLINE))
		return;
	encoder_fact(&recorder->writer.encoder, key, value);
	signal_lock_give(&recorder->writer.lock);
}

int trace_start(uint32_t lane_count)
{
	if (!recorder)
		return 0;
	recorder->writer.lane_count = lane_count;
	if (writer_check(&recorder->writer, encoder_flush(&recorder->writer.encoder)))
		return -1;
	return writer_start(&recorder->writer);
}

int trace_close(void)
{
	if (!recorder)
		return 0;

	int result = recorder->has_file ? writer_finish(&recorder->writer) : 0;

	free_recorder();
	return result;
}

void trace_abandon(void)
{
	if (!recorder)
		return;
	if (recorder->has_file) {
		close(recorder->writer.encoder.out.fd);
		codec_close(&recorder->writer.encoder.codec);
	}
	free_recorder();
}

bool trace_is_on(void)
{
	return recorder;
}

bool trace_has_failed(void)
{
	return recorder && SAMPLE(recorder->writer.failed);
}

struct source *trace_add_source(uint32_t thread)
{
	struct source *source = allocate(1, sizeof(*source), "the trace");
	size_t bytes = LANE_BYTES;

	while (bytes * recorder->writer.lane_count > ALL_LANES_BYTES)
		bytes /= 2;
	if (!source || ring_open(&source->ring, bytes)) {
		free(source);
		return nullptr;
	}
	source->thread = (uint16_t)thread;
	__atomic_store_n(&recorder->writer.lanes[thread], source, __ATOMIC_SEQ_CST);
	return source;
}

/* A span is given as the time at which it began. */
static void note(struct trace_event event)
{
	if (!recorder)
		return;

	struct writer *writer = &recorder->writer;
	int saved_errno = errno;

	pthread_mutex_lock(&writer->notes_lock);

	uint64_t now = clock_ticks();

	if (trace_has_span(event.type))
		event.values[TRACE_SPAN] = now - event.values[TRACE_SPAN];
	ring_push(&writer->notes.ring, event.type, event.qp, now, ++recorder->note_count,
		  event.values, TRACE_MAX_VALUES);
	pthread_mutex_unlock(&writer->notes_lock);
	errno = saved_errno;
}

void *trace_allocated(enum trace_resource kind, void *object)
{
	if (object)
		note((struct trace_event){ .type = TRACE_ALLOCATE,
					   .values = { kind, (uintptr_t)object } });
	return object;
}

int trace_released(enum trace_resource kind, uintptr_t object, int error)
{
	if (!error)
		note((struct trace_event){ .type = TRACE_RELEASE, .values = { kind, object } });
	return error;
}

void trace_qp_state(uint32_t qp, unsigned int state)
{
	note((struct trace_event){ .type = TRACE_QP_STATE, .qp = qp, .values = { state } });
}

void trace_async_event(unsigned int event, uint32_t qp, unsigned int port)
{
	note((struct trace_event){ .type = TRACE_ASYNC, .qp = qp, .values = { event, port } });
}

uint32_t trace_name_counter(const char *name)
{
	uint32_t number = 0;
	char key[32];

	while (number < recorder->counter_count && strcmp(recorder->counters[number], name) != 0)
		number++;
	if (number < recorder->counter_count || number == TRACE_MAX_COUNTERS)
		return number;
	snprintf(recorder->counters[recorder->counter_count++], TRACE_NAME_BYTES, "%s", name);
	snprintf(key, sizeof(key), FACT_COUNTER "%u", number);
	trace_fact(key, name);
	return number;
}

void trace_counter(const char *name, uint64_t change, uint64_t since_ticks)
{
	if (recorder)
		note((struct trace_event){
			.type = TRACE_COUNTER,
			.values = { since_ticks, trace_name_counter(name), change } });
}
