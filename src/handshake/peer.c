#include "handshake/peer.h"

#include "base/allocate.h"
#include "base/failure.h"
#include "handshake/channel/address.h"
#include "handshake/channel/io.h"
#include "handshake/cm/qps.h"
#include "handshake/native/deputy.h"
#include "handshake/native/link.h"
#include "handshake/protocol.h"

#include <stdio.h>
#include <stdlib.h>

struct peer_name peer_name(const struct peer *peer)
{
	struct peer_name name;

	snprintf(name.text, sizeof(name.text), "the %s at %s",
		 peer_is_server(peer) ? "server" : "client",
		 address_text(&peer->channel.remote).text);
	return name;
}

int peer_fault_status(const struct peer *peer)
{
	return peer->confirmed ? STATUS_TRAFFIC : STATUS_SETUP;
}

int peer_fail_as_lost(const struct peer *peer)
{
	const char *cause = "it was killed, or crashed";

	if (peer->channel.state == CHANNEL_DEAD)
		return fail(peer_fault_status(peer),
			    "lost the peer: the host of %s stopped answering",
			    peer_name(peer).text);
	if (!peer->native)
		cause = peer->confirmed
				? "stock perftest gives no reason, so see its output"
				: "see its output, and give stock perftest the same program and options on both sides";
	return fail(peer_fault_status(peer), "lost the peer: %s closed the connection; %s",
		    peer_name(peer).text, cause);
}

/* The channel has seen to it that the inbox starts with a version field. */
static struct version_field version_of(const struct channel *channel)
{
	struct version_field version;

	version_field_parse(&version, channel->inbox.data);
	return version;
}

int peer_agree(struct peer *peer, struct config *config, struct adapters *adapters)
{
	struct version_field theirs = version_of(&peer->channel);
	const struct protocol *protocol;

	peer->config = config;
	peer->adapters = adapters;
	peer->native = peer->channel.streaming = theirs.native_revision;
	peer->facts = (struct host_facts){ .device_numa_node = -1, .cpu_numa_node = -1 };
	protocol = peer->native ? &native_protocol : &stock_protocol;
	peer->session = allocate(1, protocol->session_bytes, "the peer's state");
	if (!peer->session)
		return -1;
	peer->protocol = protocol;
	bytes_drop(&peer->channel.inbox, VERSION_FIELD_BYTES);
	if (channel_send_version(&peer->channel, &config->control))
		return -1;
	if (protocol->agree(peer, config, adapters, &theirs))
		return -1;
	return peer->native ? deputy_open(peer) : 0;
}

int peer_exchange_addresses(struct peer *peer, struct endpoint *endpoints, uint32_t count)
{
	size_t total = 0;

	for (uint32_t e = 0; e < count; e++)
		total += endpoints[e].plan.connection_count;
	peer->links = allocate(total, sizeof(*peer->links), "the list of connections");
	if (!peer->links)
		return -1;
	for (uint32_t e = 0; e < count; e++)
		for (uint32_t c = 0; c < endpoints[e].plan.connection_count; c++)
			peer->links[peer->link_count++] =
				(struct link){ .endpoint = &endpoints[e],
					       .connection = &endpoints[e].connections[c] };
	deputy_hold(peer);
	if (peer->config->control.rdma_cm_qps && cm_qps_open(peer))
		return deputy_release(peer, -1);
	return deputy_release(peer, peer->protocol->exchange_addresses(peer));
}

int peer_confirm(struct peer *peer)
{
	deputy_hold(peer);

	int result = peer->protocol->confirm(peer);

	peer->confirmed |= !result;
	return deputy_release(peer, result);
}

int peer_begin_run(struct peer *peer, uint32_t index)
{
	deputy_hold(peer);
	return deputy_release(peer, peer->protocol->begin_run(peer, index));
}

struct pollfd peer_watch_fd(const struct peer *peer)
{
	deputy_hold(peer);

	struct pollfd watched = channel_watch_fd(&peer->channel);

	deputy_release(peer, 0);
	return watched;
}

int peer_attend(struct peer *peer, struct peer_news *news)
{
	deputy_hold(peer);
	return deputy_release(peer, peer->protocol->attend(peer, news));
}

bool peer_is_ahead(const struct peer *peer)
{
	const struct native_session *session = peer->session;

	deputy_hold(peer);
	return deputy_release(peer, peer->native ? session->steps.length != 0
						 : peer->channel.inbox.length != 0);
}

static int tell(struct peer *peer, enum frame_type type, void *content)
{
	deputy_hold(peer);
	return deputy_release(peer, peer->native ? native_send(peer, type, content) : 0);
}

int peer_tell_sent_all(struct peer *peer, uint64_t total_sent)
{
	return tell(peer, FRAME_SENT_ALL, &total_sent);
}

int peer_tell_interval(struct peer *peer, struct period period)
{
	return tell(peer, FRAME_INTERVAL, &period);
}

int peer_tell_stop(struct peer *peer)
{
	return tell(peer, FRAME_STOP, nullptr);
}

int peer_end_run(struct peer *peer, uint32_t index, const struct measurement *ours,
		 struct measurement *theirs, uint32_t *size_bytes)
{
	const struct workload *workload = &peer->config->workload;

	*size_bytes = workload->sizes[index / workload->repeats];
	deputy_hold(peer);
	return deputy_release(peer, peer->protocol->end_run(peer, index, ours, theirs, size_bytes));
}

int peer_agree_on_start(struct peer *peer, uint64_t *start_ns)
{
	deputy_hold(peer);
	return deputy_release(peer, native_agree_on_start(peer, start_ns));
}

int peer_finish(struct peer *peer)
{
	deputy_hold(peer);
	return deputy_release(peer, peer->protocol->finish(peer));
}

/* A side that failed before peer_agree() still owes the other its version, and the reason. */
static void refuse_unanswered(struct peer *peer)
{
	const struct control_config listening = {};

	peer->channel.streaming = version_of(&peer->channel).native_revision;
	bytes_drop(&peer->channel.inbox, VERSION_FIELD_BYTES);
	if (!channel_send_version(&peer->channel, &listening) && peer->channel.streaming)
		native_tell_failure(peer, true);
}

void peer_close(struct peer *peer)
{
	deputy_close(peer);
	if (peer->protocol && peer->protocol->close)
		peer->protocol->close(peer);
	else if (!peer->config && peer->channel.ops && failure_status())
		refuse_unanswered(peer);
	cm_qps_close(peer);
	channel_close(&peer->channel);
	free(peer->session);
	free(peer->links);
	*peer = (struct peer){ .native = peer->native, .facts = peer->facts };
}
