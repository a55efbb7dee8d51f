#include "base/allocate.h"
#include "base/failure.h"
#include "base/log.h"
#include "base/wait.h"
#include "handshake/channel/address.h"
#include "handshake/channel/io.h"
#include "handshake/cm/route.h"
#include "handshake/cm/stream.h"
#include "handshake/version_field.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Fewer than over TCP, as each holds a QP and locked memory. */
#define MAX_CALLERS 8

struct cm_listener {
	struct rdma_event_channel *events;
	struct rdma_cm_id *ids[2]; /* one for each family: iWARP drivers do not mix them */
	uint32_t caller_count;
	struct channel callers[MAX_CALLERS]; /* yet to send a version field; oldest first */
};

/* Returns 0, -1, or the errno value with which the address was refused. */
static int listen_on(struct listener *listener, struct rdma_cm_id **id,
		     struct sockaddr_storage *address)
{
	struct cm_listener *cm = listener->carrier;
	int on = 1;

	if (cm_id_open(id, cm->events, listener->config, RDMA_PS_TCP))
		return -1;
	if (rdma_set_option(*id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &on, sizeof(on)))
		return cm_fail_to("configure the listener");
	if (rdma_bind_addr(*id, (struct sockaddr *)address) || rdma_listen(*id, MAX_CALLERS))
		return errno;
	listener->port = ntohs(rdma_get_src_port(*id));
	return 0;
}

static int fail_to_listen(const struct sockaddr_storage *address, int error)
{
	failure_record(STATUS_SETUP, "rdma_cm cannot listen on %s port %u: %s",
		       address_text(address).text, address_port(address), strerror(error));
	if (error == EADDRINUSE)
		log_hint(PORT_IN_USE_HINT);
	else if (error == ENODEV || error == EADDRNOTAVAIL)
		log_hint("that is not the address of an RDMA interface of this host");
	return -1;
}

/* IPv4 serves by itself, unless a client that tries IPv6 first would reach another server. */
static int listen_on_ipv6_too(struct listener *listener, struct sockaddr_storage *wildcard)
{
	struct cm_listener *cm = listener->carrier;
	int error;

	address_set_port(wildcard, listener->port);
	error = listen_on(listener, &cm->ids[1], wildcard);
	if (error <= 0)
		return error;
	if (error == EADDRINUSE)
		return fail_to_listen(wildcard, error);
	if (error != EAFNOSUPPORT)
		log_warning("rdma_cm listens on IPv4 only, as IPv6 is refused: %s",
			    strerror(error));
	return 0;
}

static int cm_listener_open(struct listener *listener)
{
	struct sockaddr_storage address, wildcard;
	struct cm_listener *cm;
	bool both;
	int error;

	if (address_to_listen_on(&address, &listener->config->control) ||
	    route_replace_loopback(&address, listener->config))
		return -1;
	cm = listener->carrier = allocate(1, sizeof(*cm), "the listener");
	if (!cm)
		return -1;
	cm->events = cm_events_open();
	if (!cm->events)
		return -1;
	wildcard = address;
	both = address_fall_back(&address);
	error = listen_on(listener, &cm->ids[0], &address);
	if (error)
		return error > 0 ? fail_to_listen(&address, error) : -1;
	return both ? listen_on_ipv6_too(listener, &wildcard) : 0;
}

static struct channel remove_caller(struct cm_listener *cm, uint32_t index)
{
	struct channel caller = cm->callers[index];

	memmove(&cm->callers[index], &cm->callers[index + 1],
		(--cm->caller_count - index) * sizeof(caller));
	return caller;
}

static void drop_caller(struct cm_listener *cm, uint32_t index)
{
	struct channel caller = remove_caller(cm, index);

	channel_close(&caller);
}

/* Returns 0, CM_PEER_WITHDREW or -1. */
static int answer_caller(struct channel *caller, const struct control_config *control)
{
	struct rdma_conn_param parameters = CM_CONTROL_PARAMETERS;
	struct cm_stream *stream = caller->carrier;
	int result = cm_stream_equip(stream, control);

	if (result)
		return result;
	if (!rdma_accept(stream->id, &parameters))
		return cm_stream_describe(caller);
	if (errno == EINVAL || errno == ECONNABORTED || errno == ECONNRESET)
		return CM_PEER_WITHDREW;
	return cm_fail_to("accept a connection");
}

static int admit_caller(struct listener *listener, struct rdma_cm_id *request)
{
	struct cm_listener *cm = listener->carrier;
	struct cm_stream *stream;
	struct channel *caller;
	int result;

	if (cm->caller_count == MAX_CALLERS)
		drop_caller(cm, 0);
	caller = &cm->callers[cm->caller_count++];
	*caller = (struct channel){};
	if (cm_stream_open(caller)) {
		cm_refuse(request);
		return -1;
	}
	stream = caller->carrier;
	stream->id = request;
	if (rdma_migrate_id(request, stream->events))
		return cm_fail_to("take over a connection");
	result = answer_caller(caller, &listener->config->control);
	if (result != CM_PEER_WITHDREW)
		return result;
	drop_caller(cm, cm->caller_count - 1);
	return 0;
}

static int take_request(struct listener *listener)
{
	const struct cm_listener *cm = listener->carrier;
	struct cm_event taken;
	int result = cm_events_take(cm->events, &taken);
	struct rdma_cm_id *id;

	if (result <= 0)
		return result;
	id = taken.event.id;
	if (taken.event.event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		return fail(STATUS_SETUP, "%s", cm_trouble(taken.event.event, 0).text);
	if (taken.event.event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	/* --loopback listens on the device's address, but is for this host alone. */
	if (listener->config->control.loopback &&
	    !address_same_host(&id->route.addr.src_storage, &id->route.addr.dst_storage)) {
		cm_refuse(id);
		return 0;
	}
	return admit_caller(listener, id);
}

/* Returns 1 with the first that has shown itself to be a client, dropping any that cannot be. */
static int hear_callers(struct cm_listener *cm, struct channel *channel)
{
	struct version_field version;

	for (uint32_t i = 0; i < cm->caller_count;) {
		struct channel *caller = &cm->callers[i];

		if (channel_pump(caller))
			return -1;
		if (caller->state == CHANNEL_OPEN && caller->inbox.length == VERSION_FIELD_BYTES &&
		    version_field_parse(&version, caller->inbox.data)) {
			*channel = remove_caller(cm, i);
			return 1;
		}
		if (caller->state != CHANNEL_OPEN || caller->inbox.length)
			drop_caller(cm, i);
		else
			i++;
	}
	return 0;
}

static int cm_listener_accept(struct listener *listener, struct channel *channel, int wake_fd)
{
	struct cm_listener *cm = listener->carrier;
	int heard;

	while (!(heard = hear_callers(cm, channel))) {
		struct pollfd fds[2 + MAX_CALLERS] = { { .fd = wake_fd, .events = POLLIN },
						       { .fd = cm->events->fd, .events = POLLIN } };

		for (uint32_t i = 0; i < cm->caller_count; i++)
			fds[2 + i] = channel_watch_fd(&cm->callers[i]);
		if (wait_for(fds, 2 + cm->caller_count, NO_DEADLINE) < 0)
			return -1;
		if (fds[0].revents)
			return 1;
		if (fds[1].revents && take_request(listener))
			return -1;
	}
	return heard < 0 ? -1 : 0;
}

static void cm_listener_close(struct listener *listener)
{
	struct cm_listener *cm = listener->carrier;

	while (cm->caller_count)
		drop_caller(cm, 0);
	for (size_t i = 0; i < ARRAY_LENGTH(cm->ids); i++)
		if (cm->ids[i])
			rdma_destroy_id(cm->ids[i]);
	if (cm->events)
		rdma_destroy_event_channel(cm->events);
	free(cm);
}

const struct listener_ops cm_listener_ops = {
	.open = cm_listener_open,
	.accept = cm_listener_accept,
	.close = cm_listener_close,
};
