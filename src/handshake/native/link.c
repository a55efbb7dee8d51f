#include "handshake/native/link.h"

#include "base/wait.h"
#include "handshake/channel/io.h"
#include "handshake/native/deputy.h"

#include <stdio.h>
#include <sys/param.h>

/* Half the second between calls of peer_attend(), so that each of them finds one due. */
#define HEARTBEAT_NS (NS_PER_S / 2)

#define FAREWELL_NS NS_PER_S

static int send_frame(struct channel *channel, enum frame_type type, void *content)
{
	uint8_t data[FRAME_MAX_BYTES];

	return channel_send(channel, data, frame_encode(data, type, content));
}

int native_send(struct peer *peer, enum frame_type type, void *content)
{
	struct native_session *session = peer->session;

	session->sent_ns = monotonic_ns();
	session->said_bye |= type == FRAME_BYE;
	deputy_postpone(peer);
	return send_frame(&peer->channel, type, content);
}

/* Discards the whole frames that have come, up to a failure. */
static bool peer_has_failed_too(struct bytes *inbox)
{
	struct frame frame;
	int length;

	while ((length = frame_split(&frame, inbox->data, inbox->length)) > 0 &&
	       frame.type != FRAME_FAILURE)
		bytes_drop(inbox, (size_t)length);
	if (length < 0)
		bytes_drop(inbox, inbox->length);
	return length > 0;
}

/*
 * Closing at once could reset the connection with our reason still unsent, and the peer's requests
 * would fail on our vanished QPs before it had read why.
 */
static void await_hang_up(struct channel *channel)
{
	uint64_t deadline_ns = monotonic_ns() + FAREWELL_NS;

	while (channel->state == CHANNEL_OPEN && !peer_has_failed_too(&channel->inbox) &&
	       monotonic_ns() < deadline_ns)
		if (channel_wait(channel, deadline_ns))
			return;
}

void native_tell_failure(struct peer *peer, bool listening)
{
	struct failure_notice failure = { .status = (uint32_t)(failure_status() | failure_mark()) };

	snprintf(failure.reason, sizeof(failure.reason), "%s", failure_reason());
	if (!send_frame(&peer->channel, FRAME_FAILURE, &failure) && listening)
		await_hang_up(&peer->channel);
}

int native_fail_as_garbled(const struct peer *peer)
{
	return fail(peer_fault_status(peer), "%s sent a malformed or unexpected control message",
		    peer_name(peer).text);
}

static int take_failure(struct peer *peer, const struct frame *frame)
{
	struct native_session *session = peer->session;
	struct failure_notice failure;

	if (!frame_parse(frame, &failure))
		return native_fail_as_garbled(peer);
	session->deaf = true;
	return fail(failure.status == STATUS_DATA
			    ? STATUS_DATA
			    : peer_fault_status(peer) | (int)(failure.status & MARK_UNSUPPORTED),
		    "%s gave up: %s", peer_name(peer).text, failure.reason);
}

/* Returns whether the frame was well formed. */
static bool take_news(struct peer_news *news, const struct frame *frame)
{
	struct measurement measurement;
	struct period period;

	switch (frame->type) {
	case FRAME_SENT_ALL:
		news->sent_all = true;
		return frame_parse(frame, &news->total_sent);
	case FRAME_END:
		if (!frame_parse(frame, &measurement))
			return false;
		news->sent_all = true;
		news->total_sent = measurement.total_sent;
		return true;
	case FRAME_INTERVAL:
		if (!frame_parse(frame, &period))
			return false;
		news->reported.messages += period.messages;
		news->reported.ns += period.ns;
		return true;
	case FRAME_HELD_UP:
		news->held_ups++;
		return true;
	case FRAME_STOP:
		news->stop = true;
		return true;
	default:
		return true;
	}
}

/* A peer can be no further ahead than all its addresses and a step or two. */
static size_t most_held_bytes(const struct workload *workload)
{
	return 4 * (size_t)FRAME_MAX_BYTES + 2 * (size_t)workload->qps * ADDRESS_WIRE_BYTES;
}

static int take_frames(struct peer *peer)
{
	struct native_session *session = peer->session;
	struct bytes *inbox = &peer->channel.inbox;
	struct frame frame;
	int length;

	while ((length = frame_split(&frame, inbox->data, inbox->length)) > 0) {
		session->heard_ns = monotonic_ns();
		session->heard_bye |= frame.type == FRAME_BYE;
		if (frame.type == FRAME_FAILURE)
			return take_failure(peer, &frame);
		if (!take_news(&session->news, &frame) ||
		    session->steps.length > most_held_bytes(&peer->config->workload))
			return native_fail_as_garbled(peer);
		if (frame.type < FRAME_FIRST_NOTICE &&
		    bytes_append(&session->steps, inbox->data, (size_t)length))
			return -1;
		bytes_drop(inbox, (size_t)length);
	}
	return length ? native_fail_as_garbled(peer) : 0;
}

static int check_alive(struct peer *peer, uint64_t now_ns)
{
	struct native_session *session = peer->session;
	uint64_t limit_ns = MAX(peer->config->control.timeout_ns, SHORTEST_SILENCE_NS);

	/* If we were away ourselves, the peer may have been stopped along with us. */
	if (now_ns - session->attended_ns > SHORTEST_SILENCE_NS)
		session->heard_ns = now_ns;
	session->attended_ns = now_ns;
	if (session->heard_bye ||
	    (peer->channel.state == CHANNEL_OPEN && now_ns - session->heard_ns < limit_ns))
		return 0;
	session->deaf = true;
	if (peer->channel.state != CHANNEL_OPEN)
		return peer_fail_as_lost(peer);
	return fail(
		peer_fault_status(peer),
		"lost the peer: %s has been silent for %g s (--timeout); it is stopped, or cut off",
		peer_name(peer).text, seconds_from_ns(limit_ns));
}

static int digest(struct peer *peer)
{
	struct native_session *session = peer->session;
	uint64_t now_ns;

	if (take_frames(peer))
		return -1;
	now_ns = monotonic_ns();
	if (check_alive(peer, now_ns))
		return -1;
	/* Nothing follows our last frame, so neither side closes with data unread. */
	if (session->said_bye || now_ns - session->sent_ns < HEARTBEAT_NS)
		return 0;
	return native_send(peer, session->held_up ? FRAME_HELD_UP : FRAME_HEARTBEAT, nullptr);
}

int native_serve(struct peer *peer)
{
	struct native_session *session = peer->session;

	session->broken = session->broken || channel_pump(&peer->channel) || digest(peer);
	return session->broken ? -1 : 0;
}

int native_expect(struct peer *peer, enum frame_type type, void *content)
{
	struct native_session *session = peer->session;
	struct frame frame;
	int length;

	if (native_serve(peer))
		return -1;
	while (!(length = frame_split(&frame, session->steps.data, session->steps.length))) {
		if (session->heard_bye)
			return native_fail_as_garbled(peer);
		session->broken = channel_wait(&peer->channel, NO_DEADLINE) || digest(peer);
		if (session->broken)
			return -1;
	}
	bytes_drop(&session->steps, (size_t)length);
	if (frame.type != type || !frame_parse(&frame, content))
		return native_fail_as_garbled(peer);
	return 0;
}
