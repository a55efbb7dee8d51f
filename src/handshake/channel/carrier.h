#pragma once

#include "handshake/channel.h"

#include <poll.h>

/*
 * What carries a channel: TCP or rdma_cm. Nothing here blocks unless it has a deadline. Losing the
 * peer is no failure at this level: it only changes channel->state.
 */

/* An attempt to reach a server. */
struct dialling {
	const struct config *config;
	const struct sockaddr_storage *source, *destination;
	uint64_t deadline_ns;
	char obstacle[256]; /* why it did not work */
};

#define DIAL_AGAIN 1

struct channel_ops {
	/* Returns 0, DIAL_AGAIN with the obstacle, or -1. The caller closes what is half built. */
	int (*dial)(struct channel *channel, struct dialling *dialling);
	/* Takes from the outbox what can go now. A short message goes in one piece. */
	int (*send)(struct channel *channel);
	/* Adds to the inbox a bounded amount of what has arrived. */
	int (*receive)(struct channel *channel);
	/* Ready when receive() has work, or send() could go on. */
	struct pollfd (*watch)(const struct channel *channel);
	void (*close)(struct channel *channel);
};

struct listener_ops {
	int (*open)(struct listener *listener);
	int (*accept)(struct listener *listener, struct channel *channel, int wake_fd);
	void (*close)(struct listener *listener);
};

#define PORT_IN_USE_HINT "another server has that port; stop it, or give both sides another -p"

extern const struct channel_ops tcp_channel_ops, cm_channel_ops;
extern const struct listener_ops tcp_listener_ops, cm_listener_ops;

/* Makes a channel of a connected socket, which it closes on failure. */
int tcp_channel_adopt(struct channel *channel, int fd, const struct control_config *control);
