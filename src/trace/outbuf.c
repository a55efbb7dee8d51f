#include "trace/outbuf.h"

#include "base/compiler.h"
#include "base/units.h"
#include "base/wait.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define GLANCE_MS 50 /* another thread may set `cancel_fd` during a wait */

void outbuf_attach(struct outbuf *out, int fd, void *memory, size_t capacity, uint64_t patience_ns,
		   bool locking)
{
	*out = (struct outbuf){ .fd = fd,
				.cancel_fd = -1,
				.memory = memory,
				.capacity = capacity,
				.patience_ns = patience_ns,
				.locking = locking };
}

static bool enter(struct outbuf *out)
{
	if (!out->locking || signal_lock_take(&out->lock, monotonic_ns() + out->patience_ns))
		return true;
	errno = EBUSY;
	return false;
}

static void leave(struct outbuf *out)
{
	if (out->locking)
		signal_lock_give(&out->lock);
}

static int await_room(const struct outbuf *out)
{
	uint64_t deadline_ns = monotonic_ns() + out->patience_ns;

	do {
		struct pollfd fds[] = { { .fd = out->fd, .events = POLLOUT },
					{ .fd = SAMPLE(out->cancel_fd), .events = POLLIN } };
		int ready = poll(fds, ARRAY_LENGTH(fds),
				 (int)MIN(out->patience_ns / NS_PER_MS, GLANCE_MS));

		if (ready < 0 && errno != EINTR)
			return -1;
		if (fds[1].revents) {
			errno = ECANCELED;
			return -1;
		}
		if (fds[0].revents)
			return 0;
	} while (monotonic_ns() < deadline_ns);
	errno = ETIMEDOUT;
	return -1;
}

static int write_out(struct outbuf *out)
{
	while (out->start < out->end) {
		ssize_t written = write(out->fd, out->memory + out->start, out->end - out->start);

		if (!written)
			errno = ENOSPC;
		if (written > 0)
			out->start += (size_t)written;
		else if (errno == EAGAIN ? await_room(out) : errno != EINTR)
			return -1;
	}
	out->start = out->end = 0;
	return 0;
}

size_t outbuf_write(struct outbuf *out, const void *data, size_t bytes)
{
	size_t accepted = 0;

	if (!enter(out))
		return 0;
	while (accepted < bytes && (out->end < out->capacity || !write_out(out))) {
		size_t piece = MIN(bytes - accepted, out->capacity - out->end);

		memcpy(out->memory + out->end, (const uint8_t *)data + accepted, piece);
		out->end += piece;
		accepted += piece;
	}
	leave(out);
	return accepted;
}

int outbuf_flush(struct outbuf *out)
{
	if (!enter(out))
		return -1;

	int result = write_out(out);

	leave(out);
	return result;
}

int outbuf_close(struct outbuf *out)
{
	int result = outbuf_flush(out), error = errno;

	if (close(out->fd) && errno != EINTR && !result) {
		result = -1;
		error = errno;
	}
	out->fd = -1;
	errno = error;
	return result;
}
