#include "base/failure.h"
#include "handshake/channel/address.h"
#include "handshake/channel/io.h"
#include "handshake/cm/route.h"
#include "handshake/stock/session.h"
#include "handshake/terms.h"
#include "resources/gid.h"

#include <stdio.h>
#include <sys/param.h>

static int trade_number(struct peer *peer, uint32_t ours, uint32_t *theirs)
{
	ours = htonl(ours);
	if (stock_exchange(peer, &ours, theirs, sizeof(ours)))
		return -1;
	*theirs = ntohl(*theirs);
	return 0;
}

static int trade_terms(struct peer *peer, const struct terms *ours, struct terms *theirs)
{
	const uint8_t our_mtu[2] = { (uint8_t)('0' + ours->mtu) };
	uint8_t their_mtu[2];

	*theirs = (struct terms){ .mtu = ours->mtu, .largest_message_bytes = UINT32_MAX };
	if (trade_number(peer, ours->cycle_bytes, &theirs->cycle_bytes) ||
	    trade_number(peer, ours->cache_line_bytes, &theirs->cache_line_bytes) ||
	    stock_exchange(peer, our_mtu, their_mtu, sizeof(our_mtu)))
		return -1;
	if (their_mtu[0] >= '0' + IBV_MTU_256 && their_mtu[0] <= '0' + IBV_MTU_4096)
		theirs->mtu = (uint32_t)(their_mtu[0] - '0');
	return 0;
}

/* Takes whichever length came: stock writes the block in one piece. */
static int receive_block(struct peer *peer, struct block *block, size_t *length)
{
	struct bytes *inbox = &peer->channel.inbox;

	if (stock_await(peer, BLOCK_BYTES))
		return -1;
	*length = inbox->length >= BLOCK_LONG_BYTES ? BLOCK_LONG_BYTES : BLOCK_BYTES;
	block_parse(block, inbox->data, *length);
	bytes_drop(inbox, *length);
	return 0;
}

static int send_block(struct peer *peer, const struct block *block, size_t length)
{
	uint8_t data[BLOCK_LONG_BYTES];

	block_encode(data, block);
	return channel_send(&peer->channel, data, length);
}

/* Over rdma_cm a short block suits every build. Over TCP, only 6.28 makes us guess. */
static int offer_block(struct peer *peer, struct block *ours, struct block *theirs)
{
	bool guessing = !peer->config->control.over_rdma_cm;
	size_t length;

	ours->reorders &= guessing;
	if (send_block(peer, ours, guessing ? BLOCK_LONG_BYTES : BLOCK_BYTES) ||
	    receive_block(peer, theirs, &length))
		return -1;
	if (guessing && length != BLOCK_LONG_BYTES)
		return fail(
			STATUS_SETUP,
			"%s is stock perftest 6.28 built without mlx5 support, which we can serve but not call: swap the roles, or use another release",
			peer_name(peer).text);
	return 0;
}

/* Stock refuses any difference, so we echo what need not be the same. */
static int answer_block(struct peer *peer, struct block *ours, struct block *theirs)
{
	size_t length;

	if (receive_block(peer, theirs, &length))
		return -1;
	ours->fields[BLOCK_UNIT] = theirs->fields[BLOCK_UNIT] != BLOCK_UNIT_GBITS;
	ours->fields[BLOCK_NO_REORDER] = theirs->fields[BLOCK_NO_REORDER] != 0;
	if (peer->config->workload.end == END_NEVER) {
		ours->fields[BLOCK_ITERATIONS] = theirs->fields[BLOCK_ITERATIONS];
		ours->fields[BLOCK_DURATION] = theirs->fields[BLOCK_DURATION];
	}
	return send_block(peer, ours, length);
}

static int trade_block(struct peer *peer, const struct terms *terms)
{
	struct stock_session *session = peer->session;
	char differences[FAILURE_REASON_BYTES];
	struct block ours, theirs;

	block_describe(&ours, peer->config);
	/* Stock lowers its own limit to this, and cannot connect with none. */
	ours.max_reads = MAX(terms->max_reads, 1);
	ours.reorders = terms->reorders;
	if ((peer_is_server(peer) ? offer_block : answer_block)(peer, &ours, &theirs))
		return -1;
	if (session->level == LEVEL_BLOCK) /* padding in that release */
		theirs.fields[BLOCK_VALIDATION] = 0;
	if (block_list_differences(differences, sizeof(differences), &ours, &theirs))
		return fail(STATUS_SETUP, "%s is stock perftest, which needs the same options: %s",
			    peer_name(peer).text, differences);
	session->gbits = theirs.fields[BLOCK_UNIT] == BLOCK_UNIT_GBITS;
	peer->max_reads = theirs.max_reads;
	peer->reorders = ours.reorders && theirs.reorders && !theirs.fields[BLOCK_NO_REORDER];
	return 0;
}

static int choose_gids(const struct peer *peer, struct adapters *adapters)
{
	struct gid_choices choices;

	for (uint32_t d = 0; d < adapters->count; d++)
		for (uint32_t p = 0; p < adapters->devices[d].port_count; p++) {
			struct port *port = &adapters->devices[d].ports[p];

			if (gid_rank(&choices, port, peer->config,
				     (const struct sockaddr *)&peer->channel.local, true) ||
			    gid_choose(port, &choices, nullptr, peer_is_server(peer)))
				return -1;
		}
	return 0;
}

static int check_peer(const struct peer *peer, uint32_t level)
{
	if (level < LEVEL_OLDEST)
		return fail(STATUS_SETUP, "%s is stock perftest %s; the oldest that works is 5.70",
			    peer_name(peer).text, peer->facts.version);
	if (peer->config->workload.test == TEST_ANY)
		return fail(
			STATUS_SETUP,
			"%s is stock perftest, which does not say what test it runs: serve it with the ib_* program of the same name",
			peer_name(peer).text);
	return config_check_for_stock(peer->config);
}

static enum record_form form_of(const struct peer *peer, uint32_t level)
{
	if (peer->config->control.over_rdma_cm)
		return level >= LEVEL_LONG_RECORD ? RECORD_BINARY_LONG : RECORD_BINARY;
	return peer->adapters->devices[0].ports[0].gid_index < 0 ? RECORD_TEXT
								 : RECORD_TEXT_WITH_GID;
}

int stock_agree(struct peer *peer, struct config *config, struct adapters *adapters,
		const struct version_field *version)
{
	struct stock_session *session = peer->session;
	bool we_announced_block = version_field_ours(&config->control).level >= LEVEL_BLOCK;
	struct terms ours, theirs;

	session->level = version->level;
	session->gbits = config->output.gbits;
	session->patience_ns = config->control.timeout_ns + STOCK_PAUSE_NS;
	snprintf(peer->facts.version, FACT_BYTES, "%u.%02u", version->level / 100,
		 version->level % 100);
	snprintf(peer->facts.host, FACT_BYTES, "%s", address_text(&peer->channel.remote).text);
	if (check_peer(peer, version->level) ||
	    (config->control.rdma_cm_qps && route_follow(&peer->channel, config, adapters)))
		return -1;
	ours = terms_ours(adapters, config);
	if (trade_terms(peer, &ours, &theirs) || terms_settle(peer, config, adapters, &theirs))
		return -1;
	if ((version->level == LEVEL_BLOCK ||
	     (version->level > LEVEL_BLOCK && we_announced_block)) &&
	    trade_block(peer, &ours))
		return -1;
	if (!config->control.rdma_cm_qps && choose_gids(peer, adapters))
		return -1;
	session->sequence = stock_sequence(&config->workload);
	session->form = form_of(peer, version->level);
	return 0;
}
