#pragma once

#include "handshake/channel.h"
#include "resources/device.h"

/* rdma_cm goes by IP addresses, and the options by devices. These reconcile the two. */

/* No route from a loopback address leads to a RoCE port: puts the port's own in its place. */
int route_replace_loopback(struct sockaddr_storage *address, const struct config *config);

/*
 * For -R: makes `config` and `adapters` those of the device, port and GID that the channel runs
 * on, with a warning for each option that asked for another.
 */
int route_follow(const struct channel *channel, struct config *config, struct adapters *adapters);
