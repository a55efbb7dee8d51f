#include "base/allocate.h"
#include "base/failure.h"
#include "base/units.h"
#include "base/wait.h"
#include "handshake/channel/address.h"
#include "handshake/channel/carrier.h"

#include <errno.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define RECEIVE_BYTES 65536
#define LONGEST_KEEPALIVE_S 32767

struct tcp_stream {
	int fd;
	int send_error; /* a send that meets an error takes it from the socket */
};

static int set_options(int fd, const struct control_config *control)
{
	int probe_s = (int)MIN(MAX(control->timeout_ns / NS_PER_S / 4, 1), LONGEST_KEEPALIVE_S);
	const struct {
		int level, name, value;
	} options[] = {
		{ IPPROTO_TCP, TCP_NODELAY, 1 },
		{ IPPROTO_TCP, TCP_KEEPIDLE, probe_s },
		{ IPPROTO_TCP, TCP_KEEPINTVL, probe_s },
		{ IPPROTO_TCP, TCP_USER_TIMEOUT,
		  (int)MIN(MAX(control->timeout_ns, NS_PER_S) / NS_PER_MS, INT_MAX) },
		{ SOL_SOCKET, SO_KEEPALIVE, 1 },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(options); i++)
		if (setsockopt(fd, options[i].level, options[i].name, &options[i].value,
			       sizeof(int)))
			return fail(STATUS_SETUP, "cannot configure the control connection: %s",
				    strerror(errno));
	return 0;
}

static int take_socket(struct channel *channel, int fd)
{
	struct tcp_stream *stream = allocate(1, sizeof(*stream), "the control connection");

	if (!stream) {
		close(fd);
		return -1;
	}
	stream->fd = fd;
	channel->ops = &tcp_channel_ops;
	channel->carrier = stream;
	return 0;
}

static int finish_connection(struct channel *channel, const struct control_config *control)
{
	const struct tcp_stream *stream = channel->carrier;
	socklen_t length = sizeof(channel->local);

	if (getsockname(stream->fd, (struct sockaddr *)&channel->local, &length))
		return fail(STATUS_SETUP, "cannot find the control connection's address: %s",
			    strerror(errno));
	address_unmap(&channel->local);
	address_unmap(&channel->remote);
	return set_options(stream->fd, control);
}

int tcp_channel_adopt(struct channel *channel, int fd, const struct control_config *control)
{
	return take_socket(channel, fd) ? -1 : finish_connection(channel, control);
}

static int dial_again(struct dialling *dialling, int error)
{
	snprintf(dialling->obstacle, sizeof(dialling->obstacle), "%s%s", strerror(error),
		 error == ECONNREFUSED ? " (is the server running, with the same -p, -R and -z?)"
				       : "");
	return DIAL_AGAIN;
}

static int prepare_socket(int fd, const struct sockaddr_storage *source)
{
	const int on = 1;

	/* The port that the system lends us may be the one that a server is about to bind. */
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)))
		return fail(STATUS_SETUP, "cannot configure a socket: %s", strerror(errno));
	if (source->ss_family && bind(fd, (const struct sockaddr *)source, address_length(source)))
		return fail(STATUS_SETUP, "cannot use --bind_source_ip %s: %s",
			    address_text(source).text, strerror(errno));
	return 0;
}

static int connect_socket(int fd, struct dialling *dialling)
{
	struct pollfd writable = { .fd = fd, .events = POLLOUT };
	int error = ETIMEDOUT;
	socklen_t length = sizeof(error);

	if (connect(fd, (const struct sockaddr *)dialling->destination,
		    address_length(dialling->destination)) &&
	    errno != EINPROGRESS)
		return dial_again(dialling, errno);
	if (wait_for(&writable, 1, dialling->deadline_ns) < 0)
		return -1;
	if (writable.revents && getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &length))
		error = errno;
	return error ? dial_again(dialling, error) : 0;
}

static int tcp_dial(struct channel *channel, struct dialling *dialling)
{
	int fd = socket(dialling->destination->ss_family,
			SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int result;

	if (fd < 0 && errno == EAFNOSUPPORT)
		return dial_again(dialling, errno);
	if (fd < 0)
		return fail(STATUS_SETUP, "cannot create a socket: %s", strerror(errno));
	if (take_socket(channel, fd) || prepare_socket(fd, dialling->source))
		return -1;
	result = connect_socket(fd, dialling);
	if (result)
		return result;
	channel->remote = *dialling->destination;
	if (finish_connection(channel, &dialling->config->control))
		return -1;
	/* Lent the very port that it dials on its own host, a socket connects to itself. */
	if (!memcmp(&channel->local, &channel->remote, address_length(&channel->local)))
		return dial_again(dialling, ECONNREFUSED);
	return 0;
}

static bool is_loss(int error)
{
	return error == ECONNRESET || error == EPIPE || error == ECONNABORTED;
}

static bool is_silence(int error)
{
	return error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH ||
	       error == EHOSTDOWN || error == ENETDOWN;
}

static int tcp_send(struct channel *channel)
{
	struct tcp_stream *stream = channel->carrier;
	ssize_t sent = send(stream->fd, channel->outbox.data, channel->outbox.length, MSG_NOSIGNAL);

	if (sent >= 0) {
		bytes_drop(&channel->outbox, (size_t)sent);
		return 0;
	}
	if (errno == EAGAIN)
		return 0;
	if (!is_loss(errno) && !is_silence(errno))
		return fail(STATUS_SETUP, "cannot send on the control connection: %s",
			    strerror(errno));
	/* The state changes only after what the peer sent before has been read. */
	if (!stream->send_error)
		stream->send_error = errno;
	bytes_drop(&channel->outbox, channel->outbox.length);
	return 0;
}

static int tcp_receive(struct channel *channel)
{
	const struct tcp_stream *stream = channel->carrier;
	uint8_t data[RECEIVE_BYTES];
	ssize_t length = recv(stream->fd, data, sizeof(data), 0);

	if (length > 0)
		return bytes_append(&channel->inbox, data, (size_t)length);
	if (length && errno == EAGAIN)
		return 0;
	if (length && !is_loss(errno) && !is_silence(errno))
		return fail(STATUS_SETUP, "cannot read the control connection: %s",
			    strerror(errno));
	channel->state =
		is_silence(length ? errno : stream->send_error) ? CHANNEL_DEAD : CHANNEL_ENDED;
	return 0;
}

static struct pollfd tcp_watch(const struct channel *channel)
{
	const struct tcp_stream *stream = channel->carrier;

	return (struct pollfd){ .fd = stream->fd,
				.events = channel->outbox.length ? POLLIN | POLLOUT : POLLIN };
}

static void tcp_close(struct channel *channel)
{
	struct tcp_stream *stream = channel->carrier;

	close(stream->fd);
	free(stream);
}

const struct channel_ops tcp_channel_ops = {
	.dial = tcp_dial,
	.send = tcp_send,
	.receive = tcp_receive,
	.watch = tcp_watch,
	.close = tcp_close,
};
