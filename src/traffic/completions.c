#include "traffic/completions.h"

#include "base/allocate.h"
#include "base/failure.h"
#include "base/units.h"
#include "base/wait.h"

#include <stdlib.h>
#include <string.h>

int completions_open(struct completions *completions, const struct endpoint *endpoint,
		     const struct cq_set *set, struct fault *fault)
{
	uint32_t batch = endpoint->plan.queue->poll_batch;

	if (endpoint->plan.workload->latency)
		batch = 1;
	*completions = (struct completions){
		.cq = set->count == 1 ? set->cqs[0] : nullptr,
		.batch = batch ? (int)batch : DYNAMIC_POLL_BATCH,
		.set = set,
		.fault = fault,
	};
	for (uint32_t i = 0; endpoint->channel && i < set->count; i++) {
		int error = ibv_req_notify_cq(set->cqs[i], 0);

		if (error)
			return fail(STATUS_SETUP, "cannot ask for completion events: %s",
				    strerror(error));
	}
	completions->entries =
		allocate((size_t)completions->batch, sizeof(struct ibv_wc), "completions");
	return completions->entries ? 0 : -1;
}

void completions_close(struct completions *completions)
{
	free(completions->entries);
	*completions = (struct completions){};
}

int completions_poll_in_turn(struct completions *completions)
{
	const struct cq_set *set = completions->set;
	int count = 0;

	for (uint32_t tried = 0; !count && tried < set->count; tried++) {
		if (++completions->turn >= set->count)
			completions->turn = 0;
		count = ibv_poll_cq(set->cqs[completions->turn], completions->batch,
				    completions->entries);
	}
	return count >= 0 ? count : fault_in_call(completions->fault, "ibv_poll_cq", EIO);
}

int completions_sleep(const struct endpoint *endpoint, uint64_t timeout_ns, struct fault *fault)
{
	struct pollfd channel = { .fd = endpoint->channel->fd, .events = POLLIN };
	struct timespec timeout = { (time_t)(timeout_ns / NS_PER_S),
				    (long)(timeout_ns % NS_PER_S) };
	struct ibv_cq *cq;
	void *context;

	/* Without a timeout, one system call is enough: the watcher's signal ends the read. */
	if (timeout_ns != NO_DEADLINE && ppoll(&channel, 1, &timeout, nullptr) <= 0)
		return 0;
	if (ibv_get_cq_event(endpoint->channel, &cq, &context))
		return errno == EINTR ? 0 : fault_in_call(fault, "ibv_get_cq_event", errno);
	ibv_ack_cq_events(cq, 1);

	int error = ibv_req_notify_cq(cq, 0);

	return error ? fault_in_call(fault, "ibv_req_notify_cq", error) : 0;
}
