#include "base/allocate.h"
#include "base/failure.h"
#include "base/log.h"
#include "base/wait.h"
#include "handshake/channel/address.h"
#include "handshake/channel/carrier.h"
#include "handshake/version_field.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* So many connections may be waiting to say who they are; one more pushes the oldest out. */
#define MAX_CALLERS 64

/* A connection that has yet to send a whole version field. */
struct caller {
	int fd;
	struct sockaddr_storage address;
	size_t length;
	uint8_t field[VERSION_FIELD_BYTES];
};

struct tcp_listener {
	int fd;
	uint32_t caller_count;
	struct caller callers[MAX_CALLERS]; /* oldest first */
};

static int create_socket(struct sockaddr_storage *address)
{
	const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
	int fd = socket(address->ss_family, type, 0);

	if (fd < 0 && errno == EAFNOSUPPORT && address_fall_back(address))
		fd = socket(address->ss_family, type, 0);
	return fd;
}

static int bind_and_listen(int fd, struct sockaddr_storage *address)
{
	const int on = 1, off = 0;
	socklen_t length = address_length(address);

	return setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	       (address->ss_family == AF_INET6 &&
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off))) ||
	       bind(fd, (struct sockaddr *)address, length) || listen(fd, SOMAXCONN) ||
	       getsockname(fd, (struct sockaddr *)address, &length);
}

static int tcp_listener_open(struct listener *listener)
{
	const struct control_config *control = &listener->config->control;
	struct sockaddr_storage address;
	struct tcp_listener *tcp;

	if (address_to_listen_on(&address, control))
		return -1;
	tcp = listener->carrier = allocate(1, sizeof(*tcp), "the listener");
	if (!tcp)
		return -1;
	tcp->fd = create_socket(&address);
	if (tcp->fd >= 0 && !bind_and_listen(tcp->fd, &address)) {
		listener->port = address_port(&address);
		return 0;
	}
	failure_record(STATUS_SETUP, "cannot listen on %s port %u: %s", address_text(&address).text,
		       control->port, strerror(errno));
	if (errno == EADDRINUSE)
		log_hint(PORT_IN_USE_HINT);
	return -1;
}

/* The caller's descriptor is then no longer the listener's. */
static struct caller remove_caller(struct tcp_listener *tcp, uint32_t index)
{
	struct caller caller = tcp->callers[index];

	memmove(&tcp->callers[index], &tcp->callers[index + 1],
		(--tcp->caller_count - index) * sizeof(caller));
	return caller;
}

static int admit_caller(struct tcp_listener *tcp)
{
	struct caller caller = {};
	socklen_t length = sizeof(caller.address);

	caller.fd = accept4(tcp->fd, (struct sockaddr *)&caller.address, &length,
			    SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (caller.fd >= 0) {
		if (tcp->caller_count == MAX_CALLERS)
			close(remove_caller(tcp, 0).fd);
		tcp->callers[tcp->caller_count++] = caller;
		return 0;
	}
	/* Any other error belongs to that one connection, which is gone. */
	if (errno != EMFILE && errno != ENFILE && errno != ENOMEM && errno != ENOBUFS)
		return 0;
	if (!tcp->caller_count)
		return fail(STATUS_SETUP, "cannot accept a connection: %s", strerror(errno));
	close(remove_caller(tcp, 0).fd);
	return 0;
}

/* Returns whether it has shown itself to be a client. If it cannot be one, it is dropped. */
static bool hear_caller(struct tcp_listener *tcp, uint32_t index)
{
	struct caller *caller = &tcp->callers[index];
	struct version_field version;
	ssize_t length = recv(caller->fd, caller->field + caller->length,
			      sizeof(caller->field) - caller->length, 0);

	if (length < 0 && errno == EAGAIN)
		return false;
	if (length > 0) {
		caller->length += (size_t)length;
		if (caller->length < sizeof(caller->field))
			return false;
		if (version_field_parse(&version, caller->field))
			return true;
	}
	close(remove_caller(tcp, index).fd);
	return false;
}

static int hand_over(const struct listener *listener, struct caller caller, struct channel *channel)
{
	channel->remote = caller.address;
	if (!tcp_channel_adopt(channel, caller.fd, &listener->config->control) &&
	    !bytes_append(&channel->inbox, caller.field, sizeof(caller.field)))
		return 0;
	channel_close(channel);
	return -1;
}

static int tcp_listener_accept(struct listener *listener, struct channel *channel, int wake_fd)
{
	struct tcp_listener *tcp = listener->carrier;

	for (;;) {
		struct pollfd fds[2 + MAX_CALLERS] = { { .fd = wake_fd, .events = POLLIN },
						       { .fd = tcp->fd, .events = POLLIN } };
		struct pollfd *callers = fds + 2;
		uint32_t count = tcp->caller_count;

		for (uint32_t i = 0; i < count; i++)
			callers[i] = (struct pollfd){ .fd = tcp->callers[i].fd, .events = POLLIN };
		if (wait_for(fds, 2 + count, NO_DEADLINE) < 0)
			return -1;
		if (fds[0].revents)
			return 1;
		for (uint32_t i = 0; i < count; i++) {
			uint32_t index = i - (count - tcp->caller_count); /* less those dropped */

			if (callers[i].revents && hear_caller(tcp, index))
				return hand_over(listener, remove_caller(tcp, index), channel);
		}
		if (fds[1].revents && admit_caller(tcp))
			return -1;
	}
}

static void tcp_listener_close(struct listener *listener)
{
	struct tcp_listener *tcp = listener->carrier;

	if (tcp->fd >= 0)
		close(tcp->fd);
	for (uint32_t i = 0; i < tcp->caller_count; i++)
		close(tcp->callers[i].fd);
	free(tcp);
}

const struct listener_ops tcp_listener_ops = {
	.open = tcp_listener_open,
	.accept = tcp_listener_accept,
	.close = tcp_listener_close,
};
