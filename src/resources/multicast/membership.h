#pragma once

#include "resources/gid_table.h"
#include "resources/multicast/group.h"
#include "resources/multicast/subnet.h"

struct membership {
	void (*leave)(struct group *group); /* set once there is something to undo */
	bool flooded; /* switches pass the group to every port, joined or not */

	/* InfiniBand. */
	struct subnet subnet;
	union ibv_gid port_gid;
	uint8_t join_state;
	int join_outcome;

	/* Ethernet. */
	int socket;
};

int group_join_infiniband(struct group *group, const struct group_request *request);
int group_join_ethernet(struct group *group, const struct group_request *request);
