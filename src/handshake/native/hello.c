/* The native protocol's first round trip: the client's workload, and what each side has. */
#include "handshake/cm/route.h"
#include "handshake/native/link.h"

static int describe_ourselves(struct hello *hello, const struct peer *peer)
{
	const struct config *config = peer->config;
	const struct adapters *adapters = peer->adapters;

	hello->terms = terms_ours(adapters, config);
	hello->wants_details = config_wants_details(config);
	adapters_describe(adapters, &hello->facts);
	hello->device_count = adapters->count;
	hello->port_count = adapters->devices[0].port_count;
	for (uint32_t d = 0; d < hello->device_count; d++)
		for (uint32_t p = 0; p < hello->port_count; p++)
			if (gid_rank(&hello->gids[d][p], &adapters->devices[d].ports[p], config,
				     (const struct sockaddr *)&peer->channel.local, false))
				return -1;
	return 0;
}

static void keep_only_chosen(struct gid_choices *choices, const struct port *port)
{
	for (uint32_t i = 0; i < choices->count; i++)
		if ((int)choices->items[i].index == port->gid_index) {
			choices->items[0] = choices->items[i];
			choices->count = 1;
		}
}

/*
 * Devices pair by position, and the shorter list wraps. The server names only the GIDs that it
 * chose, so that several of the client's ports that face one of them all suit it.
 */
static int choose_gids(struct peer *peer, struct adapters *adapters, struct hello *ours,
		       const struct hello *theirs)
{
	if (theirs->port_count != ours->port_count)
		return native_fail_as_garbled(peer);
	if (peer->config->control.rdma_cm_qps)
		return 0;
	for (uint32_t d = 0; d < ours->device_count; d++)
		for (uint32_t p = 0; p < ours->port_count; p++) {
			struct port *port = &adapters->devices[d].ports[p];

			if (gid_choose(port, &ours->gids[d][p],
				       &theirs->gids[d % theirs->device_count][p],
				       peer_is_server(peer)))
				return -1;
			keep_only_chosen(&ours->gids[d][p], port);
		}
	return 0;
}

static int settle(struct peer *peer, struct config *config, struct adapters *adapters,
		  struct hello *ours, const struct hello *theirs)
{
	peer->facts = theirs->facts;
	peer->wants_details = theirs->wants_details;
	if (terms_settle(peer, config, adapters, &theirs->terms))
		return -1;
	return choose_gids(peer, adapters, ours, theirs);
}

static int adopt(struct peer *peer, struct config *config, struct adapters *adapters,
		 const struct hello *theirs)
{
	struct workload before = config->workload;

	if (config_adopt(config, theirs->offer))
		return -1;
	if (before.dual_port != config->workload.dual_port ||
	    before.multicast != config->workload.multicast)
		adapters_close(adapters);
	if (config->control.rdma_cm_qps)
		return route_follow(&peer->channel, config, adapters);
	return adapters->count ? 0 : adapters_open(adapters, config);
}

static int agree_as_client(struct peer *peer, struct config *config, struct adapters *adapters)
{
	struct hello ours = {}, theirs;

	if (config->control.rdma_cm_qps && route_follow(&peer->channel, config, adapters))
		return -1;
	config_offer(config, ours.offer);
	if (describe_ourselves(&ours, peer) || native_send(peer, FRAME_HELLO, &ours) ||
	    native_expect(peer, FRAME_HELLO, &theirs))
		return -1;
	return settle(peer, config, adapters, &ours, &theirs);
}

static int agree_as_server(struct peer *peer, struct config *config, struct adapters *adapters)
{
	struct hello ours = {}, theirs;

	if (native_expect(peer, FRAME_HELLO, &theirs) || adopt(peer, config, adapters, &theirs) ||
	    describe_ourselves(&ours, peer) || settle(peer, config, adapters, &ours, &theirs))
		return -1;
	return native_send(peer, FRAME_HELLO, &ours);
}

int native_agree(struct peer *peer, struct config *config, struct adapters *adapters,
		 const struct version_field *version)
{
	if (version->native_revision != NATIVE_REVISION)
		return fail(
			STATUS_SETUP,
			"%s speaks revision %u of rdmaperf's protocol, and we speak %u: install the same release on both",
			peer_name(peer).text, version->native_revision, NATIVE_REVISION);
	return (peer_is_server(peer) ? agree_as_client : agree_as_server)(peer, config, adapters);
}
