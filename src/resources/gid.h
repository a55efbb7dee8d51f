#pragma once

#include "resources/device.h"

#define MAX_GID_CHOICES 16

/* The GIDs that a port could send from, best first. One with -x; none where there is no GRH. */
struct gid_choices {
	uint32_t count;
	struct gid_choice {
		uint32_t index;
		uint32_t type; /* enum ibv_gid_type */
		uint8_t gid[16];
	} items[MAX_GID_CHOICES];
};

/*
 * `local` is our end of the control connection, and so of the route to the peer.
 * `stock_peer` keeps to the address family that stock will choose.
 */
int gid_rank(struct gid_choices *choices, const struct port *port, const struct config *config,
	     const struct sockaddr *local, bool stock_peer);

/*
 * Gives the port its half of the best pair that matches; both ends find the same pair. `theirs`
 * is nullptr for a stock peer. If one side has a GRH and the other none, both use one.
 */
int gid_choose(struct port *port, const struct gid_choices *ours, const struct gid_choices *theirs,
	       bool we_are_client);

/* Makes the port send from this entry of its table. */
int gid_use(struct port *port, uint32_t index);

/* Gives the port the GID that it uses until the route to the peer is known, if it needs one. */
int gid_use_default(struct port *port, const struct config *config);

/* After a path that never worked: hints with both GIDs, their types, and the others to try. */
void gid_explain(const struct port *port, const struct qp_address *remote);
