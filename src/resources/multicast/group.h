#pragma once

#include "resources/device.h"

enum group_role {
	GROUP_MEMBER, /* receives: the caller then attaches its QP */
	GROUP_SENDER,
};

struct group_request {
	const struct port *port;
	const struct path_config *path; /* for the service level and traffic class */
	union ibv_gid mgid;
	uint32_t qkey;
	enum group_role role;
	bool resends; /* this sender makes good what is lost at first, and so need not wait */
};

struct membership;

/* A port's place in a multicast group. Zeroed is closed. */
struct group {
	union ibv_gid mgid;
	uint16_t mlid; /* 0 on Ethernet */
	struct membership *membership;
};

/* The group that this side receives on: that of -M, or a default that suits the port's GID. */
union ibv_gid group_own_mgid(const struct config *config, const struct port *port);

/* Returns once the fabric carries the group to and from the port. The port must have its GID. */
int group_join(struct group *group, const struct group_request *request);

/* Detach the QP first. Takes a bounded time, and goes on through signals and earlier failures. */
void group_leave(struct group *group);
