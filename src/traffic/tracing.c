#include "traffic/tracing.h"

int lane_open_trace(struct lane *lane, uint32_t thread)
{
	const struct endpoint *endpoint = lane->endpoint;
	struct trace_lane *trace =
		trace_lane_open(thread, endpoint->plan.connection_count, lane->sender.depth);

	if (!trace)
		return -1;
	lane->sender.trace = lane->trace = trace;
	for (uint32_t i = 0; i < endpoint->plan.connection_count; i++) {
		const struct connection *connection = &endpoint->connections[i];

		trace->sends[i].qp = connection->local.qpn;
		if (!endpoint->srq)
			trace->receives[i].qp = connection->local.target_qpn;
		if (connection->is_target)
			trace->receives[endpoint->srq ? 0 : i].depth +=
				lane->receiver.receives_each;
	}
	return 0;
}

/* Receives that wait until there are enough for a list. */
static uint32_t receives_owed(const struct receiver *receiver, uint32_t connection)
{
	uint32_t owed = 0;

	if (!receiver->srq || receiver->list_length == 1)
		return receiver->queues[connection].owed;
	for (uint32_t i = 0; i < receiver->endpoint->plan.connection_count; i++)
		owed += receiver->queues[i].owed;
	return owed;
}

static void trace_reposts(struct lane *lane, uint32_t index, uint64_t now)
{
	struct trace_queue *queue = &lane->trace->receives[index];
	uint32_t room = (uint32_t)trace_room(queue), owed = receives_owed(&lane->receiver, index);

	if (room > owed)
		trace_receives_posted(lane->trace, queue, now, room - owed);
}

void lane_trace_receives(struct lane *lane, int count, uint64_t now)
{
	const struct ibv_wc *entries = lane->receiver.completions.entries;
	bool shared = lane->receiver.srq;

	for (int next = 0, first = 0; first < count; first = next) {
		uint32_t index = shared ? 0 : request_connection(entries[first].wr_id);

		while (++next < count && entries[next].qp_num == entries[first].qp_num)
			continue;
		trace_received(lane->trace, &lane->trace->receives[index], entries[first].qp_num,
			       now, (uint32_t)(next - first));
		if (!shared || next == count)
			trace_reposts(lane, index, now);
	}
}
