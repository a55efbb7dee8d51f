#include "traffic/credits.h"

#include "base/allocate.h"
#include "base/units.h"
#include "stats/clock.h"

#include <stdlib.h>
#include <sys/param.h>

#define REPEAT_NS NS_PER_MS

enum credit_kind credit_kind_of(const struct endpoint_plan *plan)
{
	const struct workload *workload = plan->workload;
	/* Stock has no credits for writes with immediate data. */
	bool takes_receives =
		plan->stock_peer ? workload->verb == VERB_SEND : workload_is_two_sided(workload);

	if (workload->latency)
		return CREDITS_NONE;
	if (workload->verb == VERB_WRITE && workload->validate)
		return CREDITS_FOR_WRITES;
	return takes_receives && plan->device->iwarp ? CREDITS_FOR_SENDS : CREDITS_NONE;
}

int credits_open(struct credits *credits, struct poster *poster)
{
	const struct endpoint_plan *plan = &poster->endpoint->plan;

	*credits = (struct credits){
		.kind = credit_kind_of(plan),
		.lossy = transport_is_lossy(plan->workload->transport),
		.poster = poster,
	};
	if (!credits->kind)
		return 0;
	credits->accounts = allocate(plan->connection_count, sizeof(*credits->accounts), "credits");
	return credits->accounts ? 0 : -1;
}

void credits_close(struct credits *credits)
{
	free(credits->accounts);
	*credits = (struct credits){};
}

int credits_prepare(struct credits *credits, double ticks_per_ns)
{
	const struct endpoint *endpoint = credits->poster->endpoint;
	struct checker *checker = credits->poster->checker;

	credits->repeat_ticks = (uint64_t)(REPEAT_NS * ticks_per_ns);
	if (credits->kind != CREDITS_FOR_WRITES || !credits->lossy)
		return 0;
	for (uint32_t i = 0; i < endpoint->plan.connection_count; i++) {
		uint32_t slots = endpoint->connections[i].is_target ? checker->layout->slots : 0;

		for (uint32_t ahead = 0; ahead < slots; ahead++)
			if (checker_await_write(checker, i, credits->accounts[i].consumed + ahead))
				return -1;
	}
	return 0;
}

void credits_start(struct credits *credits)
{
	const struct endpoint *endpoint = credits->poster->endpoint;

	/* Stock counts sends from zero for each size. */
	if (credits->kind != CREDITS_FOR_SENDS)
		return;
	for (uint32_t i = 0; i < endpoint->plan.connection_count; i++) {
		PUBLISH(endpoint->connections[i].mailbox->consumed, 0);
		endpoint->connections[i].mailbox->consumed_out = 0;
		credits->accounts[i].consumed = 0;
	}
}

static uint32_t read_mailbox(const uint32_t *count)
{
	return __atomic_load_n(count, __ATOMIC_ACQUIRE);
}

uint32_t credits_left(const struct credits *credits, const struct send_queue *queue)
{
	const struct endpoint *endpoint = credits->poster->endpoint;
	const struct connection *connection = &endpoint->connections[queue->index];
	uint32_t consumed = read_mailbox(&connection->mailbox->consumed);

	if (credits->kind == CREDITS_FOR_WRITES)
		return consumed + credits->poster->checker->layout->slots -
		       (uint32_t)queue->sequence;

	/* Stock does not say how many receives it keeps, and assumes our depth less one. */
	uint32_t receives = connection->remote.receives
				    ? connection->remote.receives
				    : MAX(endpoint->plan.queue->rx_depth - 1, 1);

	return consumed + receives - (uint32_t)queue->posted;
}

void credits_note_sent(struct credits *credits, uint64_t id)
{
	credits->accounts[request_connection(id)].in_flight[request_number(id) & ~CONTROL_REQUEST] =
		false;
	credits->notices_in_flight--;
}

/* Sends `count` once it is `step` ahead of the last one sent; with a step of 0, in any case. */
static int send_notice(struct credits *credits, uint32_t index, enum notice notice, uint32_t count,
		       uint32_t step)
{
	const struct connection *connection = &credits->poster->endpoint->connections[index];
	struct mailbox *mailbox = connection->mailbox;
	uint32_t *source =
		notice == NOTICE_WRITTEN ? &mailbox->written_out : &mailbox->consumed_out;
	struct ibv_sge sge = { (uintptr_t)source, sizeof(*source), connection->mailbox_lkey };
	struct request request = { .remote = connection->remote.mailbox_address };

	/* The device reads the source when it gets to it, so that must not change meanwhile. */
	if (credits->accounts[index].in_flight[notice] || count - *source < step)
		return 0;
	*source = count;
	if (notice == NOTICE_WRITTEN)
		request.remote += offsetof(struct mailbox, written);
	credits->accounts[index].in_flight[notice] = true;
	credits->notices_in_flight++;
	return poster_post_control(credits->poster, request_id(index, CONTROL_REQUEST | notice),
				   IBV_WR_RDMA_WRITE, &request, &sge);
}

static int check_writes(struct credits *credits, uint32_t index)
{
	struct checker *checker = credits->poster->checker;
	uint64_t *consumed = &credits->accounts[index].consumed;
	uint32_t written = read_mailbox(&checker->endpoint->connections[index].mailbox->written);
	uint32_t announced = MIN(written - (uint32_t)*consumed, checker->layout->slots);
	int arrived = 0;

	for (; announced; announced--, ++*consumed) {
		int lost = checker_written(checker, index, *consumed, credits->lossy);

		if (lost < 0 ||
		    (credits->lossy &&
		     checker_await_write(checker, index, *consumed + checker->layout->slots)))
			return -1;
		arrived += !lost;
	}
	return arrived;
}

static uint32_t step_for_writes(struct credits *credits)
{
	if (!credits->lossy || clock_ticks() < credits->next_repeat_ticks)
		return 1;
	credits->next_repeat_ticks = clock_ticks() + credits->repeat_ticks;
	return 0;
}

int credits_exchange(struct credits *credits, const struct send_queue *queues)
{
	const struct endpoint *endpoint = credits->poster->endpoint;
	bool writes = credits->kind == CREDITS_FOR_WRITES;
	uint32_t step = writes ? step_for_writes(credits) : 0;
	int total = 0;

	for (uint32_t i = 0; i < endpoint->plan.connection_count; i++) {
		const struct connection *connection = &endpoint->connections[i];
		int arrived = writes && connection->is_target ? check_writes(credits, i) : 0;

		if (arrived < 0)
			return -1;
		total += arrived;
		if (connection->is_target &&
		    send_notice(credits, i, NOTICE_CONSUMED,
				(uint32_t)credits->accounts[i].consumed,
				writes ? step : MAX(connection->local.receives / 3, 1)))
			return -1;
		/* Only writes that have completed, as a notice may overtake those in flight. */
		if (writes && connection->sends &&
		    send_notice(
			    credits, i, NOTICE_WRITTEN,
			    (uint32_t)(queues[i].sequence - queues[i].posted + queues[i].checked),
			    step))
			return -1;
	}
	return total;
}

bool credits_settled(const struct credits *credits, const struct send_queue *queues)
{
	const struct endpoint *endpoint = credits->poster->endpoint;

	if (credits->kind == CREDITS_FOR_WRITES)
		for (uint32_t i = 0; i < endpoint->plan.sender_count; i++)
			if (credits_left(credits, &queues[i]) !=
			    credits->poster->checker->layout->slots)
				return false;
	return !credits->notices_in_flight;
}
