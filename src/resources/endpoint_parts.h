#pragma once

#include "resources/endpoint.h"

/* The steps of endpoint_open() and endpoint_connect(). Private to this module. */

#define DATAGRAM_QKEY 0x11111111

/* buffers.c */
int buffers_open(struct endpoint *endpoint);
void buffers_close(struct endpoint *endpoint);

/* What the peer's requests may do to this connection's buffers, as enum ibv_access_flags. */
unsigned int connection_remote_access(const struct endpoint *endpoint,
				      const struct connection *connection);

/* queues.c: the domains, the CQs and the SRQ, which the QPs share */
int queues_open(struct endpoint *endpoint);
void queues_close(struct endpoint *endpoint);

/* A depth of 0 means that the connection never uses that queue. */
struct queue_need {
	uint32_t depth;
	struct ibv_cq *cq;
};

struct queue_need connection_send_queue(const struct endpoint *endpoint, uint32_t index);
struct queue_need connection_receive_queue(const struct endpoint *endpoint, uint32_t index);

/* qp_create.c. The first call settles the posting API and the inline size for the rest. */
int connection_create_qps(struct endpoint *endpoint, struct connection *connection);

/* qp_state.c */
int connection_init_qps(const struct endpoint *endpoint, struct connection *connection);
int connection_connect_qps(const struct endpoint *endpoint, struct connection *connection);

/* membership.c: multicast, on the endpoint's one connection */
int membership_receive(struct endpoint *endpoint); /* makes `local` name the group */
int membership_send(struct endpoint *endpoint);	   /* if `remote` names one */
void membership_close(struct endpoint *endpoint);

/* verbs_errors.c */

/* Whether errno says that the device lacks a feature, and not that something ran out or broke. */
bool errno_is_refusal(void);

/* Fails with errno's reason, and the locked-memory limit where that may be the cause. */
int fail_to_create(const struct device *device, const char *what);

/* Takes the result of a verb that destroys something. */
void warn_unless_released(int err, const char *what);

static inline uint32_t connection_index(const struct endpoint *endpoint,
					const struct connection *connection)
{
	return (uint32_t)(connection - endpoint->connections);
}

static inline uint32_t plan_control_sends(const struct endpoint_plan *plan)
{
	return plan->probes || plan->mailboxes ? CONTROL_SENDS : 0;
}

static inline struct ibv_pd *endpoint_queue_pd(const struct endpoint *endpoint)
{
	return endpoint->parent_domain ? endpoint->parent_domain : endpoint->pd;
}

/* Whether sending and receiving take a QP each. */
static inline bool transport_is_split(enum transport transport)
{
	return transport == TRANSPORT_XRC || transport == TRANSPORT_DC;
}

/* Whether each request names its destination by an address handle. */
static inline bool transport_is_addressed(enum transport transport)
{
	return transport == TRANSPORT_UD || transport == TRANSPORT_SRD || transport == TRANSPORT_DC;
}
