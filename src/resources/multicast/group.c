#include "base/allocate.h"
#include "base/units.h"
#include "base/wait.h"
#include "resources/multicast/membership.h"

#include <stdlib.h>
#include <string.h>

/* Switches learn of a join only after it has been answered, and nothing tells us when. */
#define SWITCH_UPDATE_MS 50

/* As an IPv6 address, stock's ff01:: is interface-local, and so must never cross a link. */
static union ibv_gid default_mgid(const struct port *port)
{
	if (!port->ethernet)
		return (union ibv_gid){ .raw = { 0xff, 0x01, 0, 0, 0, 2, 201, 133 } };
	if (gid_is_ipv4(port->gid.raw))
		return (union ibv_gid){ .raw = { [10] = 0xff, 0xff, 239, 201, 133, 0 } };
	return (union ibv_gid){ .raw = { 0xff, 0x05, 0, 0, 0, 2, 201, 133 } };
}

union ibv_gid group_own_mgid(const struct config *config, const struct port *port)
{
	union ibv_gid mgid = default_mgid(port);

	if (config->path.has_mgid)
		memcpy(mgid.raw, config->path.mgid, sizeof(mgid.raw));
	/* In one group, each end of a ping-pong would take its own message for the answer. */
	if (workload_is_ping_pong(&config->workload) && config->control.host)
		mgid.raw[15]++;
	return mgid;
}

static int group_build(struct group *group, const struct group_request *request)
{
	group->membership = allocate(1, sizeof(*group->membership), "a multicast group");
	if (!group->membership)
		return -1;
	if (request->port->ethernet ? group_join_ethernet(group, request)
				    : group_join_infiniband(group, request))
		return -1;
	if (request->role == GROUP_SENDER && !request->resends && !group->membership->flooded)
		return wait_for(nullptr, 0, monotonic_ns() + SWITCH_UPDATE_MS * NS_PER_MS);
	return 0;
}

int group_join(struct group *group, const struct group_request *request)
{
	*group = (struct group){ .mgid = request->mgid };
	if (!group_build(group, request))
		return 0;
	group_leave(group);
	return -1;
}

void group_leave(struct group *group)
{
	if (group->membership && group->membership->leave)
		group->membership->leave(group);
	free(group->membership);
	*group = (struct group){};
}
