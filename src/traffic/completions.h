#pragma once

#include "resources/endpoint.h"
#include "traffic/fault.h"

#define DYNAMIC_POLL_BATCH 128

/* Reads a set of CQs as if it were one. */
struct completions {
	struct ibv_cq *cq; /* the set's only one, or nullptr */
	int batch;
	struct ibv_wc *entries;
	const struct cq_set *set;
	uint32_t turn;
	struct fault *fault;
};

/* Asks for events too, if the endpoint has a channel. */
int completions_open(struct completions *completions, const struct endpoint *endpoint,
		     const struct cq_set *set, struct fault *fault);
void completions_close(struct completions *completions);

int completions_poll_in_turn(struct completions *completions);

/* Fills `entries`. Returns how many, 0 only if every CQ was empty, or -1. */
ALWAYS_INLINE int completions_poll(struct completions *completions)
{
	if (UNLIKELY(!completions->cq))
		return completions_poll_in_turn(completions);

	int count = ibv_poll_cq(completions->cq, completions->batch, completions->entries);

	return LIKELY(count >= 0) ? count : fault_in_call(completions->fault, "ibv_poll_cq", EIO);
}

/*
 * Sleeps until one of the endpoint's CQs may have something, a signal comes, or the time is up.
 * Call it only after polling them all in vain.
 */
int completions_sleep(const struct endpoint *endpoint, uint64_t timeout_ns, struct fault *fault);
