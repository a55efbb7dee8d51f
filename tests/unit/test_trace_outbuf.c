/* The output buffer, over a write() that is short, interrupted or failing at random. */
#include "trace/outbuf.h"

#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

#define STREAM_BYTES 4096

static int flaky_fd = -1;
static unsigned int seed;
static bool may_fail;
static uint8_t written[STREAM_BYTES];
static size_t written_bytes;

static size_t below(size_t limit)
{
	return (size_t)rand_r(&seed) % limit;
}

ssize_t write(int fd, const void *buf, size_t n)
{
	static const int errors[] = { EINTR, EAGAIN, EIO };

	if (fd != flaky_fd)
		return syscall(SYS_write, fd, buf, n);
	if (!below(3)) {
		errno = errors[below(may_fail ? 3 : 2)];
		return -1;
	}

	size_t bytes = 1 + below(n);

	assert_true(written_bytes + bytes <= STREAM_BYTES);
	memcpy(written + written_bytes, buf, bytes);
	written_bytes += bytes;
	return (ssize_t)bytes;
}

static unsigned int write_stream(struct outbuf *out, const uint8_t *stream)
{
	unsigned int failures = 0;

	for (size_t accepted = 0; accepted < STREAM_BYTES;) {
		size_t bytes = below(STREAM_BYTES - accepted + 1) % 200;
		size_t taken = outbuf_write(out, stream + accepted, bytes);

		accepted += taken;
		if (taken < bytes || (!below(4) && outbuf_flush(out))) {
			assert_int_equal(errno, EIO);
			failures++;
		}
		assert_int_equal(written_bytes + out->end - out->start, accepted);
		assert_memory_equal(out->memory + out->start, stream + written_bytes,
				    accepted - written_bytes);
	}
	return failures;
}

static void every_byte_is_written_once_or_kept(void **)
{
	uint8_t stream[STREAM_BYTES], memory[128];
	struct outbuf out;

	for (unsigned int round = 0; round < 400; round++) {
		seed = round;
		for (size_t i = 0; i < STREAM_BYTES; i++)
			stream[i] = (uint8_t)below(256);
		written_bytes = 0;
		may_fail = round % 2;
		flaky_fd = open("/dev/null", O_WRONLY);
		outbuf_attach(&out, flaky_fd, memory, 1 + below(sizeof(memory)), NS_PER_S,
			      below(2));
		assert_int_equal(write_stream(&out, stream) > 0, may_fail);
		may_fail = false;
		assert_int_equal(outbuf_close(&out), 0);
		assert_int_equal(written_bytes, STREAM_BYTES);
		assert_memory_equal(written, stream, STREAM_BYTES);
	}
	flaky_fd = -1;
}

static void close_reports_a_full_disk_and_still_closes(void **)
{
	int fd = open("/dev/full", O_WRONLY);
	struct outbuf out;
	char memory[16];

	outbuf_attach(&out, fd, memory, sizeof(memory), 0, false);
	assert_int_equal(outbuf_write(&out, "abc", 3), 3);
	assert_int_equal(outbuf_close(&out), -1);
	assert_int_equal(errno, ENOSPC);
	assert_int_equal(fcntl(fd, F_GETFD), -1);
}

static void a_pipe_that_is_not_read_times_out(void **)
{
	static char data[MIB];
	struct outbuf out;
	char memory[4096];
	int ends[2];

	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	outbuf_attach(&out, ends[1], memory, sizeof(memory), NS_PER_MS, false);
	assert_true(outbuf_write(&out, data, sizeof(data)) < sizeof(data));
	assert_int_equal(errno, ETIMEDOUT);
	close(ends[0]);
	close(ends[1]);
}

/* As a signal handler finds it, when it has interrupted a write. */
static void the_lock_refuses_its_own_holder(void **)
{
	struct outbuf out;
	char memory[16];

	outbuf_attach(&out, -1, memory, sizeof(memory), 3600 * NS_PER_S, true);
	assert_true(signal_lock_take(&out.lock, 0));
	assert_int_equal(outbuf_write(&out, "a", 1), 0);
	assert_int_equal(errno, EBUSY);
}

#define LINE "0123456789"
#define LINES 300

static void *write_lines(void *out)
{
	for (int i = 0; i < LINES; i++)
		outbuf_write(out, LINE, sizeof(LINE));
	return nullptr;
}

static void shared_writes_stay_whole(void **)
{
	int fd = memfd_create("lines", 0);
	char memory[7], line[sizeof(LINE)];
	struct outbuf out;
	pthread_t thread;

	outbuf_attach(&out, dup(fd), memory, sizeof(memory), 60 * NS_PER_S, true);
	assert_int_equal(pthread_create(&thread, nullptr, write_lines, &out), 0);
	write_lines(&out);
	pthread_join(thread, nullptr);
	assert_int_equal(outbuf_close(&out), 0);
	assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
	for (int i = 0; i < 2 * LINES; i++) {
		assert_int_equal(read(fd, line, sizeof(line)), sizeof(line));
		assert_memory_equal(line, LINE, sizeof(line));
	}
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_byte_is_written_once_or_kept),
		cmocka_unit_test(close_reports_a_full_disk_and_still_closes),
		cmocka_unit_test(a_pipe_that_is_not_read_times_out),
		cmocka_unit_test(the_lock_refuses_its_own_holder),
		cmocka_unit_test(shared_writes_stay_whole),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
