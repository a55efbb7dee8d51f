#include "raw/frame.h"
#include "raw/raw.h"

struct reflector {
	struct lane *lane;
	uint32_t every, until_reply;
	int waiting, next; /* of the receiver's entries */
};

static int send_back(struct lane *lane, const struct ibv_wc *entry)
{
	const struct connection *connection = lane->endpoint->connections;
	uint64_t offset = request_number(entry->wr_id) * lane->layout->slot_bytes;
	struct ibv_sge sge = { connection->sink.address + offset, entry->byte_len,
			       connection->sink.lkey };
	uint8_t *frame = buffer_bytes(&connection->sink) + offset;
	const struct request request = {};

	if (lane->endpoint->plan.config->raw.forward)
		frame_swap_macs(frame);
	else
		frame_swap_all(frame, entry->byte_len);
	lane->sender.posted++;
	if (lane->trace)
		trace_posted(lane->trace, lane->trace->sends, clock_ticks(), 1, 0, false);
	/* It keeps its receive's id, and is posted as a receive again once it has gone. */
	return poster_post_control(&lane->sender.poster, entry->wr_id, IBV_WR_SEND, &request, &sge);
}

static int take_frames(struct reflector *reflector)
{
	struct lane *lane = reflector->lane;
	struct receiver *receiver = &lane->receiver;

	if (reflector->next == reflector->waiting) {
		reflector->next = 0;
		reflector->waiting = completions_poll(&receiver->completions);
		if (!reflector->waiting && !lane->started_ns)
			receiver->empty_ticks = clock_ticks();
		if (reflector->waiting <= 0)
			return reflector->waiting;
		if (!lane->started_ns)
			lane_start(lane);
		receiver_count(receiver, reflector->waiting, clock_ticks());
		if (lane->trace)
			trace_received(lane->trace, lane->trace->receives,
				       lane->trace->receives->qp, clock_ticks(),
				       (uint32_t)reflector->waiting);
	}
	for (; reflector->next < reflector->waiting &&
	       lane->sender.posted - lane->sender.completed < lane->sender.depth;
	     reflector->next++) {
		const struct ibv_wc *entry = &receiver->completions.entries[reflector->next];
		bool replies = !--reflector->until_reply;

		if (receiver_inspect(receiver, entry) ||
		    (replies ? send_back(lane, entry) : receiver_repost(receiver, entry->wr_id, 1)))
			return -1;
		if (replies)
			reflector->until_reply = reflector->every;
		else if (lane->trace)
			trace_receives_posted(lane->trace, lane->trace->receives, clock_ticks(), 1);
	}
	return 1;
}

static void trace_freed(struct trace_lane *trace, uint64_t now, uint32_t count)
{
	trace_completed(trace, trace->sends, now, count);
	trace_receives_posted(trace, trace->receives, now, count);
}

static int free_buffers(struct lane *lane)
{
	struct sender *sender = &lane->sender;
	int count = completions_poll(&sender->completions);

	for (int i = 0; i < count; i++) {
		const struct ibv_wc *entry = &sender->completions.entries[i];

		if (entry->status)
			return fault_in_completion(&lane->fault, FAULT_SEND, entry);
		if (receiver_repost(&lane->receiver, entry->wr_id, 1))
			return -1;
	}
	if (count > 0) {
		sender->queues->completed = sender->completed += (uint64_t)count;
		sender->queues->last_ticks = clock_ticks();
		meter_note(&sender->meter, sender->queues->last_ticks, sender->posted,
			   sender->completed);
		if (lane->trace)
			trace_freed(lane->trace, sender->queues->last_ticks, (uint32_t)count);
	}
	return count;
}

int reflector_run(struct lane *lane)
{
	const struct endpoint_plan *plan = &lane->endpoint->plan;
	uint32_t every = plan->config->raw.forward ? 1 : plan->config->raw.reply_every;
	uint64_t awaited =
		lane->job.count == ENDLESS ? ENDLESS : lane->job.count * plan->target_count;
	struct reflector reflector = { .lane = lane, .every = every, .until_reply = every };
	int taken = 0, freed = 0;

	while (!SAMPLE(lane->stop) &&
	       (lane->receiver.received < awaited || reflector.next < reflector.waiting ||
		lane->sender.completed < lane->sender.posted)) {
		if ((taken = take_frames(&reflector)) < 0 || (freed = free_buffers(lane)) < 0)
			break;
		if (!taken && !freed && lane->endpoint->channel &&
		    (taken = completions_sleep(lane->endpoint, NO_DEADLINE, &lane->fault)))
			break;
	}
	lane_finish_sending(lane);
	return taken < 0 || freed < 0 ? -1 : 0;
}
