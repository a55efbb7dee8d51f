#pragma once

#include "traffic/poster.h"

/*
 * Flow control through the connections' mailboxes, for two cases in which the transport has none:
 * messages that use up a receive on iWARP, where a missing one ends the connection, and validated
 * writes, whose slots must not be reused before the target has checked them. The counts wrap at
 * 32 bits.
 */

enum credit_kind {
	CREDITS_NONE,
	CREDITS_FOR_SENDS,
	CREDITS_FOR_WRITES
};

enum notice {
	NOTICE_CONSUMED,
	NOTICE_WRITTEN,
	NOTICES
};

struct credit_account {
	uint64_t consumed; /* of the peer's messages */
	bool in_flight[NOTICES];
};

struct credits {
	enum credit_kind kind;
	bool lossy;
	struct poster *poster;
	struct credit_account *accounts;
	uint32_t notices_in_flight;
	uint64_t repeat_ticks, next_repeat_ticks; /* a lost notice is made good by the next */
};

enum credit_kind credit_kind_of(const struct endpoint_plan *plan);

int credits_open(struct credits *credits, struct poster *poster);
void credits_close(struct credits *credits);

/* Before the peer may send. */
int credits_prepare(struct credits *credits, double ticks_per_ns);

/* After the peer has begun the run too, when no credit of the last one can still land. */
void credits_start(struct credits *credits);

/* How many more messages the peer has room for. */
uint32_t credits_left(const struct credits *credits, const struct send_queue *queue);

/* For a send whose receive has been posted again. */
static inline void credits_note_consumed(struct credits *credits, uint32_t connection)
{
	credits->accounts[connection].consumed++;
}

/* For the completion of a control request. */
void credits_note_sent(struct credits *credits, uint64_t id);

/* Checks the writes announced, and sends the notices due. Returns how many writes came, or -1. */
int credits_exchange(struct credits *credits, const struct send_queue *queues);

/* Whether the peer has checked all that we wrote, and none of our notices is under way. */
bool credits_settled(const struct credits *credits, const struct send_queue *queues);
