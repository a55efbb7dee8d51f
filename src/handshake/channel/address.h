#pragma once

#include "options/config.h"

#include <netinet/in.h>
#include <sys/socket.h>

#define MAX_ADDRESSES 16

/* Where a client may find its server, best first, and where it must come from. */
struct destinations {
	uint32_t count;
	struct sockaddr_storage addresses[MAX_ADDRESSES];
	struct sockaddr_storage source; /* AF_UNSPEC leaves it to the route */
};

/* IPv4 comes first unless --ipv6-addr, as that is all that a stock server listens on. */
int destinations_resolve(struct destinations *destinations, const struct control_config *control);

/* What a server binds. It is the IPv6 wildcard unless the options narrow it. */
int address_to_listen_on(struct sockaddr_storage *address, const struct control_config *control);

/* Turns the IPv6 wildcard into IPv4's, for a host without IPv6. Returns whether it was that. */
bool address_fall_back(struct sockaddr_storage *address);

/* Turns an IPv4-mapped address into the IPv4 one. */
void address_unmap(struct sockaddr_storage *address);

bool address_is_loopback(const struct sockaddr_storage *address);
bool address_same_host(const struct sockaddr_storage *one, const struct sockaddr_storage *other);

socklen_t address_length(const struct sockaddr_storage *address);
uint16_t address_port(const struct sockaddr_storage *address);
void address_set_port(struct sockaddr_storage *address, uint16_t port);

/* Without the port. Returned by value, for use as an argument: address_text(&address).text */
struct address_text {
	char text[64];
} address_text(const struct sockaddr_storage *address);
