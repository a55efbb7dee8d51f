/* After the hello, both sides send each step at once and wait for the other's. */
#include "base/units.h"
#include "base/wait.h"
#include "handshake/cm/qps.h"
#include "handshake/native/link.h"

#include <sys/param.h>

/* The side that comes late reads the first ones late. */
#define CLOCK_READINGS 5
#define LEAST_NOTICE_NS (200 * NS_PER_US)

static int send_addresses(struct peer *peer)
{
	struct address_batch batch = { .total = peer->link_count };

	for (uint32_t first = 0; first < peer->link_count; first += batch.count) {
		batch.count = MIN(peer->link_count - first, ADDRESSES_PER_BATCH);
		for (uint32_t i = 0; i < batch.count; i++)
			batch.addresses[i] = peer->links[first + i].connection->local;
		if (native_send(peer, FRAME_ADDRESSES, &batch))
			return -1;
	}
	return 0;
}

static int receive_addresses(struct peer *peer)
{
	struct address_batch batch;

	for (uint32_t first = 0; first < peer->link_count; first += batch.count) {
		if (native_expect(peer, FRAME_ADDRESSES, &batch))
			return -1;
		if (batch.total != peer->link_count || batch.count > peer->link_count - first)
			return native_fail_as_garbled(peer);
		for (uint32_t i = 0; i < batch.count; i++)
			peer->links[first + i].connection->remote = batch.addresses[i];
	}
	return 0;
}

static int native_exchange_addresses(struct peer *peer)
{
	if (send_addresses(peer) || receive_addresses(peer))
		return -1;
	/* The server's addresses also show that it is listening. */
	return peer->cm_qps ? cm_qps_connect(peer, peer->config->control.timeout_ns) : 0;
}

static int trade(struct peer *peer, enum frame_type type, void *ours, void *theirs)
{
	return native_send(peer, type, ours) ? -1 : native_expect(peer, type, theirs);
}

static int native_confirm(struct peer *peer)
{
	return trade(peer, FRAME_READY, nullptr, nullptr);
}

static int native_begin_run(struct peer *peer, uint32_t index)
{
	struct native_session *session = peer->session;
	uint32_t their_index;

	/* The peer's news of the last run came before its end, and it cannot start without us. */
	session->news = (struct peer_news){};
	if (trade(peer, FRAME_BEGIN, &index, &their_index))
		return -1;
	return their_index == index ? 0 : native_fail_as_garbled(peer);
}

static int native_attend(struct peer *peer, struct peer_news *news)
{
	const struct native_session *session = peer->session;
	int result = native_serve(peer);

	*news = session->news;
	return result;
}

static int native_end_run(struct peer *peer, uint32_t, const struct measurement *ours,
			  struct measurement *theirs, uint32_t *)
{
	struct measurement copy = *ours;

	return trade(peer, FRAME_END, &copy, theirs) ? -1 : 1;
}

/*
 * A reading lags by its transit, plus the time by which its sender began counting later. Half
 * the difference of the least lags in each direction leaves that time. The last frames
 * each propose a start that the other will hear of in time, and the later one holds.
 */
int native_agree_on_start(struct peer *peer, uint64_t *start_ns)
{
	const uint64_t origin_ns = monotonic_ns();
	struct clock_reading ours = { 0, INT64_MAX }, theirs;
	uint64_t round_trip_ns = 0;

	for (int i = 0; i < CLOCK_READINGS; i++) {
		ours.elapsed_ns = monotonic_ns() - origin_ns;
		if (trade(peer, FRAME_CLOCK, &ours, &theirs))
			return -1;

		uint64_t arrival_ns = monotonic_ns() - origin_ns;

		ours.least_lag_ns =
			MIN(ours.least_lag_ns, (int64_t)(arrival_ns - theirs.elapsed_ns));
		round_trip_ns = MAX(i > 1 ? round_trip_ns : 0, arrival_ns - ours.elapsed_ns);
	}
	ours.elapsed_ns = monotonic_ns() - origin_ns + LEAST_NOTICE_NS + 2 * round_trip_ns;
	if (trade(peer, FRAME_CLOCK, &ours, &theirs))
		return -1;

	int64_t later_ns = ours.least_lag_ns / 2 - theirs.least_lag_ns / 2;

	*start_ns = MAX(origin_ns + ours.elapsed_ns,
			origin_ns + theirs.elapsed_ns + (uint64_t)later_ns);
	return 0;
}

static int native_finish(struct peer *peer)
{
	return trade(peer, FRAME_BYE, nullptr, nullptr);
}

static void native_close(struct peer *peer)
{
	struct native_session *session = peer->session;

	if (failure_status() && !session->said_bye)
		native_tell_failure(peer, !session->deaf);
	bytes_release(&session->steps);
}

const struct protocol native_protocol = {
	.session_bytes = sizeof(struct native_session),
	.agree = native_agree,
	.exchange_addresses = native_exchange_addresses,
	.confirm = native_confirm,
	.begin_run = native_begin_run,
	.attend = native_attend,
	.end_run = native_end_run,
	.finish = native_finish,
	.close = native_close,
};
