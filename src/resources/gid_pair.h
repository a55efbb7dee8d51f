#pragma once

#include "resources/gid.h"

struct gid_pair {
	const struct gid_choice *client, *server; /* nullptr if no two can talk to each other */
};

/* Whether packets from one can reach the other: the same RoCE version and address family. */
bool gid_same_kind(const struct gid_choice *a, const struct gid_choice *b);

/* Of the kind that the two sides rank highest, the two addresses most likely to share a subnet. */
struct gid_pair gid_best_pair(const struct gid_choices *client, const struct gid_choices *server);
