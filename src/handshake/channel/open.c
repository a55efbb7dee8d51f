/* Opening and closing channels and listeners, whatever carries them. */
#include "base/failure.h"
#include "base/log.h"
#include "base/wait.h"
#include "handshake/channel/address.h"
#include "handshake/channel/carrier.h"
#include "handshake/channel/io.h"
#include "handshake/cm/route.h"
#include "handshake/version_field.h"

#include <stdio.h>
#include <sys/param.h>

#define FIRST_PAUSE_NS NS_PER_MS
#define LONGEST_PAUSE_NS (20 * NS_PER_MS)
#define SHORTEST_ATTEMPT_NS NS_PER_S

/* Scripts written for stock look for these. */
static int print_stock_lines(const struct control_config *control)
{
	if (control->over_rdma_cm)
		log_plain(" Unable to perform rdma_%s function",
			  control->host ? "client" : "server");
	else
		log_plain("Unable to open file descriptor for socket connection");
	log_plain(" Unable to init the socket connection");
	return -1;
}

int listener_open(struct listener *listener, const struct config *config)
{
	*listener = (struct listener){ .ops = config->control.over_rdma_cm ? &cm_listener_ops
									   : &tcp_listener_ops,
				       .config = config };
	if (!listener->ops->open(listener))
		return 0;
	listener_close(listener);
	log_plain("Couldn't listen to port %d", config->control.port);
	return print_stock_lines(&config->control);
}

int listener_accept(struct listener *listener, struct channel *channel, int wake_fd)
{
	*channel = (struct channel){};
	return listener->ops->accept(listener, channel, wake_fd);
}

void listener_close(struct listener *listener)
{
	if (listener->carrier)
		listener->ops->close(listener);
	*listener = (struct listener){};
}

void channel_close(struct channel *channel)
{
	if (channel->carrier)
		channel->ops->close(channel);
	bytes_release(&channel->inbox);
	bytes_release(&channel->outbox);
	*channel = (struct channel){};
}

static int greet(struct channel *channel, struct dialling *dialling)
{
	const struct control_config *control = &dialling->config->control;
	uint64_t deadline_ns = monotonic_ns() + control->timeout_ns + STOCK_PAUSE_NS;
	struct version_field theirs;

	if (channel_send_version(channel, control) ||
	    channel_fill(channel, VERSION_FIELD_BYTES, deadline_ns))
		return -1;
	if (channel->inbox.length >= VERSION_FIELD_BYTES &&
	    version_field_parse(&theirs, channel->inbox.data))
		return 0;
	if (channel->inbox.length)
		return fail(STATUS_SETUP, "what listens on %s port %u is not an RDMA benchmark",
			    control->host, control->port);
	if (channel->state == CHANNEL_OPEN)
		return fail(
			STATUS_SETUP,
			"%s port %u took the connection, but did not answer within --timeout (%g s): the server is stopped, busy with other clients, or another program",
			control->host, control->port, seconds_from_ns(control->timeout_ns));
	snprintf(dialling->obstacle, sizeof(dialling->obstacle),
		 "the server closed the connection without answering");
	return DIAL_AGAIN;
}

static int try_each(struct channel *channel, const struct destinations *destinations,
		    struct dialling *dialling)
{
	const struct control_config *control = &dialling->config->control;
	int result = DIAL_AGAIN;

	/* Only the best address's obstacle is kept: the rest may just be of an unused family. */
	for (uint32_t i = 0; i < destinations->count && result == DIAL_AGAIN; i++) {
		struct dialling spare = *dialling, *attempt = i ? &spare : dialling;
		/* An address that swallows packets must leave the others their turn. */
		uint64_t share_ns = control->connect_timeout_ns / destinations->count;

		attempt->destination = &destinations->addresses[i];
		attempt->deadline_ns = monotonic_ns() + MAX(share_ns, SHORTEST_ATTEMPT_NS);
		*channel = (struct channel){ .ops = control->over_rdma_cm ? &cm_channel_ops
									  : &tcp_channel_ops };
		result = channel->ops->dial(channel, attempt);
		if (!result)
			result = greet(channel, attempt);
		if (result)
			channel_close(channel);
	}
	return result;
}

static int keep_trying(struct channel *channel, const struct config *config)
{
	const struct control_config *control = &config->control;
	uint64_t deadline_ns = monotonic_ns() + control->connect_timeout_ns;
	struct destinations destinations;
	struct dialling dialling = { .config = config, .source = &destinations.source };

	if (destinations_resolve(&destinations, control))
		return -1;
	for (uint32_t i = 0; control->over_rdma_cm && i < destinations.count; i++)
		if (route_replace_loopback(&destinations.addresses[i], config))
			return -1;
	for (uint64_t pause_ns = FIRST_PAUSE_NS;; pause_ns = MIN(2 * pause_ns, LONGEST_PAUSE_NS)) {
		int result = try_each(channel, &destinations, &dialling);

		if (result != DIAL_AGAIN)
			return result;
		if (monotonic_ns() >= deadline_ns)
			return fail(
				STATUS_SETUP,
				"cannot connect to %s port %u within --connect-timeout (%g s): %s",
				control->host, control->port,
				seconds_from_ns(control->connect_timeout_ns), dialling.obstacle);
		if (wait_for(nullptr, 0, monotonic_ns() + pause_ns) < 0)
			return -1;
	}
}

int channel_connect(struct channel *channel, const struct config *config)
{
	*channel = (struct channel){};
	if (!keep_trying(channel, config))
		return 0;
	if (failure_status() > STATUS_SIGNAL)
		return -1;
	log_plain("Couldn't connect to %s:%d", config->control.host, config->control.port);
	return print_stock_lines(&config->control);
}
