#include "base/failure.h"
#include "base/log.h"
#include "base/wait.h"
#include "handshake/channel/io.h"
#include "handshake/stock/session.h"

#include <string.h>

int stock_open_turn(struct peer *peer, const void *ours, size_t length)
{
	struct stock_session *session = peer->session;
	bool spoke = session->spoke_early;

	session->spoke_early = false;
	return peer_is_server(peer) && !spoke ? channel_send(&peer->channel, ours, length) : 0;
}

int stock_close_turn(struct peer *peer, const void *ours, size_t length)
{
	return peer_is_server(peer) ? 0 : channel_send(&peer->channel, ours, length);
}

int stock_await(struct peer *peer, size_t length)
{
	const struct stock_session *session = peer->session;
	const struct config *config = peer->config;
	uint64_t patience_ns = session->patience_ns;

	if (channel_fill(&peer->channel, length,
			 patience_ns == NO_DEADLINE ? NO_DEADLINE : monotonic_ns() + patience_ns))
		return -1;
	if (peer->channel.inbox.length >= length)
		return 0;
	if (peer->channel.state != CHANNEL_OPEN)
		return peer_fail_as_lost(peer);
	failure_record(
		peer_fault_status(peer),
		"lost the peer: %s did not answer within --timeout (%g s); it is stopped, or has other options than ours",
		peer_name(peer).text, seconds_from_ns(config->control.timeout_ns));
	if (peer->confirmed && workload_counts_loss(&config->workload))
		log_hint("stock perftest also waits like this for messages that were lost");
	return -1;
}

int stock_exchange(struct peer *peer, const void *ours, void *theirs, size_t length)
{
	if (stock_open_turn(peer, ours, length) || stock_await(peer, length))
		return -1;
	memcpy(theirs, peer->channel.inbox.data, length);
	bytes_drop(&peer->channel.inbox, length);
	return stock_close_turn(peer, ours, length);
}
