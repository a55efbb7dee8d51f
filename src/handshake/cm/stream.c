#include "handshake/cm/stream.h"

#include "base/failure.h"
#include "base/wait.h"
#include "handshake/channel/io.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#define SEND_ID CM_DEPTH /* receives carry their slot */
#define CREDIT (CM_WINDOW / 2)
#define PROBE_NS (2 * NS_PER_S)
/* An empty write's key is not checked, but some iWARP devices give 0 a meaning of its own. */
#define PROBE_KEY 1
#define DRAIN_NS NS_PER_S

static bool has_room(const struct cm_stream *stream)
{
	return stream->posted - stream->completed < CM_DEPTH;
}

static int post(struct cm_stream *stream, enum ibv_wr_opcode opcode, const void *data,
		size_t length)
{
	uint8_t *slot = stream->chunks.out[stream->posted % CM_DEPTH];
	struct ibv_sge chunk = { (uintptr_t)slot, (uint32_t)length, stream->mr->lkey };
	struct ibv_send_wr request = {
		.wr_id = SEND_ID,
		.sg_list = &chunk,
		.num_sge = length > 0,
		.opcode = opcode,
		.wr.rdma.rkey = PROBE_KEY,
	};
	struct ibv_send_wr *refused;

	if (length)
		memcpy(slot, data, length);
	errno = ibv_post_send(stream->id->qp, &request, &refused);
	if (errno)
		return cm_fail_to("send on the control connection");
	stream->posted++;
	stream->posted_ns = monotonic_ns();
	stream->probed = opcode == IBV_WR_RDMA_WRITE;
	return 0;
}

static int cm_send(struct channel *channel)
{
	struct cm_stream *stream = channel->carrier;

	while (channel->outbox.length && has_room(stream) &&
	       (!channel->streaming || stream->unanswered < CM_WINDOW)) {
		size_t length = MIN(channel->outbox.length, CM_CHUNK_BYTES);

		if (post(stream, IBV_WR_SEND, channel->outbox.data, length))
			return -1;
		stream->unanswered++;
		bytes_drop(&channel->outbox, length);
	}
	return 0;
}

static int take_completion(struct channel *channel, const struct ibv_wc *completion)
{
	struct cm_stream *stream = channel->carrier;

	if (completion->status != IBV_WC_SUCCESS) {
		if (channel->state == CHANNEL_OPEN)
			channel->state = completion->status == IBV_WC_RETRY_EXC_ERR ? CHANNEL_DEAD
										    : CHANNEL_ENDED;
		return 0;
	}
	if (completion->wr_id == SEND_ID) {
		stream->completed++;
		return 0;
	}
	if (completion->byte_len)
		stream->uncredited++;
	else
		stream->unanswered -= MIN(stream->unanswered, CREDIT);
	if (bytes_append(&channel->inbox, stream->chunks.in[completion->wr_id],
			 completion->byte_len))
		return -1;
	return channel->state == CHANNEL_OPEN ? cm_stream_post_receive(stream, completion->wr_id)
					      : 0;
}

/* Whatever completes after the CQ is armed raises an event, so one full poll misses nothing. */
static int take_completions(struct channel *channel)
{
	struct cm_stream *stream = channel->carrier;
	struct ibv_wc completions[2 * CM_DEPTH];
	struct ibv_cq *cq;
	void *unused;
	int count;

	if (!ibv_get_cq_event(stream->completions, &cq, &unused)) {
		ibv_ack_cq_events(cq, 1);
		if (cm_stream_arm(stream))
			return -1;
	} else if (errno != EAGAIN) {
		return cm_fail_to("read the control connection's events");
	}
	count = ibv_poll_cq(stream->cq, ARRAY_LENGTH(completions), completions);
	if (count < 0)
		return fail(STATUS_SETUP, "rdma_cm: cannot poll the control connection's CQ");
	for (int i = 0; i < count; i++)
		if (take_completion(channel, &completions[i]))
			return -1;
	return 0;
}

static int take_events(struct channel *channel)
{
	const struct cm_stream *stream = channel->carrier;
	struct cm_event taken;
	int result;

	while ((result = cm_events_take(stream->events, &taken)) > 0)
		if (taken.event.event != RDMA_CM_EVENT_ESTABLISHED &&
		    taken.event.event != RDMA_CM_EVENT_ADDR_CHANGE)
			channel->state = CHANNEL_ENDED;
	return result;
}

/*
 * Stock sends no heartbeats, and an idle QP notices nothing: an empty write is our keepalive. iWARP
 * has no ACK timeout, so there it stays incomplete, or is retransmitted until TCP gives up.
 */
static int keep_alive(struct channel *channel)
{
	struct cm_stream *stream = channel->carrier;
	uint64_t quiet_ns = monotonic_ns() - stream->posted_ns;

	if (!stream->posted || quiet_ns <= PROBE_NS)
		return 0;
	if (stream->posted == stream->completed)
		return post(stream, IBV_WR_RDMA_WRITE, nullptr, 0);
	if (stream->probed && quiet_ns > stream->timeout_ns)
		channel->state = CHANNEL_DEAD;
	return 0;
}

static int cm_receive(struct channel *channel)
{
	struct cm_stream *stream = channel->carrier;

	/* In this order, so that what the peer sent before it disconnected is not lost. */
	if (take_events(channel) || take_completions(channel))
		return -1;
	if (channel->state != CHANNEL_OPEN)
		return 0;
	for (; channel->streaming && stream->uncredited >= CREDIT && has_room(stream);
	     stream->uncredited -= CREDIT)
		if (post(stream, IBV_WR_SEND, nullptr, 0))
			return -1;
	return channel->streaming ? 0 : keep_alive(channel);
}

static struct pollfd cm_watch(const struct channel *channel)
{
	const struct cm_stream *stream = channel->carrier;

	return (struct pollfd){ .fd = stream->epoll_fd, .events = POLLIN };
}

static void cm_close(struct channel *channel)
{
	struct cm_stream *stream = channel->carrier;
	uint64_t deadline_ns = monotonic_ns() + DRAIN_NS;

	/* Unlike a socket, a QP drops what it has yet to deliver. */
	while ((stream->posted != stream->completed || channel->outbox.length) &&
	       channel->state == CHANNEL_OPEN && monotonic_ns() < deadline_ns)
		if (channel_wait(channel, deadline_ns))
			break;
	cm_stream_release(stream);
}

const struct channel_ops cm_channel_ops = {
	.dial = cm_dial,
	.send = cm_send,
	.receive = cm_receive,
	.watch = cm_watch,
	.close = cm_close,
};
