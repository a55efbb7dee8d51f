/* Multicast attachments and flow rules, and the delivery of messages that have no one target. */
#include "sim.h"

#include <netinet/in.h>

enum {
	FIRST_MULTICAST_LID = 0xc000,
	PERMISSIVE_LID = 0xffff,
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
		return NULL;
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
		return NULL;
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
	sim.rules.objects[flow->handle] = NULL;
	while (sim.node->rules_end && !sim.rules.objects[sim.node->rules_end - 1])
		sim.node->rules_end--;
	sim.rules.last = MIN(sim.rules.last, flow->handle - 1);
	object_free(kind, flow);
}

/* Only InfiniBand has LIDs. */
static struct rule group_rule(const struct device *device, const union ibv_gid *gid, uint16_t lid)
{
	return (struct rule){ .kind = RULE_GROUP,
			      .group = { *gid, device->settings->link == LINK_IB ? lid : 0 } };
}

static bool group_matches(const struct rule *rule, const struct rule *group)
{
	return rule->kind == RULE_GROUP && rule->group.lid == group->group.lid &&
	       !memcmp(rule->group.gid.raw, group->group.gid.raw, sizeof(union ibv_gid));
}

static struct ibv_flow *attachment_find(const struct ibv_qp *qp, const struct rule *group)
{
	for (uint32_t i = 1; i < sim.node->rules_end; i++)
		if (sim.node->rules[i].qp == qp->handle &&
		    group_matches(&sim.node->rules[i].rule, group))
			return sim.rules.objects[i];
	return NULL;
}

bool gid_is_multicast(const union ibv_gid *gid)
{
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	return IN6_IS_ADDR_MULTICAST(&address) ||
	       (IN6_IS_ADDR_V4MAPPED(&address) && IN_MULTICAST(ntohl(address.s6_addr32[3])));
}

static bool group_is_valid(const struct device *device, const union ibv_gid *gid, uint16_t lid)
{
	return gid_is_multicast(gid) && (device->settings->link != LINK_IB ||
					 (lid >= FIRST_MULTICAST_LID && lid != PERMISSIVE_LID));
}

EXPORT int ibv_attach_mcast(struct ibv_qp *verbs, const union ibv_gid *gid, uint16_t lid)
{
	LOCKED;
	struct qp *qp = (struct qp *)verbs;
	struct rule group = group_rule(qp->device, gid, lid);

	if (call_fails(__func__))
		return errno;
	if (qp->transport != UD || !group_is_valid(qp->device, gid, lid))
		return errno = EINVAL;
	return attachment_find(verbs, &group) || rule_add(qp, OBJECT_GROUP, &group) ? 0 : errno;
}

EXPORT int ibv_detach_mcast(struct ibv_qp *verbs, const union ibv_gid *gid, uint16_t lid)
{
	LOCKED;
	struct rule group = group_rule(device_of(verbs->context), gid, lid);
	struct ibv_flow *attachment = attachment_find(verbs, &group);

	if (!attachment)
		return errno = EINVAL;
	rule_remove(OBJECT_GROUP, attachment);
	return call_fails(__func__);
}

void multicast_offer(const struct message *message, struct node *node)
{
	const struct ibv_ah_attr *path = &message->request->path;
	struct rule group = group_rule(message->qp->device, &path->grh.dgid, path->dlid);

	for (uint32_t i = 1; path->is_global && i < node->rules_end; i++) {
		uint32_t index = node->rules[i].qp;

		if (index && group_matches(&node->rules[i].rule, &group) &&
		    target_accepts(message, node, &node->qps[index]))
			respond(message, node, index);
	}
}
