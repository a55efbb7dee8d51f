#include "handshake/cm/events.h"

#include "base/failure.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define RESOLVE_MS 2000

/* From the InfiniBand specification's reasons for a rejection. */
#define REJECTED_NO_SERVICE 8

int cm_fail_to(const char *action)
{
	return fail(STATUS_SETUP, "rdma_cm: cannot %s: %s", action, strerror(errno));
}

struct rdma_event_channel *cm_events_open(void)
{
	struct rdma_event_channel *events = rdma_create_event_channel();

	if (!events) {
		cm_fail_to("start");
		if (access("/dev/infiniband/rdma_cm", F_OK))
			log_hint(
				"there is no /dev/infiniband/rdma_cm: load the rdma_ucm module, or leave out -R and -z");
		return nullptr;
	}
	if (fcntl(events->fd, F_SETFL, O_NONBLOCK)) {
		cm_fail_to("configure its event channel");
		rdma_destroy_event_channel(events);
		return nullptr;
	}
	return events;
}

int cm_events_take(struct rdma_event_channel *events, struct cm_event *taken)
{
	struct rdma_cm_event *event;

	if (rdma_get_cm_event(events, &event))
		return errno == EAGAIN ? 0 : cm_fail_to("read an event");
	*taken = (struct cm_event){ .event = *event };
	/* Datagram events keep their private data in the same place. */
	if (event->param.conn.private_data)
		memcpy(taken->private_data, event->param.conn.private_data,
		       MIN(event->param.conn.private_data_len, CM_PRIVATE_BYTES));
	rdma_ack_cm_event(event);
	return 1;
}

int cm_id_open(struct rdma_cm_id **id, struct rdma_event_channel *events,
	       const struct config *config, enum rdma_port_space space)
{
	uint8_t tos = (uint8_t)config->path.tos;

	if (rdma_create_id(events, id, nullptr, space))
		return cm_fail_to("create an identifier");
	if (config->path.tos != UNSET &&
	    rdma_set_option(*id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos)))
		return cm_fail_to("set --tos");
	return 0;
}

int cm_resolve_address(struct rdma_cm_id *id, const struct sockaddr_storage *source,
		       const struct sockaddr_storage *destination)
{
	struct sockaddr *from = source->ss_family ? (struct sockaddr *)source : nullptr;

	return rdma_resolve_addr(id, from, (struct sockaddr *)destination, RESOLVE_MS) ? errno : 0;
}

int cm_resolve_route(struct rdma_cm_id *id)
{
	return rdma_resolve_route(id, RESOLVE_MS) ? errno : 0;
}

void cm_refuse(struct rdma_cm_id *request)
{
	rdma_reject(request, nullptr, 0);
	rdma_destroy_id(request);
}

static const char *likely_cause(enum rdma_cm_event_type type, int status)
{
	switch (type) {
	case RDMA_CM_EVENT_ADDR_ERROR:
		if (status == -ENODEV || status == -ENOENT)
			return "find an RDMA device on the route to that address: it must be that of the server's RDMA interface, as any --bind_source_ip must be ours";
		if (status == -EADDRNOTAVAIL)
			return "bind the source address: --bind_source_ip must belong to an RDMA interface here";
		return "resolve the address: no host answers to it on the network of an RDMA interface";
	case RDMA_CM_EVENT_ROUTE_ERROR:
		return "find a path: the address is not an RDMA interface's, or the subnet manager knows no way to it";
	case RDMA_CM_EVENT_REJECTED:
		if (status == REJECTED_NO_SERVICE || status == -ECONNREFUSED)
			return "connect: nothing listens there (is the server running, with the same -p, and -R or -z?)";
		return "connect: the server turned us away, as it does while it has another client";
	case RDMA_CM_EVENT_UNREACHABLE:
		return "connect: no answer, so that address has no RDMA device, or RDMA packets are dropped on the way";
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		return "go on: the device was removed";
	default:
		return "complete the connection: the peer gave up, or went away";
	}
}

struct cm_trouble cm_trouble(enum rdma_cm_event_type type, int status)
{
	struct cm_trouble trouble;
	char detail[64] = "";

	if (status < 0)
		snprintf(detail, sizeof(detail), " [%s]", strerror(-status));
	snprintf(trouble.text, sizeof(trouble.text), "rdma_cm could not %s%s",
		 likely_cause(type, status), detail);
	return trouble;
}
