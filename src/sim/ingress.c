/* The lock under which senders work in a node. */
#include "sim.h"

#include <sched.h>

enum {
	QUIESCE_WAIT_NS = 1000000000
};

static bool ingress_lock(struct node *node, bool is_owner, uint64_t wait_ns)
{
	uint64_t deadline_ns = 0;

	for (;;) {
		int error = !is_owner && node->owner_waits ? EBUSY
							   : pthread_mutex_trylock(&node->ingress);

		if (error == EOWNERDEAD)
			error = pthread_mutex_consistent(&node->ingress);
		if (!error)
			return true;
		if (!deadline_ns)
			deadline_ns = now_ns() + wait_ns;
		if (now_ns() >= deadline_ns)
			return false;
		sched_yield();
	}
}

bool node_enter(struct node *node, uint64_t wait_ns)
{
	return ingress_lock(node, false, wait_ns);
}

void node_leave(struct node *node)
{
	pthread_mutex_unlock(&node->ingress);
}

bool node_hold(struct node *self)
{
	self->owner_waits = true;
	/* A sender stopped by a signal is waited for only once. */
	self->sender_stuck = !ingress_lock(self, true, self->sender_stuck ? 0 : QUIESCE_WAIT_NS);
	self->owner_waits = false;
	return !self->sender_stuck;
}

void node_quiesce(struct node *self)
{
	if (node_hold(self))
		node_leave(self);
}
