#pragma once

#include "base/units.h"
#include "handshake/channel.h"

#include <poll.h>

/*
 * How the protocols use a channel. They read from channel->inbox, and look at channel->state only
 * when that holds too little: what a peer said last may explain why it went.
 */

/* Never blocks: what cannot go now waits in the outbox. */
int channel_send(struct channel *channel, const void *data, size_t length);

/* Never blocks: moves what it can in both directions. */
int channel_pump(struct channel *channel);

/* Its descriptor is -1 once the channel has ended. */
struct pollfd channel_watch_fd(const struct channel *channel);

/* Sleeps until something happens, the deadline, or for a second at most; then pumps. */
int channel_wait(struct channel *channel, uint64_t deadline_ns);

/* Waits until the inbox holds `length` bytes, the channel ends, or the deadline. */
int channel_fill(struct channel *channel, size_t length, uint64_t deadline_ns);

/* Discards what arrives until the peer closes, or the deadline. */
int channel_linger(struct channel *channel, uint64_t deadline_ns);

/* Does nothing if it has been sent. */
int channel_send_version(struct channel *channel, const struct control_config *control);

/* Stock's ib_write_bw sleeps this long before its first message. */
#define STOCK_PAUSE_NS NS_PER_S
