/* Plays a workload's sequence, and knows at each point how long stock may take. */
#include "base/failure.h"
#include "base/wait.h"
#include "handshake/channel/io.h"
#include "handshake/cm/qps.h"
#include "handshake/stock/session.h"

/* Generous costs of stock's silent work: a QP, a byte registered, a latency sample sorted. */
#define QP_NS (10 * NS_PER_MS)
#define REGISTERED_BYTE_NS 4
#define SAMPLE_NS NS_PER_US

/* How long a stock peer is given to notice the end by itself. */
#define GRACE_NS NS_PER_S

/* It sends one message and then waits, but for a "done" at the very end. */
#define MOST_PENDING_BYTES (2 * RECORD_MAX_BYTES)

struct reports {
	const struct measurement *ours;
	struct measurement *theirs;
	uint32_t *size_bytes;
};

static int play_addresses(struct peer *peer, const char *steps, bool keep)
{
	for (; *steps; steps++)
		if (*steps == 'D' ? stock_trade_records(peer, keep) : stock_synchronise(peer))
			return -1;
	return 0;
}

/* Returns 1 if the peer gave a report. */
static int play_ending(struct peer *peer, const char *steps, const struct reports *reports)
{
	int gave = 0;

	for (; *steps && gave >= 0; steps++)
		if (*steps == 'R')
			gave = stock_trade_report(peer, reports->ours, reports->theirs,
						  reports->size_bytes);
		else if (stock_synchronise(peer))
			return -1;
	return gave;
}

/* The synchronisations around it carry records of zeros. */
static int connect_by_rdma_cm(struct peer *peer)
{
	const struct stock_session *session = peer->session;
	const uint8_t zeros[RECORD_MAX_BYTES] = {};
	uint8_t theirs[RECORD_MAX_BYTES];

	if (stock_exchange(peer, zeros, theirs, record_bytes(session->form)) ||
	    cm_qps_connect(peer, session->patience_ns))
		return -1;
	return stock_exchange(peer, zeros, theirs, record_bytes(session->form));
}

static int stock_exchange_addresses(struct peer *peer)
{
	struct stock_session *session = peer->session;
	uint64_t size_bytes = workload_largest_size(&peer->config->workload);

	session->patience_ns += peer->link_count * (QP_NS + size_bytes * REGISTERED_BYTE_NS);
	if (peer->cm_qps && connect_by_rdma_cm(peer))
		return -1;
	return play_addresses(peer, session->sequence.before_connecting, true);
}

static int stock_confirm(struct peer *peer)
{
	const struct stock_session *session = peer->session;

	/* Only by now does a DC target have its number. */
	return play_addresses(peer, session->sequence.after_connecting,
			      peer->config->workload.transport == TRANSPORT_DC);
}

static uint64_t patience_after_traffic(const struct config *config)
{
	const struct workload *workload = &config->workload;
	uint64_t patience_ns = config->control.timeout_ns + GRACE_NS;

	/* We cannot see its traffic end, and its search for the peak is quadratic. */
	if (config_is_target(config) && !workload_is_ping_pong(workload))
		return NO_DEADLINE;
	if (workload->latency && workload->end == END_BY_COUNT)
		patience_ns += workload->iterations * SAMPLE_NS;
	return patience_ns;
}

static int stock_begin_run(struct peer *peer, uint32_t index)
{
	const struct stock_session *session = peer->session;
	const struct sequence *sequence = &session->sequence;
	const struct workload *workload = &peer->config->workload;

	if (play_addresses(peer, sequence->before_run, false))
		return -1;
	if (!peer_is_server(peer))
		return 0;
	/* Only a server's answer shows us that it has sent all, so we open the next exchange now.
	 */
	if (!config_sends(peer->config) && *sequence->closing)
		return stock_synchronise_early(peer);
	if (!workload->bidirectional || workload->end != END_BY_COUNT ||
	    !workload_counts_loss(workload))
		return 0;
	return *sequence->after_run == 'R' ? stock_report_early(peer, workload->sizes[index])
					   : stock_synchronise_early(peer);
}

static int stock_attend(struct peer *peer, struct peer_news *news)
{
	const struct config *config = peer->config;
	struct channel *channel = &peer->channel;

	if (channel_pump(channel))
		return -1;
	if (channel->state == CHANNEL_DEAD)
		return peer_fail_as_lost(peer);
	if (channel->inbox.length > MOST_PENDING_BYTES)
		return fail(peer_fault_status(peer), "%s sent control messages out of turn",
			    peer_name(peer).text);
	news->closed = channel->state == CHANNEL_ENDED;
	news->sent_all = peer->confirmed && channel->inbox.length;
	news->stop = news->sent_all && config->workload.end == END_NEVER && !config_sends(config);
	return 0;
}

/*
 * A one-way sender that is interrupted goes through the usual ending, which its passive peer is
 * waiting for. In any other endless run, nobody reads the channel again.
 */
static bool can_end_endless_run(const struct peer *peer)
{
	return peer->channel.state == CHANNEL_OPEN &&
	       (config_sends(peer->config) || peer->channel.inbox.length);
}

static int stock_end_run(struct peer *peer, uint32_t index, const struct measurement *ours,
			 struct measurement *theirs, uint32_t *size_bytes)
{
	const struct workload *workload = &peer->config->workload;
	const struct reports reports = { ours, theirs, size_bytes };
	struct stock_session *session = peer->session;
	const struct sequence *sequence = &session->sequence;
	bool last = workload_is_last_run(workload, index);

	session->patience_ns = patience_after_traffic(peer->config);
	if (workload->end == END_NEVER && !can_end_endless_run(peer)) {
		session->abandoned = true;
		return 0;
	}
	return play_ending(peer,
			   last && *sequence->after_last_run ? sequence->after_last_run
							     : sequence->after_run,
			   &reports);
}

/*
 * An old peer's "done" needs no wait: it can meet a reset only if we close with data unread, and
 * that data would be the "done" itself.
 */
static int stock_finish(struct peer *peer)
{
	const struct stock_session *session = peer->session;
	const struct config *config = peer->config;

	/*
	 * write_lat has no closing exchange, and the QP that takes the last write must outlast it.
	 * With -R, disconnecting sees to that.
	 */
	if (config->workload.latency && !peer->cm_qps && !*session->sequence.closing &&
	    (!config_is_active(config) || config->workload.end == END_BY_TIME))
		return channel_linger(&peer->channel, monotonic_ns() + GRACE_NS);
	return session->abandoned ? 0 : play_addresses(peer, session->sequence.closing, false);
}

const struct protocol stock_protocol = {
	.session_bytes = sizeof(struct stock_session),
	.agree = stock_agree,
	.exchange_addresses = stock_exchange_addresses,
	.confirm = stock_confirm,
	.begin_run = stock_begin_run,
	.attend = stock_attend,
	.end_run = stock_end_run,
	.finish = stock_finish,
};
