#include "resources/multicast/group.h"

#include "base/failure.h"

#include <string.h>

union ibv_gid group_own_mgid(const struct config *config)
{
	union ibv_gid mgid = { .raw = { 0xff, 0x01, 0, 0, 0, 0x02, 0xc9, 0x85 } };

	if (config->path.has_mgid)
		memcpy(mgid.raw, config->path.mgid, sizeof(mgid.raw));
	else if (config->control.host)
		mgid.raw[15] = 1;
	return mgid;
}

int group_join(struct group *group, const struct group_request *request)
{
	*group = (struct group){ .mgid = request->mgid };
	if (!request->port->ethernet)
		return fail(STATUS_SETUP, "multicast on InfiniBand is not supported");
	return 0;
}

void group_leave(struct group *group)
{
	*group = (struct group){ 0 };
}
