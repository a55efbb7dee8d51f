#include "handshake/channel/io.h"

#include "base/wait.h"
#include "handshake/channel/carrier.h"
#include "handshake/version_field.h"

#include <sys/param.h>

static int flush(struct channel *channel)
{
	if (channel->state != CHANNEL_OPEN)
		bytes_drop(&channel->outbox, channel->outbox.length);
	return channel->outbox.length ? channel->ops->send(channel) : 0;
}

int channel_send(struct channel *channel, const void *data, size_t length)
{
	return bytes_append(&channel->outbox, data, length) ? -1 : flush(channel);
}

int channel_send_version(struct channel *channel, const struct control_config *control)
{
	struct version_field ours = version_field_ours(control);
	uint8_t field[VERSION_FIELD_BYTES];

	if (channel->announced)
		return 0;
	channel->announced = true;
	version_field_encode(field, &ours);
	return channel_send(channel, field, sizeof(field));
}

int channel_pump(struct channel *channel)
{
	if (channel->state == CHANNEL_OPEN && channel->ops->receive(channel))
		return -1;
	return flush(channel);
}

struct pollfd channel_watch_fd(const struct channel *channel)
{
	if (!channel->ops || channel->state != CHANNEL_OPEN)
		return (struct pollfd){ .fd = -1 };
	return channel->ops->watch(channel);
}

int channel_wait(struct channel *channel, uint64_t deadline_ns)
{
	struct pollfd watched = channel_watch_fd(channel);
	uint64_t tick_ns = monotonic_ns() + NS_PER_S;

	if (wait_for(&watched, 1, MIN(deadline_ns, tick_ns)) < 0)
		return -1;
	return channel_pump(channel);
}

static bool can_wait(const struct channel *channel, uint64_t deadline_ns)
{
	return channel->state == CHANNEL_OPEN && monotonic_ns() < deadline_ns;
}

int channel_fill(struct channel *channel, size_t length, uint64_t deadline_ns)
{
	while (channel->inbox.length < length && can_wait(channel, deadline_ns))
		if (channel_wait(channel, deadline_ns))
			return -1;
	return 0;
}

int channel_linger(struct channel *channel, uint64_t deadline_ns)
{
	while (can_wait(channel, deadline_ns)) {
		bytes_drop(&channel->inbox, channel->inbox.length);
		if (channel_wait(channel, deadline_ns))
			return -1;
	}
	return 0;
}
