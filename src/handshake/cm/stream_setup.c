#include "base/allocate.h"
#include "base/failure.h"
#include "handshake/channel/address.h"
#include "handshake/cm/stream.h"
#include "trace/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

/* A QP tries eight times, and waits 4096 ns times two to the power of its timeout for each. */
#define ALL_TRIES_NS UINT64_C(32768)
#define SHORTEST_ACK_TIMEOUT 15
#define LONGEST_ACK_TIMEOUT 22

static int watch(const struct cm_stream *stream, int fd)
{
	struct epoll_event readable = { .events = EPOLLIN };

	if (epoll_ctl(stream->epoll_fd, EPOLL_CTL_ADD, fd, &readable))
		return cm_fail_to("watch the control connection");
	return 0;
}

int cm_stream_open(struct channel *channel)
{
	struct cm_stream *stream = allocate(1, sizeof(*stream), "the control connection");

	if (!stream)
		return -1;
	channel->ops = &cm_channel_ops;
	channel->carrier = stream;
	stream->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (stream->epoll_fd < 0)
		return cm_fail_to("watch the control connection");
	stream->events = cm_events_open();
	return stream->events ? watch(stream, stream->events->fd) : -1;
}

int cm_stream_post_receive(struct cm_stream *stream, uint64_t slot)
{
	struct ibv_sge chunk = { (uintptr_t)stream->chunks.in[slot], CM_CHUNK_BYTES,
				 stream->mr->lkey };
	struct ibv_recv_wr request = { .wr_id = slot, .sg_list = &chunk, .num_sge = 1 }, *refused;

	errno = ibv_post_recv(stream->id->qp, &request, &refused);
	return errno ? cm_fail_to("post a receive on the control connection") : 0;
}

int cm_stream_arm(struct cm_stream *stream)
{
	errno = ibv_req_notify_cq(stream->cq, 0);
	return errno ? cm_fail_to("arm the control connection's CQ") : 0;
}

/* So that a dead host shows at about --timeout. Kernels before 5.1 keep their own value. */
static int set_ack_timeout(struct rdma_cm_id *id, uint64_t timeout_ns)
{
	uint8_t exponent = SHORTEST_ACK_TIMEOUT;

	while (exponent < LONGEST_ACK_TIMEOUT && ALL_TRIES_NS << (exponent + 1) <= timeout_ns)
		exponent++;
	if (rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &exponent,
			    sizeof(exponent)) &&
	    errno != ENOSYS)
		return cm_fail_to("set the control connection's timeout");
	return 0;
}

static int create_cq(struct cm_stream *stream)
{
	struct ibv_context *context = stream->id->verbs;

	stream->completions = trace_allocated(TRACE_CHANNEL, ibv_create_comp_channel(context));
	if (!stream->completions || fcntl(stream->completions->fd, F_SETFL, O_NONBLOCK))
		return cm_fail_to("create the control connection's completion channel");
	stream->cq = trace_allocated(
		TRACE_CQ, ibv_create_cq(context, 2 * CM_DEPTH, nullptr, stream->completions, 0));
	if (!stream->cq)
		return cm_fail_to("create the control connection's CQ");
	return cm_stream_arm(stream) ? -1 : watch(stream, stream->completions->fd);
}

/* rdma_cm has no attributes to give for a connection that the peer has rejected or ended. */
static int fail_unless_withdrawn(struct rdma_cm_id *id, const char *action)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT };
	int error = errno, mask;

	if (error == EINVAL && rdma_init_qp_attr(id, &attr, &mask) && errno == EINVAL)
		return CM_PEER_WITHDREW;
	errno = error;
	return cm_fail_to(action);
}

int cm_stream_equip(struct cm_stream *stream, const struct control_config *control)
{
	struct ibv_qp_init_attr qp = {
		.cap = { .max_send_wr = CM_DEPTH,
			 .max_recv_wr = CM_DEPTH,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};

	stream->timeout_ns = control->timeout_ns;
	if (set_ack_timeout(stream->id, control->timeout_ns) || create_cq(stream))
		return -1;
	stream->pd = trace_allocated(TRACE_PD, ibv_alloc_pd(stream->id->verbs));
	if (stream->pd)
		stream->mr = trace_allocated(TRACE_MR, ibv_reg_mr(stream->pd, &stream->chunks,
								  sizeof(stream->chunks),
								  IBV_ACCESS_LOCAL_WRITE));
	if (!stream->mr)
		return cm_fail_to("register the control connection's buffers");
	qp.send_cq = qp.recv_cq = stream->cq;
	if (rdma_create_qp(stream->id, stream->pd, &qp))
		return fail_unless_withdrawn(stream->id, "create the control connection's QP");
	trace_allocated(TRACE_QP, stream->id->qp);
	for (uint64_t slot = 0; slot < CM_DEPTH; slot++)
		if (cm_stream_post_receive(stream, slot))
			return -1;
	return 0;
}

int cm_stream_describe(struct channel *channel)
{
	const struct cm_stream *stream = channel->carrier;
	struct rdma_cm_id *id = stream->id;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };
	int mask;

	channel->local = id->route.addr.src_storage;
	channel->remote = id->route.addr.dst_storage;
	snprintf(channel->device_name, sizeof(channel->device_name), "%s",
		 ibv_get_device_name(id->verbs->device));
	channel->device_port = id->port_num;
	if (cm_is_iwarp(id))
		return 0;
	if (rdma_init_qp_attr(id, &attr, &mask))
		return fail_unless_withdrawn(id, "read the control connection's path");
	channel->path = attr.ah_attr;
	return 0;
}

void cm_stream_release(struct cm_stream *stream)
{
	/* Destroying the identifier disconnects it. */
	if (stream->id && stream->id->qp) {
		trace_released(TRACE_QP, (uintptr_t)stream->id->qp, 0);
		rdma_destroy_qp(stream->id);
	}
	if (stream->id)
		rdma_destroy_id(stream->id);
	if (stream->cq)
		TRACE_RELEASE_WITH(ibv_destroy_cq, TRACE_CQ, stream->cq);
	if (stream->completions)
		TRACE_RELEASE_WITH(ibv_destroy_comp_channel, TRACE_CHANNEL, stream->completions);
	if (stream->mr)
		TRACE_RELEASE_WITH(ibv_dereg_mr, TRACE_MR, stream->mr);
	if (stream->pd)
		TRACE_RELEASE_WITH(ibv_dealloc_pd, TRACE_PD, stream->pd);
	if (stream->events)
		rdma_destroy_event_channel(stream->events);
	if (stream->epoll_fd >= 0)
		close(stream->epoll_fd);
	free(stream);
}
