#pragma once

#include "handshake/channel/carrier.h"

#include <fcntl.h>
#include <sys/param.h>

/* A channel on which the input arrives in pieces, and which then ends. What is sent is lost. */
struct replay {
	const uint8_t *data;
	size_t left, piece;
};

static int replay_send(struct channel *channel)
{
	bytes_drop(&channel->outbox, channel->outbox.length);
	return 0;
}

static int replay_receive(struct channel *channel)
{
	struct replay *replay = channel->carrier;
	size_t length = MIN(replay->left, replay->piece);

	if (!length)
		channel->state = CHANNEL_ENDED;
	replay->data += length;
	replay->left -= length;
	return bytes_append(&channel->inbox, replay->data - length, length);
}

static struct pollfd replay_watch(const struct channel *)
{
	static int always_ready = -1;

	if (always_ready < 0)
		always_ready = open("/dev/null", O_RDONLY | O_CLOEXEC);
	return (struct pollfd){ .fd = always_ready, .events = POLLIN };
}

static void replay_close(struct channel *)
{
}

static struct channel replay_channel(struct replay *replay)
{
	static const struct channel_ops ops = { .send = replay_send,
						.receive = replay_receive,
						.watch = replay_watch,
						.close = replay_close };

	return (struct channel){ .ops = &ops, .carrier = replay };
}
