#pragma once

#include "resources/endpoint.h"

/* The attributes of the way from one of our QPs to the peer's. */

/* The address of `remote`, with the user's options on it. */
void path_address(struct ibv_ah_attr *attr, const struct endpoint *endpoint,
		  const struct connection *connection, const struct qp_address *remote);

/*
 * Over attributes from elsewhere, such as rdma_cm: puts the options that the user gave, the agreed
 * MTU, the read limits and the remote access. The attribute mask stays the caller's.
 */
void path_overlay(struct ibv_qp_attr *attr, const struct endpoint *endpoint,
		  const struct connection *connection);
void path_overlay_address(struct ibv_ah_attr *attr, const struct endpoint *endpoint,
			  const struct connection *connection);

/* Warns of the options that this port cannot apply. Its GID must be final. */
void path_warn_of_unused(const struct port *port, const struct config *config);
