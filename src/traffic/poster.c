#include "traffic/poster.h"

#include "base/allocate.h"

#include <stdlib.h>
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

static __attribute__((cold, noinline)) int post_refused(struct poster *poster, int error)
{
	return fault_in_call(poster->fault, "posting a request", error);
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
		wr->next = i + 1 < length ? wr + 1 : NULL;
		wr->send_flags = poster->flags;
		address_request(wr, connection, &request, queue->rkey);
		if (!--until) {
			wr->send_flags |= IBV_SEND_SIGNALED;
			group = until = poster->moderation;
		}
	}
	if (poster->rotates)
		queue->offset = (uint32_t)offset;
	chain->queue = poster->checker || poster->rotates ? NULL : queue;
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

static int post_request_again(struct poster *poster, struct send_queue *queue, uint32_t count)
{
	struct ibv_send_wr *refused;

	(void)count;
	if (UNLIKELY(poster->chain.queue != queue))
		bind_request(poster, queue);

	int error = ibv_post_send(queue->qp, &poster->request, &refused);

	return LIKELY(!error) ? 0 : post_refused(poster, error);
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

ALWAYS_INLINE void add_request(const struct poster *poster, const struct send_queue *queue,
			       enum ibv_wr_opcode opcode, const struct request *request)
{
	struct ibv_qp_ex *qp = queue->qp_ex;

	begin_operation(qp, opcode, queue->rkey, request);
	if (poster->set_destination)
		poster->set_destination(&poster->endpoint->connections[queue->index]);
	if (poster->flags)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): inline data is in host memory */
		ibv_wr_set_inline_data(qp, (void *)(uintptr_t)request->local, poster->size_bytes);
	else
		ibv_wr_set_sge(qp, queue->lkey, request->local, poster->size_bytes);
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

/* Takes lists, inline data, destinations and validation. */
ALWAYS_INLINE int post_any_extended(struct poster *poster, struct send_queue *queue, uint32_t count,
				    const enum ibv_wr_opcode opcode)
{
	struct ibv_qp_ex *qp = queue->qp_ex;

	while (count) {
		uint32_t length = MIN(count, poster->list_length);

		count -= length;
		ibv_wr_start(qp);
		do {
			struct request request = request_at(queue, queue->offset, opcode);

			if (UNLIKELY(poster->checker) && stage(poster, queue, &request)) {
				ibv_wr_abort(qp);
				return -1;
			}
			qp->wr_id = request_id(queue->index, queue->group);
			qp->wr_flags = 0;
			if (!--queue->until_signal) {
				qp->wr_flags = IBV_SEND_SIGNALED;
				queue->group = queue->until_signal = poster->moderation;
			}
			add_request(poster, queue, opcode, &request);
			queue->offset = (uint32_t)cycle_next(poster->cycle, queue->offset);
		} while (--length);

		int error = ibv_wr_complete(qp);

		if (UNLIKELY(error))
			return post_refused(poster, error);
	}
	return 0;
}

/* Streams of single requests, in either API: the loops that set the message rate. */

/* Posts `count` messages that differ only in their addresses. */
ALWAYS_INLINE int post_alike(struct poster *poster, struct send_queue *queue, uint32_t count,
			     uint32_t completes, const enum ibv_wr_opcode opcode,
			     const bool extended)
{
	unsigned int signal = completes ? IBV_SEND_SIGNALED : 0;
	struct ibv_send_wr *wr = &poster->request, *refused;
	struct ibv_qp_ex *qp = queue->qp_ex;
	uint64_t offset = queue->offset;
	int error;

	*(extended ? &qp->wr_id : &wr->wr_id) = request_id(queue->index, completes);
	*(extended ? &qp->wr_flags : &wr->send_flags) = extended ? signal : poster->flags | signal;
	do {
		if (extended) {
			ibv_wr_start(qp);

			struct request request = request_at(queue, offset, opcode);

			begin_operation(qp, opcode, queue->rkey, &request);
			ibv_wr_set_sge(qp, queue->lkey, queue->local + offset, poster->size_bytes);
			error = ibv_wr_complete(qp);
		} else {
			poster->sge.addr = queue->local + offset;
			/* An atomic's address lies at the same place in the union. */
			if (!IS_SEND(opcode))
				wr->wr.rdma.remote_addr = queue->remote + offset;
			error = ibv_post_send(queue->qp, wr, &refused);
		}
		if (UNLIKELY(error))
			return post_refused(poster, error);
		offset = cycle_next(poster->cycle, offset);
	} while (--count);
	queue->offset = (uint32_t)offset;
	return 0;
}

ALWAYS_INLINE int post_stream(struct poster *poster, struct send_queue *queue, uint32_t count,
			      const enum ibv_wr_opcode opcode, const bool extended)
{
	if (!extended && poster->chain.queue != queue)
		bind_request(poster, queue);
	if (poster->moderation == 1)
		return post_alike(poster, queue, count, 1, opcode, extended);
	for (;;) {
		uint32_t quiet = MIN(count, queue->until_signal - 1);

		if (quiet && post_alike(poster, queue, quiet, 0, opcode, extended))
			return -1;
		if (quiet == count) {
			queue->until_signal -= quiet;
			return 0;
		}
		if (post_alike(poster, queue, 1, queue->group, opcode, extended))
			return -1;
		queue->group = queue->until_signal = poster->moderation;
		count -= quiet + 1;
	}
}

static int post_sends(struct poster *poster, struct send_queue *queue, uint32_t count)
{
	return post_stream(poster, queue, count, IBV_WR_SEND, false);
}

static int post_rdma(struct poster *poster, struct send_queue *queue, uint32_t count)
{
	return post_stream(poster, queue, count, IBV_WR_RDMA_WRITE, false);
}

#define EACH_OPERATION(X)                                                                          \
	X(write, IBV_WR_RDMA_WRITE)                                                                \
	X(write_immediate, IBV_WR_RDMA_WRITE_WITH_IMM)                                             \
	X(read, IBV_WR_RDMA_READ)                                                                  \
	X(send, IBV_WR_SEND)                                                                       \
	X(send_immediate, IBV_WR_SEND_WITH_IMM)                                                    \
	X(fetch_add, IBV_WR_ATOMIC_FETCH_AND_ADD)                                                  \
	X(compare_swap, IBV_WR_ATOMIC_CMP_AND_SWP)

#define SPECIALISE(name, opcode)                                                                   \
	static int stream_##name(struct poster *poster, struct send_queue *queue, uint32_t count)  \
	{                                                                                          \
		return post_stream(poster, queue, count, opcode, true);                            \
	}                                                                                          \
	static int any_##name(struct poster *poster, struct send_queue *queue, uint32_t count)     \
	{                                                                                          \
		return post_any_extended(poster, queue, count, opcode);                            \
	}                                                                                          \
	static int one_##name(struct poster *poster, struct send_queue *queue, uint32_t count)     \
	{                                                                                          \
		(void)count;                                                                       \
		return post_one_extended(poster, queue, opcode);                                   \
	}
EACH_OPERATION(SPECIALISE)

#define TABLE_ROW(name, opcode) [opcode] = { stream_##name, any_##name, one_##name },
static const struct {
	post_function *stream, *any, *one;
} extended_posts[] = { EACH_OPERATION(TABLE_ROW) };

static post_function *choose_post(const struct poster *poster)
{
	bool extended = poster->endpoint->connections[0].qp_ex;

	if (poster->list_length > 1 || poster->checker)
		return extended ? extended_posts[poster->opcode].any : post_chains;
	if (poster->endpoint->plan.workload->latency && !poster->rotates)
		return extended ? extended_posts[poster->opcode].one : post_request_again;
	if (!extended)
		return IS_SEND(poster->opcode) ? post_sends : post_rdma;
	return poster->flags || poster->set_destination ? extended_posts[poster->opcode].any
							: extended_posts[poster->opcode].stream;
}

static enum ibv_wr_opcode opcode_of(const struct workload *workload)
{
	switch (workload->verb) {
	case VERB_WRITE:
		return workload->immediate ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
	case VERB_READ:
		return IBV_WR_RDMA_READ;
	case VERB_SEND:
		return workload->immediate ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
	default:
		return workload->atomic_kind == ATOMIC_FETCH_ADD ? IBV_WR_ATOMIC_FETCH_AND_ADD
								 : IBV_WR_ATOMIC_CMP_AND_SWP;
	}
}

int poster_open(struct poster *poster, const struct endpoint *endpoint, struct checker *checker,
		struct fault *fault)
{
	struct chain *chain = &poster->chain;

	*poster = (struct poster){
		.list_length = MAX(endpoint->plan.queue->post_list, 1),
		.opcode = opcode_of(endpoint->plan.workload),

		.set_destination = endpoint->set_destination,
		.endpoint = endpoint,
		.checker = checker,
		.fault = fault,
	};
	poster->request = (struct ibv_send_wr){ .sg_list = &poster->sge,
						.num_sge = 1,
						.opcode = poster->opcode };
	chain->requests = allocate(poster->list_length, sizeof(*chain->requests), "a post list");
	chain->sges = allocate(poster->list_length, sizeof(*chain->sges), "a post list");
	if (!chain->requests || !chain->sges)
		return -1;
	for (uint32_t i = 0; i < poster->list_length; i++) {
		chain->requests[i] = poster->request;
		chain->requests[i].sg_list = &chain->sges[i];
	}
	return 0;
}

void poster_close(struct poster *poster)
{
	free(poster->chain.requests);
	free(poster->chain.sges);
	*poster = (struct poster){ 0 };
}

void poster_prepare(struct poster *poster, const struct layout *layout, uint32_t size_bytes,
		    uint32_t moderation)
{
	const struct endpoint *endpoint = poster->endpoint;
	bool carries_data = poster->opcode != IBV_WR_RDMA_READ && !IS_ATOMIC(poster->opcode);

	poster->size_bytes = poster->sge.length = size_bytes - layout->trailer_bytes;
	poster->cycle = layout_send_cycle(layout, size_bytes);
	poster->rotates = layout->rotation.end;
	poster->moderation = moderation;
	poster->flags =
		carries_data && poster->size_bytes <= endpoint->inline_bytes ? IBV_SEND_INLINE : 0;
	poster->chain.queue = NULL;
	poster->post = choose_post(poster);
}

void poster_bind(const struct poster *poster, struct send_queue *queue, uint32_t index)
{
	const struct connection *connection = &poster->endpoint->connections[index];

	queue->qp = connection->qp;
	queue->qp_ex = connection->qp_ex;
	queue->local = connection->source.address;
	queue->lkey = connection->source.lkey;
	queue->remote = connection->remote.address;
	queue->rkey = connection->remote.rkey;
	queue->offset = 0;
	queue->index = index;
	queue->group = queue->until_signal = poster->moderation;
}

int poster_post_and_signal(struct poster *poster, struct send_queue *queue, uint32_t count)
{
	while (count) {
		uint32_t past_signal = (send_queue_unsignalled(queue) + count) % poster->moderation;
		uint32_t part = count;

		if (count < queue->until_signal) {
			queue->group -= queue->until_signal - count;
			queue->until_signal = count;
		} else {
			part -= past_signal;
		}
		if (poster->post(poster, queue, part))
			return -1;
		count -= part;
	}
	return 0;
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
		ibv_wr_set_sge_list(qp, sge != NULL, sge);
		error = ibv_wr_complete(qp);
	} else {
		struct ibv_send_wr *refused, wr = { .wr_id = id,
						    .sg_list = sge,
						    .num_sge = sge != NULL,
						    .opcode = opcode,
						    .send_flags = IBV_SEND_SIGNALED };

		address_request(&wr, connection, request, connection->remote.mailbox_rkey);
		error = ibv_post_send(connection->qp, &wr, &refused);
	}
	return error ? post_refused(poster, error) : 0;
}
