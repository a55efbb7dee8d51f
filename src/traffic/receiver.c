#include "traffic/receiver.h"

#include "base/allocate.h"
#include "stats/clock.h"

#include <stdlib.h>
#include <sys/param.h>

ALWAYS_INLINE int post_receives(struct receiver *receiver, const struct receive_queue *queue,
				struct ibv_recv_wr *first)
{
	struct ibv_recv_wr *refused;
	int error = receiver->srq ? ibv_post_srq_recv(receiver->srq, first, &refused)
				  : ibv_post_recv(queue->qp, first, &refused);

	return LIKELY(!error) ? 0 : fault_in_call(receiver->fault, "posting a receive", error);
}

static int repost_lists(struct receiver *receiver, struct receive_queue *queue, uint64_t id)
{
	uint64_t offset = 0;

	if (queue->owed < receiver->list_length)
		return 0;
	for (uint32_t i = 0; i < receiver->list_length; i++) {
		receiver->requests[i].wr_id = id;
		receiver->sges[i].addr = queue->address + offset;
		receiver->sges[i].lkey = queue->lkey;
		offset = cycle_next(receiver->cycle, offset);
	}
	for (; queue->owed >= receiver->list_length; queue->owed -= receiver->list_length)
		if (post_receives(receiver, queue, receiver->requests))
			return -1;
	return 0;
}

int receiver_repost(struct receiver *receiver, uint64_t id, uint32_t count)
{
	struct receive_queue *queue = &receiver->queues[request_connection(id)];
	uint64_t address = queue->address + request_number(id) * receiver->layout->slot_bytes;
	struct ibv_sge *sge = receiver->sges;
	uint64_t offset = queue->offset;

	if (UNLIKELY(receiver->list_length > 1)) {
		queue->owed += count;
		return repost_lists(receiver, queue, id);
	}
	receiver->requests->wr_id = id;
	sge->lkey = queue->lkey;
	for (; count; count--) {
		sge->addr = address + offset;
		offset = cycle_next(receiver->cycle, offset);
		if (post_receives(receiver, queue, receiver->requests))
			return -1;
	}
	queue->offset = (uint32_t)offset;
	return 0;
}

static int compare_numbers(const void *left, const void *right)
{
	const struct qp_index *a = left, *b = right;

	return (a->number > b->number) - (a->number < b->number);
}

static uint32_t connection_of(const struct receiver *receiver, const struct ibv_wc *entry)
{
	const struct qp_index wanted = { .number = entry->qp_num };
	const struct qp_index *found = receiver->srq
					       ? bsearch(&wanted, receiver->by_number,
							 receiver->endpoint->plan.connection_count,
							 sizeof(wanted), compare_numbers)
					       : nullptr;

	return found ? found->connection : request_connection(entry->wr_id);
}

int receiver_check(struct receiver *receiver, uint32_t connection, const struct ibv_wc *entry)
{
	const struct workload *workload = receiver->endpoint->plan.workload;
	uint64_t *next = &receiver->queues[connection].sequence;
	uint64_t sequence = *next;

	if (transport_is_lossy(workload->transport) || workload->transport == TRANSPORT_SRD)
		sequence = checker_sequence_in(entry, sequence);
	/* UC drops messages but keeps their order. */
	if (workload->transport == TRANSPORT_UC && (int64_t)(sequence - *next) < 0)
		sequence = *next;
	*next = sequence + 1;
	if (checker_immediate(receiver->checker, connection, sequence, entry))
		return -1;
	if (workload->verb == VERB_SEND)
		return checker_received(receiver->checker, connection, sequence, entry->wr_id);
	/* In a stream, the mailbox says when a write may be checked. */
	return workload->latency ? checker_written(receiver->checker, connection, sequence, false)
				 : 0;
}

static int take_one_by_one(struct receiver *receiver, int count)
{
	for (int i = 0; i < count; i++) {
		const struct ibv_wc *entry = &receiver->completions.entries[i];

		if (receiver_inspect(receiver, entry))
			return -1;

		uint32_t connection = connection_of(receiver, entry);

		if ((receiver->checker && receiver_check(receiver, connection, entry)) ||
		    receiver_repost(receiver, entry->wr_id, 1))
			return -1;
		if (receiver->credits->kind == CREDITS_FOR_SENDS)
			credits_note_consumed(receiver->credits, connection);
	}
	return 0;
}

int receiver_take(struct receiver *receiver, int count)
{
	const struct ibv_wc *entry = receiver->completions.entries, *end = entry + count;

	if (receiver->checker || receiver->credits->kind)
		return take_one_by_one(receiver, count);
	while (entry < end) {
		uint64_t id = entry->wr_id;
		uint32_t alike = 0;

		do {
			if (receiver_inspect(receiver, entry))
				return -1;
			alike++;
		} while (++entry < end && entry->wr_id == id);
		if (receiver_repost(receiver, id, alike))
			return -1;
	}
	return 0;
}

static int open_lists(struct receiver *receiver)
{
	uint32_t length = receiver->list_length;

	receiver->requests = allocate(length, sizeof(*receiver->requests), "a receive list");
	receiver->sges = allocate(length, sizeof(*receiver->sges), "a receive list");
	if (!receiver->requests || !receiver->sges)
		return -1;
	for (uint32_t i = 0; i < length; i++) {
		/* EFA drops a receive that has no buffer. */
		receiver->sges[i].length = MAX(receiver->layout->receive_bytes, 1);
		receiver->requests[i] = (struct ibv_recv_wr){
			.next = i + 1 < length ? &receiver->requests[i + 1] : nullptr,
			.sg_list = &receiver->sges[i],
			.num_sge = 1,
		};
	}
	return 0;
}

/* A list that does not divide the depth must not leave the queue short: UC and UD would lose. */
static int fill_alike(struct receiver *receiver, uint32_t index)
{
	struct receive_queue *queue = &receiver->queues[index];

	if (receiver_repost(receiver, request_id(index, 0), receiver->receives_each))
		return -1;

	uint32_t rest = queue->owed;

	queue->owed = 0;
	return rest ? post_receives(receiver, queue,
				    receiver->requests + receiver->list_length - rest)
		    : 0;
}

static int fill_queue(struct receiver *receiver, uint32_t index)
{
	const struct connection *connection = &receiver->endpoint->connections[index];
	const struct layout *layout = receiver->layout;

	receiver->queues[index] = (struct receive_queue){
		.qp = connection->qp,
		.address = connection->sink.address + layout->payload_offset - layout->header_bytes,
		.lkey = connection->sink.lkey,
	};
	if (!layout->receive_slots)
		return fill_alike(receiver, index);
	for (uint32_t slot = 0; slot < receiver->receives_each; slot++)
		if (receiver_repost(receiver, request_id(index, slot), 1))
			return -1;
	return 0;
}

uint32_t receiver_depth(const struct endpoint *endpoint, const struct layout *layout)
{
	const struct endpoint_plan *plan = &endpoint->plan;

	if (!plan->target_count || !(workload_is_two_sided(plan->workload) || plan->probes))
		return 0;

	uint32_t each =
		endpoint->srq ? endpoint->rx_depth / plan->target_count : endpoint->rx_depth;

	if (layout->receive_slots)
		each = MIN(each, layout->receive_slots);
	return MAX(each, 1);
}

int receiver_open(struct receiver *receiver, const struct endpoint *endpoint,
		  const struct layout *layout, struct checker *checker, struct credits *credits,
		  struct fault *fault)
{
	const struct endpoint_plan *plan = &endpoint->plan;
	uint32_t count = plan->connection_count;

	*receiver = (struct receiver){
		.srq = endpoint->srq,
		.endpoint = endpoint,
		.layout = layout,
		.checker = checker,
		.credits = credits,
		.fault = fault,
	};
	receiver->receives_each = receiver_depth(endpoint, layout);
	if (!receiver->receives_each)
		return 0;
	/* A slot of its own, or a credit, belongs to one receive and cannot wait for a list. */
	receiver->list_length = layout->receive_slots || checker || credits->kind
					? 1
					: MIN(plan->queue->recv_post_list, receiver->receives_each);
	receiver->cycle = layout_cycle(layout, plan->workload->sizes[0]);
	receiver->queues = allocate(count, sizeof(*receiver->queues), "receive queues");
	receiver->by_number = allocate(count, sizeof(*receiver->by_number), "receive queues");
	if (!receiver->queues || !receiver->by_number || open_lists(receiver) ||
	    completions_open(&receiver->completions, endpoint, &endpoint->recv_cqs, fault))
		return -1;
	for (uint32_t i = 0; i < count; i++) {
		const struct connection *connection = &endpoint->connections[i];

		receiver->by_number[i] = (struct qp_index){ connection->local.target_qpn, i };
		if (connection->is_target && fill_queue(receiver, i))
			return -1;
	}
	qsort(receiver->by_number, count, sizeof(*receiver->by_number), compare_numbers);
	return 0;
}

void receiver_close(struct receiver *receiver)
{
	completions_close(&receiver->completions);
	free(receiver->queues);
	free(receiver->by_number);
	free(receiver->requests);
	free(receiver->sges);
	*receiver = (struct receiver){};
}

int receiver_prepare(struct receiver *receiver, uint32_t size_bytes, bool first_run)
{
	const struct workload *workload = receiver->endpoint->plan.workload;
	int count;

	receiver->received = receiver->frame_bytes = 0;
	receiver->empty_ticks = clock_ticks();
	if (!receiver->queues)
		return 0;
	receiver->cycle = layout_cycle(receiver->layout, size_bytes);
	receiver->expected_bytes =
		workload->verb == VERB_SEND && workload->transport != TRANSPORT_RAW
			? size_bytes + receiver->layout->header_bytes
			: 0;
	/* With no control channel there is one run, and the peer may have begun it. */
	if (!transport_is_lossy(workload->transport) || first_run)
		return 0;
	do {
		count = completions_poll(&receiver->completions);
		for (int i = 0; i < count; i++) {
			const struct ibv_wc *entry = &receiver->completions.entries[i];

			if (entry->status)
				return fault_in_completion(receiver->fault, FAULT_RECEIVE, entry);
			if (receiver_repost(receiver, entry->wr_id, 1))
				return -1;
		}
	} while (count == receiver->completions.batch);
	return count < 0 ? -1 : 0;
}

bool receiver_has_more(struct receiver *receiver)
{
	return completions_poll(&receiver->completions) > 0 &&
	       !receiver->completions.entries->status;
}
