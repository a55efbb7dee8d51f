#pragma once

#include "options/config.h"
#include "report/sink.h"
#include "resources/gid.h"

#define MAX_ROUTES 256

/* One way out of this host. */
struct route {
	char device[sizeof(((struct device_config *)0)->names[0])];
	uint8_t port;
	bool has_gid; /* else it is the port's default, as on InfiniBand */
	struct gid_choice gid;
	uint32_t mtu_bytes;
};

struct survey {
	uint32_t route_count;
	struct route routes[MAX_ROUTES];
};

/*
 * Describes the devices, or those that -d, -i and -x leave, and lists their usable routes. Fails
 * with the cause if there is none. Keeps nothing open.
 */
int survey_take(struct survey *survey, const struct config *config, struct sink *out);
