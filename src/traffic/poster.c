#include "traffic/poster.h"

#include "base/allocate.h"

#include <stdlib.h>
#include <sys/param.h>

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
	*poster = (struct poster){};
}

void poster_prepare(struct poster *poster, const struct layout *layout, uint32_t size_bytes,
		    uint32_t moderation)
{
	const struct endpoint *endpoint = poster->endpoint;
	bool carries_data = endpoint->plan.workload->verb == VERB_SEND ||
			    endpoint->plan.workload->verb == VERB_WRITE;

	poster->size_bytes = poster->sge.length = size_bytes - layout->trailer_bytes;
	poster->cycle = layout_send_cycle(layout, size_bytes);
	poster->rotates = layout->rotation.end;
	poster->moderation = moderation;
	poster->flags =
		carries_data && poster->size_bytes <= endpoint->inline_bytes ? IBV_SEND_INLINE : 0;
	poster->chain.queue = nullptr;
	poster->repeated_qp = nullptr;
	poster->post = poster_choose_post(poster);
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
