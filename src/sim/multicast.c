/* Multicast attachments, which are rules. */
#include "sim.h"

#include <netinet/in.h>

enum {
	FIRST_MULTICAST_LID = 0xc000,
	PERMISSIVE_LID = 0xffff
};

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
	return nullptr;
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
