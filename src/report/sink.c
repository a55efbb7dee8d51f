#include "report/sink.h"

#include "base/failure.h"
#include "base/wait.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

void sink_open(struct sink *sink, int fd, const char *name)
{
	struct stat file;

	*sink = (struct sink){ .fd = fd, .name = name };
	sink->may_stall = !fstat(fd, &file) && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

static int wait_for_room(const struct sink *sink)
{
	struct pollfd room = { .fd = sink->fd, .events = POLLOUT };

	/* A pending signal is left to the caller, unless we really have to wait. */
	return poll(&room, 1, 0) > 0 || wait_for(&room, 1, NO_DEADLINE) > 0 ? 0 : -1;
}

/* Left pending, the signal would cut short the next wait, which may be that of the cleanup. */
static void discard_sigpipe(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	sigtimedwait(&signals, nullptr, &(struct timespec){});
}

static int fail_to_write(const struct sink *sink, int error)
{
	if (error == EPIPE)
		discard_sigpipe();
	if (error == EPIPE && sink->fd == STDOUT_FILENO)
		return fail_by_signal(SIGPIPE);
	return fail(STATUS_SETUP, "cannot write to %s: %s", sink->name, strerror(error));
}

static int write_all(struct sink *sink, const char *text, size_t bytes)
{
	while (bytes) {
		if (sink->may_stall && wait_for_room(sink))
			return -1;
		/* A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
		ssize_t written =
			write(sink->fd, text, sink->may_stall ? MIN(bytes, PIPE_BUF) : bytes);

		if (written >= 0) {
			text += written;
			bytes -= (size_t)written;
		} else if (errno == EAGAIN) {
			sink->may_stall = true;
		} else if (errno != EINTR) {
			return fail_to_write(sink, errno);
		}
	}
	return 0;
}

int sink_flush(struct sink *sink)
{
	sink->failed = sink->failed || write_all(sink, sink->buffer, sink->used);
	sink->used = 0;
	return sink->failed ? -1 : 0;
}

void sink_write(struct sink *sink, const char *text, size_t bytes)
{
	if (bytes > sizeof(sink->buffer) - sink->used)
		sink_flush(sink);
	if (bytes > sizeof(sink->buffer)) {
		sink->failed = sink->failed || write_all(sink, text, bytes);
		return;
	}
	memcpy(sink->buffer + sink->used, text, bytes);
	sink->used += bytes;
}

void sink_print(struct sink *sink, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	if (!sink || sink->failed)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	sink_write(sink, text, strlen(text));
}
