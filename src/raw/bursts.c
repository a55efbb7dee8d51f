#include "raw/raw.h"

#include "base/allocate.h"
#include "base/units.h"
#include "traffic/tracing.h"

#include <stdlib.h>

/* Answers carry no number, so the n-th is taken to be for the n-th frame that was due one. */
struct bursts {
	struct lane *lane;
	uint32_t every;
	uint64_t *sent_ticks; /* a ring, for the frames whose answers are still to come */
	uint32_t ring_length;
	uint64_t asked, answered;
	uint64_t released;
	struct pacer pacer;
};

static void release_burst(struct bursts *bursts)
{
	const struct sender *sender = &bursts->lane->sender;
	uint64_t left = sender->target - bursts->released;

	if (!left || sender->posted < bursts->released)
		return;
	if (bursts->pacer.ticks_per_message > 0)
		bursts->released += pacer_release(&bursts->pacer, clock_ticks(), left);
	else if (bursts->answered == bursts->asked)
		bursts->released += MIN(bursts->pacer.burst, left);
}

static uint32_t postable(const struct bursts *bursts)
{
	const struct sender *sender = &bursts->lane->sender;
	uint64_t allowed =
		MIN(bursts->released, sender->completed + sender->depth) - sender->posted;
	uint64_t timeable = bursts->ring_length - (bursts->asked - bursts->answered);

	return (uint32_t)MIN(MIN(allowed, timeable), sender->poster.list_length);
}

static int post_released(struct bursts *bursts)
{
	struct sender *sender = &bursts->lane->sender;

	for (uint32_t count; (count = postable(bursts));) {
		uint64_t asked = (sender->posted + count) / bursts->every;
		uint64_t now = asked > bursts->asked ? clock_ticks() : 0;

		while (bursts->asked < asked)
			bursts->sent_ticks[bursts->asked++ % bursts->ring_length] = now;
		if (sender_post_traced(sender, sender->queues, count, true))
			return -1;
		/* An answer that waited for the rest of the burst would read as latency. */
		if (bursts->asked > bursts->answered)
			break;
	}
	return 0;
}

static int take_completions(struct bursts *bursts)
{
	struct lane *lane = bursts->lane;
	struct sender *sender = &lane->sender;
	int answers = completions_poll(&lane->receiver.completions);
	uint64_t now = answers > 0 ? clock_ticks() : 0;

	for (int i = 0; i < answers && bursts->answered < bursts->asked; i++) {
		uint64_t sent_ticks = bursts->sent_ticks[bursts->answered++ % bursts->ring_length];

		lane_record(lane, sent_ticks, now);
		if (lane->trace)
			trace_answered(lane->trace, lane->trace->sends,
				       bursts->answered * bursts->every, now, sent_ticks);
	}
	if (answers < 0 || receiver_take(&lane->receiver, answers))
		return -1;
	if (lane->trace)
		lane_trace_receives(lane, answers, now);

	int sent = completions_poll(&sender->completions);

	for (int i = 0; i < sent; i++, sender->completed++)
		if (sender->completions.entries[i].status)
			return fault_in_completion(&lane->fault, FAULT_SEND,
						   &sender->completions.entries[i]);
	sender->queues->completed = sender->completed;
	if (lane->trace && sent > 0)
		trace_completed(lane->trace, lane->trace->sends, clock_ticks(), (uint64_t)sent);
	return sent < 0 ? -1 : 0;
}

int bursts_run(struct lane *lane)
{
	struct sender *sender = &lane->sender;
	struct bursts bursts = {
		.lane = lane,
		.every = lane->endpoint->plan.config->raw.reply_every,
		.ring_length = lane->receiver.receives_each,
		.pacer = { .burst = lane->job.burst ? lane->job.burst : sender->depth },
	};
	int result = 0;

	bursts.sent_ticks = allocate(bursts.ring_length, sizeof(uint64_t), "the frames' times");
	if (!bursts.sent_ticks)
		return -1;
	if (lane->job.paced_per_s > 0)
		bursts.pacer.ticks_per_message =
			lane->job.ticks_per_ns * (double)NS_PER_S / lane->job.paced_per_s;
	sender_load(sender, lane->job.count);
	pacer_start(&bursts.pacer, lane_start(lane));
	while (!result && !SAMPLE(lane->stop) &&
	       (sender->completed < sender->target || bursts.answered < bursts.asked)) {
		release_burst(&bursts);
		result = post_released(&bursts) || take_completions(&bursts);
	}
	if (lane->trace && !result && bursts.answered < bursts.asked)
		trace_unanswered(lane->trace, lane->trace->sends,
				 (bursts.answered + 1) * bursts.every, clock_ticks(),
				 bursts.sent_ticks[bursts.answered % bursts.ring_length]);
	lane_finish_sending(lane);
	free(bursts.sent_ticks);
	return result ? -1 : 0;
}
