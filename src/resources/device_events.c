#include "resources/device.h"

#include "base/failure.h"
#include "base/log.h"
#include "trace/recorder.h"

#include <errno.h>
#include <string.h>

static int check_port(const struct port *port)
{
	struct ibv_port_attr attr;
	int err = ibv_query_port(port->device->context, port->number, &attr);

	if (err)
		return fail(STATUS_TRAFFIC, "port %u of %s no longer answers: %s", port->number,
			    port->device->name, strerror(err));
	if (attr.state != IBV_PORT_ACTIVE)
		return fail(STATUS_TRAFFIC, "port %u of %s went down", port->number,
			    port->device->name);
	return 0;
}

int adapters_check_ports(const struct adapters *adapters)
{
	for (uint32_t i = 0; i < adapters->count; i++)
		for (uint32_t j = 0; j < adapters->devices[i].port_count; j++)
			if (check_port(&adapters->devices[i].ports[j]))
				return -1;
	return 0;
}

/* The event may be as old as the wait for a client, so the port's present state decides. */
static int judge_port_event(const struct device *device, int number)
{
	for (uint32_t i = 0; i < device->port_count; i++) {
		if (device->ports[i].number != number)
			continue;
		if (check_port(&device->ports[i]))
			return -1;
		log_warning("port %d of %s went down, and is active again", number, device->name);
	}
	return 0;
}

static int judge_event(const struct device *device, const struct ibv_async_event *event)
{
	const char *what = ibv_event_type_str(event->event_type);

	switch (event->event_type) {
	case IBV_EVENT_PORT_ERR:
		return judge_port_event(device, event->element.port_num);
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
		return fail(STATUS_TRAFFIC, "%s stopped QP %#06x: %s", device->name,
			    event->element.qp->qp_num, what);
	case IBV_EVENT_CQ_ERR:
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_DEVICE_FATAL:
		return fail(STATUS_TRAFFIC, "%s reports: %s", device->name, what);
	default:
		return 0;
	}
}

static void trace_event(const struct ibv_async_event *event)
{
	enum ibv_event_type type = event->event_type;

	switch (type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
		trace_async_event(type, event->element.qp->qp_num, 0);
		trace_qp_state(event->element.qp->qp_num, IBV_QPS_ERR);
		break;
	case IBV_EVENT_COMM_EST:
	case IBV_EVENT_SQ_DRAINED:
	case IBV_EVENT_PATH_MIG:
	case IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		trace_async_event(type, event->element.qp->qp_num, 0);
		break;
	case IBV_EVENT_PORT_ACTIVE:
	case IBV_EVENT_PORT_ERR:
	case IBV_EVENT_LID_CHANGE:
	case IBV_EVENT_PKEY_CHANGE:
	case IBV_EVENT_SM_CHANGE:
	case IBV_EVENT_CLIENT_REREGISTER:
	case IBV_EVENT_GID_CHANGE:
		trace_async_event(type, 0, (unsigned int)event->element.port_num);
		break;
	default:
		trace_async_event(type, 0, 0);
	}
}

int device_take_events(struct device *device)
{
	struct ibv_async_event event;

	while (!ibv_get_async_event(device->context, &event)) {
		trace_event(&event);

		int result = judge_event(device, &event);

		ibv_ack_async_event(&event);
		if (result)
			return -1;
	}
	if (errno == EAGAIN || errno == EINTR)
		return 0;
	return fail(STATUS_TRAFFIC, "cannot read the events of %s: %s", device->name,
		    strerror(errno));
}
