/* The functions that build and post work requests, each specialised for one case. */
#include "traffic/poster.h"

#include <sys/param.h>

#define IS_ATOMIC(opcode)                                                                          \
	((opcode) == IBV_WR_ATOMIC_FETCH_AND_ADD || (opcode) == IBV_WR_ATOMIC_CMP_AND_SWP)
#define IS_SEND(opcode) ((opcode) == IBV_WR_SEND || (opcode) == IBV_WR_SEND_WITH_IMM)

ALWAYS_INLINE struct request request_at(const struct send_queue *queue, uint64_t offset,
					enum ibv_wr_opcode opcode)
{
	return (struct request){
		.local = queue->local + offset,
		.remote = queue->remote + offset,
		.compare_or_add = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD,
	};
}

static int stage(struct poster *poster, struct send_queue *queue, struct request *request)
{
	return checker_stage(poster->checker, queue->index, queue->sequence++, request);
}

/* ibv_post_send */

static void address_request(struct ibv_send_wr *wr, const struct connection *connection,
			    const struct request *request, uint32_t rkey)
{
	wr->imm_data = request->immediate;
	wr->qp_type.xrc.remote_srqn = connection->remote.srqn;
	if (connection->ah) {
		wr->wr.ud.ah = connection->ah;
		wr->wr.ud.remote_qpn = connection->remote.target_qpn;
		wr->wr.ud.remote_qkey = connection->remote_qkey;
	} else if (IS_ATOMIC(wr->opcode)) {
		wr->wr.atomic.remote_addr = request->remote;
		wr->wr.atomic.compare_add = request->compare_or_add;
		wr->wr.atomic.swap = request->swap;
		wr->wr.atomic.rkey = rkey;
	} else {
		wr->wr.rdma.remote_addr = request->remote;
		wr->wr.rdma.rkey = rkey;
	}
}

static int build_chain(struct poster *poster, struct send_queue *queue, uint32_t length)
{
	const struct connection *connection = &poster->endpoint->connections[queue->index];
	struct chain *chain = &poster->chain;
	uint32_t group = queue->group, until = queue->until_signal;
	uint64_t offset = queue->offset;

	for (uint32_t i = 0; i < length; i++, offset = cycle_next(poster->cycle, offset)) {
		struct request request = request_at(queue, offset, poster->opcode);
		struct ibv_send_wr *wr = &chain->requests[i];

		if (poster->checker && stage(poster, queue, &request))
			return -1;
		chain->sges[i] = (struct ibv_sge){ request.local, poster->size_bytes, queue->lkey };
		wr->wr_id = request_id(queue->index, group);
		wr->next = i + 1 < length ? wr + 1 : nullptr;
		wr->send_flags = poster->flags;
		address_request(wr, connection, &request, queue->rkey);
		if (!--until) {
			wr->send_flags |= IBV_SEND_SIGNALED;
			group = until = poster->moderation;
		}
	}
	if (poster->rotates)
		queue->offset = (uint32_t)offset;
	chain->queue = poster->checker || poster->rotates ? nullptr : queue;
	chain->length = length;
	chain->group_before = queue->group;
	chain->until_before = queue->until_signal;
	chain->until_after = until;
	return 0;
}

static int post_chains(struct poster *poster, struct send_queue *queue, uint32_t count)
{
	const struct chain *chain = &poster->chain;
	struct ibv_send_wr *refused;

	while (count) {
		uint32_t length = MIN(count, poster->list_length);
		bool built = chain->queue == queue && chain->length == length &&
			     chain->group_before == queue->group &&
			     chain->until_before == queue->until_signal;

		if (!built && build_chain(poster, queue, length))
			return -1;

		int error = ibv_post_send(queue->qp, chain->requests, &refused);

		if (UNLIKELY(error))
			return post_refused(poster, error);
		if (length >= queue->until_signal)
			queue->group = poster->moderation;
		queue->until_signal = chain->until_after;
		count -= length;
	}
	return 0;
}

/* Readies the one request that is patched for each message. */
static void bind_request(struct poster *poster, const struct send_queue *queue)
{
	struct request request = request_at(queue, 0, poster->opcode);

	address_request(&poster->request, &poster->endpoint->connections[queue->index], &request,
			queue->rkey);
	poster->request.wr_id = request_id(queue->index, 1);
	poster->request.send_flags = poster->flags | IBV_SEND_SIGNALED;
	poster->sge.addr = queue->local;
	poster->sge.lkey = queue->lkey;
	poster->chain.queue = queue;
}

static int post_request_again(struct poster *poster, struct send_queue *queue, uint32_t)
{
	if (UNLIKELY(poster->chain.queue != queue))
		bind_request(poster, queue);
	poster->repeated_qp = queue->qp;
	return poster_repeat(poster);
}

/* ibv_wr_* */

ALWAYS_INLINE void begin_operation(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, uint32_t rkey,
				   const struct request *request)
{
	switch (opcode) {
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, rkey, request->remote);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, rkey, request->remote, request->immediate);
		break;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, rkey, request->remote);
		break;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, request->immediate);
		break;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		ibv_wr_atomic_fetch_add(qp, rkey, request->remote, request->compare_or_add);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, rkey, request->remote, request->compare_or_add,
				      request->swap);
		break;
	default:
		ibv_wr_send(qp);
	}
}

ALWAYS_INLINE void set_data(const struct poster *poster, const struct send_queue *queue,
			    struct ibv_qp_ex *qp, uint64_t address, bool inlined)
{
	if (inlined)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): inline data is in host memory */
		ibv_wr_set_inline_data(qp, (void *)(uintptr_t)address, poster->size_bytes);
	else
		ibv_wr_set_sge(qp, queue->lkey, address, poster->size_bytes);
}

ALWAYS_INLINE void add_request(const struct poster *poster, const struct send_queue *queue,
			       enum ibv_wr_opcode opcode, const struct request *request)
{
	struct ibv_qp_ex *qp = queue->qp_ex;

	begin_operation(qp, opcode, queue->rkey, request);
	if (poster->set_destination)
		poster->set_destination(&poster->endpoint->connections[queue->index]);
	set_data(poster, queue, qp, request->local, poster->flags);
}

ALWAYS_INLINE int post_one_extended(struct poster *poster, struct send_queue *queue,
				    const enum ibv_wr_opcode opcode)
{
	struct request request = request_at(queue, 0, opcode);

	ibv_wr_start(queue->qp_ex);
	queue->qp_ex->wr_id = request_id(0, 1);
	queue->qp_ex->wr_flags = IBV_SEND_SIGNALED;
	add_request(poster, queue, opcode, &request);

	int error = ibv_wr_complete(queue->qp_ex);

	return LIKELY(!error) ? 0 : post_refused(poster, error);
}

/* Streams, in either API: the loops that set the message rate. */

/* Flags. With none, each message is one ibv_post_send. */
enum style {
	STYLE_CLASSIC = 0,
	STYLE_EXTENDED = 1, /* ibv_wr_start to ibv_wr_complete, for each message */
	STYLE_LISTED = 2,   /* between a caller's start and complete */
	STYLE_INLINE = 4,
	STYLE_ANY = 8, /* listed, and with whichever of inline data, destinations and validation */
};

ALWAYS_INLINE int post_message(struct poster *poster, struct send_queue *queue,
			       struct ibv_qp_ex *qp, uint64_t offset,
			       const enum ibv_wr_opcode opcode, const unsigned int style)
{
	struct ibv_send_wr *wr = &poster->request, *refused;
	int error = 0;

	if (style & STYLE_EXTENDED)
		ibv_wr_start(qp);

	struct request request = request_at(queue, offset, opcode);

	if (style == STYLE_CLASSIC) {
		poster->sge.addr = request.local;
		/* An atomic's address lies at the same place in the union. */
		if (!IS_SEND(opcode))
			wr->wr.rdma.remote_addr = request.remote;
		error = ibv_post_send(queue->qp, wr, &refused);
	} else if (style == STYLE_ANY) {
		if (UNLIKELY(poster->checker)) {
			struct request staged = request;

			if (stage(poster, queue, &staged))
				return -1;
			request = staged;
		}
		add_request(poster, queue, opcode, &request);
	} else {
		begin_operation(qp, opcode, queue->rkey, &request);
		set_data(poster, queue, qp, queue->local + offset, style & STYLE_INLINE);
		if (style & STYLE_EXTENDED)
			error = ibv_wr_complete(qp);
	}
	return LIKELY(!error) ? 0 : post_refused(poster, error);
}

/* Posts `count` messages that are all signalled, or none. */
ALWAYS_INLINE int post_alike(struct poster *poster, struct send_queue *queue, uint32_t count,
			     uint32_t completes, const enum ibv_wr_opcode opcode,
			     const unsigned int style)
{
	unsigned int signal = completes ? IBV_SEND_SIGNALED : 0;
	struct ibv_qp_ex *qp = queue->qp_ex;
	uint64_t offset = queue->offset;

	if (style == STYLE_CLASSIC) {
		poster->request.wr_id = request_id(queue->index, completes);
		poster->request.send_flags = poster->flags | signal;
	} else {
		qp->wr_id = request_id(queue->index, completes);
		qp->wr_flags = signal;
	}
	do {
		if (UNLIKELY(post_message(poster, queue, qp, offset, opcode, style)))
			return -1;
		offset = cycle_next(poster->cycle, offset);
	} while (--count);
	queue->offset = (uint32_t)offset;
	return 0;
}

ALWAYS_INLINE int post_stream(struct poster *poster, struct send_queue *queue, uint32_t count,
			      const enum ibv_wr_opcode opcode, const unsigned int style)
{
	if (style == STYLE_CLASSIC && poster->chain.queue != queue)
		bind_request(poster, queue);
	if (poster->moderation == 1)
		return post_alike(poster, queue, count, 1, opcode, style);
	do {
		uint32_t quiet = MIN(count, queue->until_signal - 1);

		if (quiet && post_alike(poster, queue, quiet, 0, opcode, style))
			return -1;
		if (quiet == count) {
			queue->until_signal -= quiet;
			return 0;
		}
		if (post_alike(poster, queue, 1, queue->group, opcode, style))
			return -1;
		queue->group = queue->until_signal = poster->moderation;
		count -= quiet + 1;
	} while (count);
	return 0;
}

ALWAYS_INLINE int post_lists(struct poster *poster, struct send_queue *queue, uint32_t count,
			     const enum ibv_wr_opcode opcode, const unsigned int style)
{
	do {
		uint32_t length = MIN(count, poster->list_length);

		ibv_wr_start(queue->qp_ex);
		if (post_stream(poster, queue, length, opcode, style)) {
			ibv_wr_abort(queue->qp_ex);
			return -1;
		}

		int error = ibv_wr_complete(queue->qp_ex);

		if (UNLIKELY(error))
			return post_refused(poster, error);
		count -= length;
	} while (count);
	return 0;
}

static int post_sends(struct poster *poster, struct send_queue *queue, uint32_t count)
{
	return post_stream(poster, queue, count, IBV_WR_SEND, STYLE_CLASSIC);
}

static int post_rdma(struct poster *poster, struct send_queue *queue, uint32_t count)
{
	return post_stream(poster, queue, count, IBV_WR_RDMA_WRITE, STYLE_CLASSIC);
}

#define EACH_OPERATION(X)                                                                          \
	X(write, IBV_WR_RDMA_WRITE)                                                                \
	X(write_immediate, IBV_WR_RDMA_WRITE_WITH_IMM)                                             \
	X(read, IBV_WR_RDMA_READ)                                                                  \
	X(send, IBV_WR_SEND)                                                                       \
	X(send_immediate, IBV_WR_SEND_WITH_IMM)                                                    \
	X(fetch_add, IBV_WR_ATOMIC_FETCH_AND_ADD)                                                  \
	X(compare_swap, IBV_WR_ATOMIC_CMP_AND_SWP)

#define DEFINE_POST(name, call)                                                                    \
	static int name(struct poster *poster, struct send_queue *queue,                           \
			[[maybe_unused]] uint32_t count)                                           \
	{                                                                                          \
		return call;                                                                       \
	}

#define SPECIALISE(name, opcode)                                                                   \
	DEFINE_POST(stream_##name, post_stream(poster, queue, count, opcode, STYLE_EXTENDED))      \
	DEFINE_POST(stream_inline_##name,                                                          \
		    post_stream(poster, queue, count, opcode, STYLE_EXTENDED | STYLE_INLINE))      \
	DEFINE_POST(listed_##name, post_lists(poster, queue, count, opcode, STYLE_LISTED))         \
	DEFINE_POST(listed_inline_##name,                                                          \
		    post_lists(poster, queue, count, opcode, STYLE_LISTED | STYLE_INLINE))         \
	DEFINE_POST(any_##name, post_lists(poster, queue, count, opcode, STYLE_ANY))               \
	DEFINE_POST(one_##name, post_one_extended(poster, queue, opcode))
EACH_OPERATION(SPECIALISE)

#define TABLE_ROW(name, opcode)                                                                    \
	[opcode] = { { stream_##name, stream_inline_##name },                                      \
		     { listed_##name, listed_inline_##name },                                      \
		     any_##name,                                                                   \
		     one_##name },
static const struct extended_posts {
	post_function *stream[2], *listed[2], *any, *one;
} extended_posts[] = { EACH_OPERATION(TABLE_ROW) };

post_function *poster_choose_post(const struct poster *poster)
{
	const struct extended_posts *posts = &extended_posts[poster->opcode];
	bool extended = poster->endpoint->connections[0].qp_ex;
	bool listed = poster->list_length > 1;

	if (poster->endpoint->plan.workload->latency && !poster->rotates && !poster->checker)
		return extended ? posts->one : post_request_again;
	if (extended && (poster->checker || poster->set_destination))
		return posts->any;
	if (extended)
		return (listed ? posts->listed : posts->stream)[poster->flags != 0];
	if (listed || poster->checker)
		return post_chains;
	return IS_SEND(poster->opcode) ? post_sends : post_rdma;
}

int poster_post_control(struct poster *poster, uint64_t id, enum ibv_wr_opcode opcode,
			const struct request *request, struct ibv_sge *sge)
{
	const struct connection *connection =
		&poster->endpoint->connections[request_connection(id)];
	struct ibv_qp_ex *qp = connection->qp_ex;
	int error;

	if (qp) {
		ibv_wr_start(qp);
		qp->wr_id = id;
		qp->wr_flags = IBV_SEND_SIGNALED;
		begin_operation(qp, opcode, connection->remote.mailbox_rkey, request);
		if (poster->set_destination)
			poster->set_destination(connection);
		ibv_wr_set_sge_list(qp, sge != nullptr, sge);
		error = ibv_wr_complete(qp);
	} else {
		struct ibv_send_wr *refused, wr = { .wr_id = id,
						    .sg_list = sge,
						    .num_sge = sge != nullptr,
						    .opcode = opcode,
						    .send_flags = IBV_SEND_SIGNALED };

		address_request(&wr, connection, request, connection->remote.mailbox_rkey);
		error = ibv_post_send(connection->qp, &wr, &refused);
	}
	return error ? post_refused(poster, error) : 0;
}
