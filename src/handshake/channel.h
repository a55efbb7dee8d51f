#pragma once

#include "handshake/bytes.h"
#include "options/config.h"

#include <infiniband/verbs.h>
#include <sys/socket.h>

/* The control connection, over TCP or rdma_cm. Zeroed, it is closed. */
struct channel {
	const struct channel_ops *ops;
	struct sockaddr_storage local, remote;
	/* Over rdma_cm, where the route leads; otherwise an empty name. */
	char device_name[64];
	uint8_t device_port;
	struct ibv_ah_attr path;

	void *carrier;		    /* the ops' own */
	struct bytes inbox, outbox; /* once open, the inbox starts with the peer's version field */
	bool announced;		    /* our own version field has gone */
	bool streaming;		    /* the peer is ours, so neither side keeps to turns */
	enum {
		CHANNEL_OPEN,
		CHANNEL_ENDED, /* by the peer, in order or not */
		CHANNEL_DEAD   /* its host stopped answering */
	} state;
};

/* Zeroed, it is closed. */
struct listener {
	const struct listener_ops *ops;
	uint16_t port; /* the one that the system chose, for -p 0 */
	const struct config *config;
	void *carrier;
};

/* With --loopback, listens on the loopback address only. `config` must outlive the listener. */
int listener_open(struct listener *listener, const struct config *config);

/*
 * Waits, through port checks, junk and idle connections, for a client that opens with a version
 * field. Returns 0 with its channel, 1 when `wake_fd` (or -1) became readable first, or -1.
 */
int listener_accept(struct listener *listener, struct channel *channel, int wake_fd);

/* Over TCP these only release this process's descriptors: either side of a fork may call them. */
void listener_close(struct listener *listener);
void channel_close(struct channel *channel);

/*
 * Retries a refusal until --connect-timeout. Returns once the server has answered our version
 * field, as only that shows that we did not land in the backlog of one that is going away.
 */
int channel_connect(struct channel *channel, const struct config *config);
