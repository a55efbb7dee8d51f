#include "base/failure.h"
#include "base/log.h"
#include "resources/multicast/membership.h"

#include <errno.h>
#include <string.h>

#define REQUEST_INVALID (UMAD_SA_STATUS_REQ_INVALID << 8)

#define NAMING_COMPONENTS                                                                          \
	(UMAD_SA_MCM_COMP_MASK_MGID | UMAD_SA_MCM_COMP_MASK_PORT_GID |                             \
	 UMAD_SA_MCM_COMP_MASK_JOIN_STATE)

/* The least that creates a group. The administrator then picks its MTU and rate. */
#define CREATING_COMPONENTS                                                                        \
	(UMAD_SA_MCM_COMP_MASK_QKEY | UMAD_SA_MCM_COMP_MASK_PKEY | UMAD_SA_MCM_COMP_MASK_SL |      \
	 UMAD_SA_MCM_COMP_MASK_FLOW_LABEL | UMAD_SA_MCM_COMP_MASK_TCLASS)

static struct subnet_query membership_query(const struct group *group, uint8_t method)
{
	struct subnet_query query = {
		.method = method,
		.components = NAMING_COMPONENTS,
		.record.scope_state = umad_sa_mcm_set_scope_state(group->mgid.raw[1] & 0xf,
								  group->membership->join_state),
		.attempts = SUBNET_ATTEMPTS,
	};

	memcpy(query.record.mgid, group->mgid.raw, sizeof(query.record.mgid));
	memcpy(query.record.portgid, group->membership->port_gid.raw, sizeof(query.record.portgid));
	return query;
}

static void leave_infiniband(struct group *group)
{
	struct membership *membership = group->membership;
	struct subnet_query query = membership_query(group, UMAD_SA_METHOD_DELETE);
	int outcome;

	if (membership->join_outcome == SUBNET_SILENT ||
	    membership->join_outcome == SUBNET_INTERRUPTED) {
		/* The join may have arrived, and only its answer not. */
		query.attempts = 1;
		subnet_ask(&membership->subnet, &query);
	} else if (!membership->join_outcome) {
		/* "Invalid" means that we are out already: a group goes with its last full member.
		 */
		outcome = subnet_ask(&membership->subnet, &query);
		if (outcome && outcome != REQUEST_INVALID)
			log_warning("the port may still be in multicast group %s: the subnet "
				    "administrator %s",
				    gid_address_text(group->mgid.raw).text,
				    subnet_describe(outcome));
	}
	subnet_close(&membership->subnet);
}

static int describe_new_group(struct subnet_query *query, const struct group_request *request)
{
	const struct path_config *path = request->path;
	const struct port *port = request->port;
	uint8_t service_level = path->service_level == UNSET ? 0 : (uint8_t)path->service_level;
	__be16 pkey;

	if (ibv_query_pkey(port->device->context, port->number, port->pkey_index, &pkey))
		return fail(STATUS_SETUP, "multicast: cannot read P_Key %u of %s: %s",
			    port->pkey_index, port->device->name, strerror(errno));
	query->components |= CREATING_COMPONENTS;
	query->record.qkey = htobe32(request->qkey);
	query->record.pkey = pkey | htobe16(PKEY_FULL_MEMBER);
	query->record.tclass = path->traffic_class == UNSET ? 0 : (uint8_t)path->traffic_class;
	query->record.sl_flow_hop = umad_sa_mcm_set_sl_flow_hop(service_level, 0, 0);
	return 0;
}

static int explain_refusal(const struct group *group, int outcome)
{
	struct gid_text mgid = gid_address_text(group->mgid.raw);

	if (outcome == SUBNET_INTERRUPTED)
		return -1;
	if (outcome < 0)
		return fail(STATUS_SETUP,
			    "cannot join multicast group %s: the subnet administrator at LID %u %s",
			    mgid.text, group->membership->subnet.lid, subnet_describe(outcome));
	fail(STATUS_SETUP,
	     "cannot join multicast group %s: the subnet administrator %s (status 0x%04x)",
	     mgid.text, subnet_describe(outcome), outcome);
	if (outcome == REQUEST_INVALID)
		log_hint(
			"the MGID may be malformed, or the group may exist with another P_Key or SL, "
			"or with an MTU or rate above this port's: see 'saquery -g'");
	return -1;
}

int group_join_infiniband(struct group *group, const struct group_request *request)
{
	struct membership *membership = group->membership;
	bool receives = request->role == GROUP_MEMBER;
	struct subnet_query query;

	if (group->mgid.raw[0] != 0xff)
		return fail(STATUS_SETUP, "%s is not a multicast GID: its first byte must be 255",
			    gid_address_text(group->mgid.raw).text);
	membership->port_gid = request->port->gid;
	/* Membership is the port's: a sender's own state keeps its leaving from ending a
	 * receiver's. */
	membership->join_state = receives ? UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER
					  : UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_NON_MEMBER;
	query = membership_query(group, UMAD_METHOD_SET);
	query.interruptible = true;
	if ((receives && describe_new_group(&query, request)) ||
	    subnet_open(&membership->subnet, request->port))
		return -1;
	membership->leave = leave_infiniband;
	membership->join_outcome = subnet_ask(&membership->subnet, &query);
	if (membership->join_outcome)
		return explain_refusal(group, membership->join_outcome);
	group->mlid = be16toh(query.record.mlid);
	return 0;
}
