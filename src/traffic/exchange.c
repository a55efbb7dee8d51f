#include "traffic/exchange.h"

#define PLACEMENT_GRACE_NS NS_PER_MS

enum outcome exchange_send_probe(struct lane *lane, uint32_t number)
{
	struct request request = { .immediate = number };

	if (poster_post_control(&lane->sender.poster, request_id(0, CONTROL_REQUEST),
				IBV_WR_SEND_WITH_IMM, &request, nullptr))
		return FAILED;

	enum outcome outcome = await_completion(lane);

	return outcome == ARRIVED ? PENDING : outcome;
}

enum outcome exchange_take_probe(struct exchange *exchange, const struct ibv_wc *entry)
{
	struct lane *lane = exchange->lane;
	uint32_t number = entry->imm_data;

	if (receiver_repost(&lane->receiver, entry->wr_id, 1))
		return FAILED;
	if (!lane->initiates)
		return exchange_send_probe(lane, number);
	return (int32_t)(number - exchange->probes_before_ping) > 0 ? LOST : PENDING;
}

static int check_tagged_write(struct exchange *exchange)
{
	struct lane *lane = exchange->lane;
	uint8_t due = (uint8_t)(exchange->tag_sent + !lane->initiates);
	uint64_t give_up_ticks = clock_ticks() + ticks_from_ns(lane, PLACEMENT_GRACE_NS);
	int result;

	if (exchange->tag_seen != due && (lane->initiates || !lane->endpoint->plan.probes))
		result = fault_set(&lane->fault, (struct fault){ .kind = FAULT_BYTE,
								 .offset = lane->job.size_bytes - 1,
								 .expected = due,
								 .found = exchange->tag_seen });
	else
		/* Not every device places a message's bytes in order. */
		while ((result = checker_written(&lane->checker, 0, exchange->tag_seen, false)) &&
		       lane->fault.kind == FAULT_BYTE && clock_ticks() < give_up_ticks)
			lane->fault.kind = FAULT_NONE;
	lane->fault.message = exchange->sent - lane->initiates;
	return result;
}

int exchange_check_answer(struct exchange *exchange, enum answer answer)
{
	if (answer == ANSWER_TAG)
		return check_tagged_write(exchange);
	if (answer == ANSWER_COMPLETION)
		return checker_returned(&exchange->lane->checker, 0, exchange->queue->sequence - 1);
	return 0;
}
