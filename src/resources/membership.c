#include "resources/endpoint_parts.h"

#include "base/failure.h"
#include "base/log.h"

#include <string.h>

static int join(const struct endpoint *endpoint, struct group *group, union ibv_gid mgid,
		enum group_role role)
{
	const struct group_request request = {
		.port = endpoint->connections[0].port,
		.path = &endpoint->plan.config->path,
		.mgid = mgid,
		.qkey = DATAGRAM_QKEY,
		.role = role,
		.resends = endpoint->plan.probes,
	};

	return group_join(group, &request);
}

int membership_receive(struct endpoint *endpoint)
{
	struct connection *connection = &endpoint->connections[0];
	struct group *group = &endpoint->own_group;
	int err;

	if (join(endpoint, group, group_own_mgid(endpoint->plan.config, connection->port),
		 GROUP_MEMBER))
		return -1;
	err = ibv_attach_mcast(connection->qp, &group->mgid, group->mlid);
	if (err)
		return fail(STATUS_SETUP, "cannot attach a QP of %s to the multicast group: %s",
			    endpoint->plan.device->name, strerror(err));
	endpoint->attached = true;

	memcpy(connection->local.gid, group->mgid.raw, sizeof(group->mgid.raw));
	connection->local.lid = group->mlid;
	connection->local.qpn = connection->local.target_qpn = GROUP_QPN;
	return 0;
}

int membership_send(struct endpoint *endpoint)
{
	struct qp_address *remote = &endpoint->connections[0].remote;
	union ibv_gid mgid;

	if (remote->qpn != GROUP_QPN)
		return 0;
	memcpy(mgid.raw, remote->gid, sizeof(mgid.raw));
	if (endpoint->attached &&
	    !memcmp(mgid.raw, endpoint->own_group.mgid.raw, sizeof(mgid.raw))) {
		fail(STATUS_SETUP,
		     "both sides are in one multicast group, so each would take its own message for the answer");
		log_hint("give each side a different --MGID, or give it to one side only");
		return -1;
	}
	return join(endpoint, &endpoint->peer_group, mgid, GROUP_SENDER);
}

void membership_close(struct endpoint *endpoint)
{
	struct group *group = &endpoint->own_group;

	if (endpoint->attached)
		warn_unless_released(
			ibv_detach_mcast(endpoint->connections[0].qp, &group->mgid, group->mlid),
			"the multicast group");
	group_leave(&endpoint->peer_group);
	group_leave(group);
}
