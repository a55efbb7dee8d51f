/* The table of rules, and the delivery of messages that have no one target. */
#include "sim.h"

enum {
	LISTENER_WAIT_NS = 200000000
};

/* Whichever of two processes looks second finds the other, and marks each in the other's list. */
void listeners_discover(void)
{
	if (sim.node->listeners[sim.node->slot])
		return;
	for (uint32_t slot = 1; slot < NODE_SLOTS; slot++) {
		struct node *node = node_find(slot);

		if (node)
			node->listeners[sim.node->slot] = sim.node->listeners[slot] = true;
	}
}

static struct node *listener_find(uint32_t slot)
{
	struct node *node;

	if (!sim.node->listeners[slot])
		return nullptr;
	node = node_find(slot);
	if (node)
		return node;
	/* A new process may take the slot, and mark it, between the look and the clearing. */
	sim.node->listeners[slot] = false;
	node = node_find(slot);
	if (node)
		sim.node->listeners[slot] = true;
	return node;
}

int listeners_deliver(const struct message *message,
		      void (*offer)(const struct message *, struct node *))
{
	for (uint32_t slot = 1; slot < NODE_SLOTS; slot++) {
		struct node *node = listener_find(slot);

		if (node && node->rules_end && node_enter(node, LISTENER_WAIT_NS)) {
			offer(message, node);
			node_leave(node);
		}
	}
	return IBV_WC_SUCCESS;
}

struct ibv_flow *rule_add(struct qp *qp, enum object_kind kind, const struct rule *rule)
{
	struct ibv_flow *flow = object_new(kind, sizeof(*flow));

	if (!flow)
		return nullptr;
	flow->context = qp->verbs.context;
	flow->handle = table_add(&sim.rules, flow);
	if (!flow->handle) {
		object_free(kind, flow);
		return fail_with(ENOMEM);
	}
	sim.node->rules[flow->handle].rule = *rule;
	sim.node->rules[flow->handle].qp = qp->verbs.handle;
	if (flow->handle >= sim.node->rules_end)
		sim.node->rules_end = flow->handle + 1;
	qp->rules++;
	listeners_discover();
	return flow;
}

void rule_remove(enum object_kind kind, struct ibv_flow *flow)
{
	struct qp *qp = sim.qps.objects[atomic_exchange(&sim.node->rules[flow->handle].qp, 0)];

	node_quiesce(sim.node);
	qp->rules--;
	sim.rules.objects[flow->handle] = nullptr;
	while (sim.node->rules_end && !sim.rules.objects[sim.node->rules_end - 1])
		sim.node->rules_end--;
	sim.rules.last = MIN(sim.rules.last, flow->handle - 1);
	object_free(kind, flow);
}
