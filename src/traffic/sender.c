#include "traffic/sender.h"

#include "base/allocate.h"

#include <stdlib.h>

int sender_open(struct sender *sender, const struct endpoint *endpoint, struct checker *checker,
		struct credits *credits, struct fault *fault)
{
	*sender = (struct sender){
		.queue_count = endpoint->plan.sender_count,
		.depth = endpoint->plan.queue->tx_depth,
		.credits = credits,
	};
	if (checker)
		sender->depth = MIN(sender->depth, checker->layout->slots);
	sender->queues = allocate(sender->queue_count, sizeof(*sender->queues), "send queues");
	if (!sender->queues || poster_open(&sender->poster, endpoint, checker, fault))
		return -1;
	return completions_open(&sender->completions, endpoint, &endpoint->send_cqs, fault);
}

void sender_close(struct sender *sender)
{
	completions_close(&sender->completions);
	poster_close(&sender->poster);
	free(sender->queues);
	sender->queues = nullptr;
}

void sender_prepare(struct sender *sender, const struct layout *layout, uint32_t size_bytes)
{
	const struct endpoint_plan *plan = &sender->poster.endpoint->plan;
	uint32_t moderation = plan->workload->latency ? 1 : plan->queue->cq_moderation;

	poster_prepare(&sender->poster, layout, size_bytes, MAX(MIN(moderation, sender->depth), 1));
	for (uint32_t i = 0; i < sender->queue_count; i++)
		poster_bind(&sender->poster, &sender->queues[i], i);
}

void sender_load(struct sender *sender, uint64_t count)
{
	sender->first_ready = nullptr;
	sender->end_of_ready = &sender->first_ready;
	sender->posted = sender->completed = sender->target = sender->budget = 0;
	sender->batches = sender->batches_waited_for = sender->reaped_ticks = 0;
	for (uint32_t i = 0; i < sender->queue_count; i++) {
		struct send_queue *queue = &sender->queues[i];

		queue->posted = queue->completed = queue->checked = queue->completed_at_open = 0;
		queue->target = count;
		queue->ready = false;
		sender_make_ready(sender, queue);
		sender->target = count == ENDLESS ? ENDLESS : sender->target + count;
	}
}

void sender_wind_down(struct sender *sender)
{
	sender->target = 0;
	sender->pacer.ticks_per_message = 0;
	for (uint32_t i = 0; i < sender->queue_count; i++) {
		struct send_queue *queue = &sender->queues[i];

		queue->target = queue->posted + (send_queue_unsignalled(queue) != 0);
		sender->target += queue->target;
		sender_make_ready(sender, queue);
	}
}

void sender_snapshot(struct sender *sender, bool at_open)
{
	for (uint32_t i = 0; i < sender->queue_count; i++) {
		struct send_queue *queue = &sender->queues[i];

		*(at_open ? &queue->completed_at_open : &queue->completed_at_close) =
			queue->completed;
	}
}

int sender_check_returned(struct sender *sender, struct send_queue *queue)
{
	struct checker *checker = sender->poster.checker;
	uint64_t first_sequence = queue->sequence - queue->posted;

	if (!checker) {
		queue->checked = queue->completed;
		return 0;
	}
	/* SRD completes in any order, so only an empty queue says which slots are done. */
	if (checker->endpoint->plan.workload->transport == TRANSPORT_SRD &&
	    queue->completed != queue->posted)
		return 0;
	for (; queue->checked < queue->completed; queue->checked++)
		if (checker_returned(checker, queue->index, first_sequence + queue->checked))
			return -1;
	return 0;
}

static struct send_queue *take_ready(struct sender *sender)
{
	struct send_queue *queue = sender->first_ready;

	sender->first_ready = queue->next_ready;
	if (!sender->first_ready)
		sender->end_of_ready = &sender->first_ready;
	queue->ready = false;
	return queue;
}

static int refill_queue(struct sender *sender, struct send_queue *queue, bool paced)
{
	uint64_t room = MIN(queue->checked + sender->depth, queue->target) - queue->posted;
	uint64_t posted_before = queue->posted;
	uint64_t count = room;
	bool signal_last = sender->poster.checker != nullptr;

	if (sender->credits->kind) {
		uint32_t credits = credits_left(sender->credits, queue);

		count = MIN(count, credits);
	}
	if (paced && sender->budget <= count) {
		count = sender->budget;
		signal_last |= sender->signals_bursts;
	}
	if (sender_post_traced(sender, queue, (uint32_t)count, signal_last))
		return -1;
	if (paced)
		sender->budget -= queue->posted - posted_before;
	/* No completion will say that credits or budget have come. */
	if (count < room)
		sender_make_ready(sender, queue);
	return 0;
}

int sender_refill_general(struct sender *sender)
{
	bool paced = sender->pacer.ticks_per_message > 0;
	struct send_queue **end_of_round = sender->end_of_ready;
	uint64_t unreleased = sender->target - sender->posted - sender->budget;

	if (paced || sender->poster.checker || sender->credits->kind)
		sender->reaped_ticks = 0;
	if (paced && unreleased && sender->budget < sender->depth)
		sender->budget += pacer_release(&sender->pacer, clock_ticks(), unreleased);
	while (sender->first_ready && (!paced || sender->budget)) {
		struct send_queue *queue = take_ready(sender);

		if (refill_queue(sender, queue, paced))
			return -1;
		if (&queue->next_ready == end_of_round)
			break;
	}
	return 0;
}
