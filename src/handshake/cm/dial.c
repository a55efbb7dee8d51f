/* A client's control connection: address, route, connection. */
#include "base/wait.h"
#include "handshake/cm/stream.h"

#include <errno.h>
#include <stdio.h>

static int dial_again(struct dialling *dialling, enum rdma_cm_event_type type, int status)
{
	snprintf(dialling->obstacle, sizeof(dialling->obstacle), "%s",
		 cm_trouble(type, status).text);
	return DIAL_AGAIN;
}

/* `timed_out` is the event that rdma_cm would send if it were as impatient as we are. */
static int await(struct cm_stream *stream, struct dialling *dialling,
		 enum rdma_cm_event_type wanted, enum rdma_cm_event_type timed_out)
{
	struct pollfd readable = { .fd = stream->events->fd, .events = POLLIN };
	struct cm_event taken;
	int result;

	while (!(result = cm_events_take(stream->events, &taken))) {
		result = wait_for(&readable, 1, dialling->deadline_ns);
		if (result <= 0)
			return result ? -1 : dial_again(dialling, timed_out, -ETIMEDOUT);
	}
	if (result < 0)
		return -1;
	if (taken.event.event != wanted)
		return dial_again(dialling, taken.event.event, taken.event.status);
	return 0;
}

static int find_route(struct cm_stream *stream, struct dialling *dialling)
{
	int error = cm_resolve_address(stream->id, dialling->source, dialling->destination);
	int result;

	if (error)
		return dial_again(dialling, RDMA_CM_EVENT_ADDR_ERROR, -error);
	result = await(stream, dialling, RDMA_CM_EVENT_ADDR_RESOLVED, RDMA_CM_EVENT_ADDR_ERROR);
	if (result)
		return result;
	error = cm_resolve_route(stream->id);
	if (error)
		return dial_again(dialling, RDMA_CM_EVENT_ROUTE_ERROR, -error);
	return await(stream, dialling, RDMA_CM_EVENT_ROUTE_RESOLVED, RDMA_CM_EVENT_ROUTE_ERROR);
}

static int request(struct cm_stream *stream, struct dialling *dialling)
{
	struct rdma_conn_param parameters = CM_CONTROL_PARAMETERS;

	if (!rdma_connect(stream->id, &parameters))
		return await(stream, dialling, RDMA_CM_EVENT_ESTABLISHED,
			     RDMA_CM_EVENT_UNREACHABLE);
	if (cm_was_refused_at_once(errno))
		return dial_again(dialling, RDMA_CM_EVENT_REJECTED, -errno);
	return cm_fail_to("request the control connection");
}

static int again_if_withdrawn(struct dialling *dialling, int result)
{
	return result == CM_PEER_WITHDREW ? dial_again(dialling, RDMA_CM_EVENT_REJECTED, 0)
					  : result;
}

int cm_dial(struct channel *channel, struct dialling *dialling)
{
	struct cm_stream *stream;
	int result;

	if (cm_stream_open(channel))
		return -1;
	stream = channel->carrier;
	if (cm_id_open(&stream->id, stream->events, dialling->config, RDMA_PS_TCP))
		return -1;
	result = find_route(stream, dialling);
	if (!result)
		result = again_if_withdrawn(dialling,
					    cm_stream_equip(stream, &dialling->config->control));
	if (!result)
		result = request(stream, dialling);
	return result ? result : again_if_withdrawn(dialling, cm_stream_describe(channel));
}
