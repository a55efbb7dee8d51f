/* Our connections as stock's records, and back. */
#include "base/failure.h"
#include "handshake/stock/session.h"
#include "resources/gid.h"
#include "resources/gid_table.h"

#include <string.h>
#include <sys/param.h>

/* On iWARP, stock's send_bw has flow control, and the record names the counter for it. */
static bool names_mailbox(const struct peer *peer)
{
	const struct workload *workload = &peer->config->workload;

	return workload->verb == VERB_SEND && !workload->latency &&
	       peer->adapters->devices[0].iwarp;
}

static uint32_t record_count(const struct peer *peer)
{
	return peer->link_count << stock_doubles_records(&peer->config->workload);
}

static struct connection *connection_of(const struct peer *peer, uint32_t index)
{
	return peer->links[index < peer->link_count ? index : index - peer->link_count].connection;
}

static struct record our_record(const struct peer *peer, uint32_t index)
{
	const struct connection *connection = connection_of(peer, index);
	const struct qp_address *local = &connection->local;
	bool target = stock_doubles_records(&peer->config->workload) ? index >= peer->link_count
								     : connection->is_target;
	struct record record = {
		.lid = local->lid,
		.outstanding_reads = local->outstanding_reads,
		.qpn = target ? local->target_qpn : local->qpn,
		.psn = target ? local->target_psn : local->psn,
		.rkey = names_mailbox(peer) ? local->mailbox_rkey : local->rkey,
		.address = names_mailbox(peer) ? local->mailbox_address : local->address,
		.srqn = local->srqn,
		.gid_index = (uint32_t)connection->port->gid_index,
	};

	memcpy(record.gid, local->gid, sizeof(record.gid));
	return record;
}

static void keep_record(const struct peer *peer, uint32_t index, const struct record *record)
{
	struct connection *connection = connection_of(peer, index);
	struct qp_address *remote = &connection->remote;

	if (index < peer->link_count) {
		remote->qpn = record->qpn;
		remote->psn = record->psn;
	}
	remote->lid = (uint16_t)record->lid;
	remote->has_gid = connection->local.has_gid;
	memcpy(remote->gid, record->gid, sizeof(remote->gid));
	remote->outstanding_reads = record->outstanding_reads;
	remote->target_qpn = record->qpn;
	remote->target_psn = record->psn;
	remote->srqn = record->srqn;
	remote->rkey = record->rkey;
	remote->address = record->address;
	if (names_mailbox(peer)) {
		remote->mailbox_rkey = record->rkey;
		remote->mailbox_address = record->address;
	}
}

/* Each side picks the text form by its own settings, so look before waiting for the rest. */
static int check_form(struct peer *peer)
{
	const struct stock_session *session = peer->session;
	size_t short_bytes = record_bytes(RECORD_TEXT);
	bool theirs_has_gid;

	if (peer->config->control.over_rdma_cm || peer->confirmed)
		return 0;
	if (stock_await(peer, short_bytes))
		return -1;
	theirs_has_gid = peer->channel.inbox.data[short_bytes - 1];
	if (theirs_has_gid == (session->form == RECORD_TEXT_WITH_GID))
		return 0;
	return fail(
		STATUS_SETUP,
		"%s uses %s GID and we %s: with stock perftest, give -x to both sides or to neither, on the same kind of link",
		peer_name(peer).text, theirs_has_gid ? "a" : "no",
		theirs_has_gid ? "do not" : "do");
}

static int receive_record(struct peer *peer, struct record *record)
{
	const struct stock_session *session = peer->session;
	struct bytes *inbox = &peer->channel.inbox;

	if (check_form(peer) || stock_await(peer, record_bytes(session->form)))
		return -1;
	if (!record_parse(record, session->form, inbox->data))
		return fail(
			peer_fault_status(peer),
			"%s sent something else than a QP's address: give stock perftest the same program and options on both sides",
			peer_name(peer).text);
	bytes_drop(inbox, record_bytes(session->form));
	return 0;
}

static int send_record(struct peer *peer, const struct record *record,
		       int (*take_turn)(struct peer *peer, const void *ours, size_t length))
{
	const struct stock_session *session = peer->session;
	uint8_t data[RECORD_MAX_BYTES];

	record_encode(data, session->form, record);
	return take_turn(peer, data, record_bytes(session->form));
}

/*
 * With -R, requests can overtake each other, and stock numbers its QPs as they arrive. Its record
 * shows which of our links is connected to this one, and the next round tells it the same.
 */
static void align_link(struct peer *peer, uint32_t index, uint32_t remote_qpn)
{
	for (uint32_t i = index; i < peer->link_count && peer->links[i].remote_qpn; i++)
		if (peer->links[i].remote_qpn == remote_qpn) {
			struct link found = peer->links[i];

			peer->links[i] = peer->links[index];
			peer->links[index] = found;
			return;
		}
}

static int trade_record(struct peer *peer, uint32_t index, struct record *theirs)
{
	struct record ours = our_record(peer, index);

	if (send_record(peer, &ours, stock_open_turn) || receive_record(peer, theirs))
		return -1;
	align_link(peer, index, theirs->qpn);
	ours = our_record(peer, index);
	/* Stock issues as many reads as we name, even if its own device cannot. */
	if (!peer->max_reads && theirs->outstanding_reads)
		ours.outstanding_reads = MIN(ours.outstanding_reads, theirs->outstanding_reads);
	return send_record(peer, &ours, stock_close_turn);
}

/* Stock exits at this point if the families differ. */
static int check_families(const struct peer *peer)
{
	const struct connection *first = connection_of(peer, 0);

	if (!first->local.has_gid || peer->config->control.rdma_cm_qps ||
	    peer->config->workload.multicast ||
	    gid_is_ipv4(first->local.gid) == gid_is_ipv4(first->remote.gid))
		return 0;
	failure_record(STATUS_SETUP, "of our GID and that of %s, one is IPv4 and the other IPv6",
		       peer_name(peer).text);
	gid_explain(first->port, &first->remote);
	return -1;
}

int stock_trade_records(struct peer *peer, bool keep)
{
	struct record theirs;

	for (uint32_t i = 0; i < record_count(peer); i++) {
		if (trade_record(peer, i, &theirs))
			return -1;
		if (keep)
			keep_record(peer, i, &theirs);
	}
	return check_families(peer);
}

int stock_synchronise(struct peer *peer)
{
	struct record theirs;

	return trade_record(peer, 0, &theirs);
}

int stock_synchronise_early(struct peer *peer)
{
	struct stock_session *session = peer->session;
	struct record ours = our_record(peer, 0);

	if (send_record(peer, &ours, stock_open_turn))
		return -1;
	session->spoke_early = true;
	return 0;
}
