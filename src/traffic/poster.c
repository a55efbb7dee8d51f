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
	uint64_t offset = 0;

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
	chain->queue = poster->checker ? NULL : queue;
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
			return fault_in_call(poster->fault, "ibv_post_send", error);
		if (length >= queue->until_signal)
			queue->group = poster->moderation;
		queue->until_signal = chain->until_after;
		count -= length;
	}
	return 0;
}

/* One request, patched for each message. */
ALWAYS_INLINE int post_singly(struct poster *poster, struct send_queue *queue, uint32_t count,
			      const bool has_remote_address)
{
	struct ibv_send_wr *wr = &poster->request, *refused;
	uint32_t until = queue->until_signal;
	uint64_t offset = queue->offset;

	if (poster->chain.queue != queue) {
		struct request request = request_at(queue, 0, poster->opcode);

		address_request(wr, &poster->endpoint->connections[queue->index], &request,
				queue->rkey);
		poster->sge.lkey = queue->lkey;
		poster->chain.queue = queue;
	}
	do {
		poster->sge.addr = queue->local + offset;
		/* An atomic's address lies at the same place in the union. */
		if (has_remote_address)
			wr->wr.rdma.remote_addr = queue->remote + offset;
		offset = cycle_next(poster->cycle, offset);
		wr->send_flags = poster->flags;
		wr->wr_id = request_id(queue->index, queue->group);
		if (!--until) {
			wr->send_flags |= IBV_SEND_SIGNALED;
			queue->group = until = poster->moderation;
		}

		int error = ibv_post_send(queue->qp, wr, &refused);

		if (UNLIKELY(error))
			return fault_in_call(poster->fault, "ibv_post_send", error);
	} while (--count);
	queue->offset = (uint32_t)offset;
	queue->until_signal = until;
	return 0;
}

static int post_single_sends(struct poster *poster, struct send_queue *queue, uint32_t count)
{
	return post_singly(poster, queue, count, false);
}

static int post_single_rdma(struct poster *poster, struct send_queue *queue, uint32_t count)
{
	return post_singly(poster, queue, count, true);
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

/* `general` adds lists, inline data, destinations and validation. */
ALWAYS_INLINE int post_extended(struct poster *poster, struct send_queue *queue, uint32_t count,
				const enum ibv_wr_opcode opcode, const bool general)
{
	struct ibv_qp_ex *qp = queue->qp_ex;
	uint32_t until = queue->until_signal;
	uint32_t listed = 0;
	uint64_t offset = queue->offset;

	qp->wr_id = request_id(queue->index, queue->group);
	qp->wr_flags = 0;
	do {
		struct request staged;

		if (general) {
			staged = request_at(queue, offset, opcode);
			if (poster->checker && stage(poster, queue, &staged)) {
				if (listed)
					ibv_wr_abort(qp);
				return -1;
			}
		}
		if (!general || !listed++)
			ibv_wr_start(qp);
		if (!--until)
			qp->wr_flags = IBV_SEND_SIGNALED;

		struct request request = general ? staged : request_at(queue, offset, opcode);

		begin_operation(qp, opcode, queue->rkey, &request);
		if (general && poster->endpoint->set_destination)
			poster->endpoint->set_destination(
				&poster->endpoint->connections[queue->index]);
		if (general && poster->flags)
			/* NOLINTNEXTLINE(performance-no-int-to-ptr): inline data is in host memory
			 */
			ibv_wr_set_inline_data(qp, (void *)(uintptr_t)request.local,
					       poster->size_bytes);
		else
			ibv_wr_set_sge(qp, queue->lkey,
				       general ? request.local : queue->local + offset,
				       poster->size_bytes);
		if (!general || listed == poster->list_length || count == 1) {
			int error = ibv_wr_complete(qp);

			if (UNLIKELY(error))
				return fault_in_call(poster->fault, "ibv_wr_complete", error);
			listed = 0;
		}
		offset = cycle_next(poster->cycle, offset);
		if (!until) {
			queue->group = until = poster->moderation;
			qp->wr_id = request_id(queue->index, until);
			qp->wr_flags = 0;
		}
	} while (--count);
	queue->offset = (uint32_t)offset;
	queue->until_signal = until;
	return 0;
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
	static int post_##name(struct poster *poster, struct send_queue *queue, uint32_t count)    \
	{                                                                                          \
		return post_extended(poster, queue, count, opcode, false);                         \
	}                                                                                          \
	static int post_any_##name(struct poster *poster, struct send_queue *queue,                \
				   uint32_t count)                                                 \
	{                                                                                          \
		return post_extended(poster, queue, count, opcode, true);                          \
	}
EACH_OPERATION(SPECIALISE)

#define TABLE_ROW(name, opcode) [opcode] = { post_##name, post_any_##name },
static int (*const extended_posts[][2])(struct poster *, struct send_queue *,
					uint32_t) = { EACH_OPERATION(TABLE_ROW) };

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

void poster_prepare(struct poster *poster, uint32_t size_bytes, struct cycle cycle,
		    uint32_t moderation)
{
	const struct endpoint *endpoint = poster->endpoint;
	bool carries_data = poster->opcode != IBV_WR_RDMA_READ && !IS_ATOMIC(poster->opcode);
	bool listed = poster->list_length > 1 || poster->checker;

	poster->size_bytes = poster->sge.length = size_bytes;
	poster->cycle = cycle;
	poster->moderation = moderation;
	poster->flags = carries_data && size_bytes <= endpoint->inline_bytes ? IBV_SEND_INLINE : 0;
	poster->chain.queue = NULL;
	if (endpoint->connections[0].qp_ex)
		poster->post = extended_posts[poster->opcode]
					     [listed || poster->flags || endpoint->set_destination];
	else if (listed)
		poster->post = post_chains;
	else
		poster->post = IS_SEND(poster->opcode) ? post_single_sends : post_single_rdma;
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
		if (poster->endpoint->set_destination)
			poster->endpoint->set_destination(connection);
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
	return error ? fault_in_call(poster->fault, "posting a control message", error) : 0;
}
