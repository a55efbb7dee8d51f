#pragma once

#include "options/config.h"

#include <errno.h>
#include <rdma/rdma_cma.h>

/* What the control connection and the data connections both need of rdma_cm. */

#define CM_PRIVATE_BYTES 12

/* A copy of an event that has been acknowledged. */
struct cm_event {
	struct rdma_cm_event event;
	uint8_t private_data[CM_PRIVATE_BYTES]; /* padded with zeros */
};

/* One that never blocks. */
struct rdma_event_channel *cm_events_open(void);

/* Returns 1 with an event, 0 if there is none, or -1. */
int cm_events_take(struct rdma_event_channel *events, struct cm_event *taken);

/* Carries -T. */
int cm_id_open(struct rdma_cm_id **id, struct rdma_event_channel *events,
	       const struct config *config, enum rdma_port_space space);

/* Starts the resolution of the address, or after that of the route. Returns an errno value. */
int cm_resolve_address(struct rdma_cm_id *id, const struct sockaddr_storage *source,
		       const struct sockaddr_storage *destination);
int cm_resolve_route(struct rdma_cm_id *id);

void cm_refuse(struct rdma_cm_id *request);

static inline bool cm_is_iwarp(const struct rdma_cm_id *id)
{
	return id->verbs->device->transport_type == IBV_TRANSPORT_IWARP;
}

/* Soft iWARP makes its TCP connection within rdma_connect(), so a refusal brings no event. */
static inline bool cm_was_refused_at_once(int error)
{
	return error == ECONNREFUSED || error == ECONNRESET;
}

/* The step that an unwelcome event ended, and the likely cause. */
struct cm_trouble {
	char text[256];
} cm_trouble(enum rdma_cm_event_type type, int status);

/* Fails with errno's reason: "cannot `action`". */
int cm_fail_to(const char *action);
