#pragma once

#include "resources/multicast/group.h"
#include "resources/multicast/subnet.h"

struct membership {
	void (*leave)(struct group *group); /* set once there is something to undo */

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

struct gid_text {
	char text[INET6_ADDRSTRLEN];
};

static inline struct gid_text gid_as_text(const union ibv_gid *gid)
{
	struct gid_text result = { "" };

	inet_ntop(AF_INET6, gid->raw, result.text, sizeof(result.text));
	return result;
}

static inline bool gid_holds_ipv4(const union ibv_gid *gid)
{
	return !gid->global.subnet_prefix && be64toh(gid->global.interface_id) >> 32 == 0xffff;
}
