#pragma once

#include "resources/device.h"

/* Checks that the port is active, and settles its link layer, MTU, P_Key and default GID. */
int port_open(struct port *port, struct device *device, uint8_t number,
	      const struct config *config);

/* The rate left for data after line coding; 0 when unknown. */
uint64_t port_bits_per_s(const struct port *port);
