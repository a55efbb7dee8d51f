#include "handshake/channel/address.h"

#include "base/failure.h"

#include <netdb.h>
#include <string.h>

socklen_t address_length(const struct sockaddr_storage *address)
{
	return address->ss_family == AF_INET ? sizeof(struct sockaddr_in)
					     : sizeof(struct sockaddr_in6);
}

/* Both families keep the port in the same place. */
#define PORT_AT offsetof(struct sockaddr_in, sin_port)

uint16_t address_port(const struct sockaddr_storage *address)
{
	uint16_t port;

	memcpy(&port, (const char *)address + PORT_AT, sizeof(port));
	return ntohs(port);
}

void address_set_port(struct sockaddr_storage *address, uint16_t port)
{
	port = htons(port);
	memcpy((char *)address + PORT_AT, &port, sizeof(port));
}

struct address_text address_text(const struct sockaddr_storage *address)
{
	struct address_text result = { "?" };

	getnameinfo((const struct sockaddr *)address, address_length(address), result.text,
		    sizeof(result.text), nullptr, 0, NI_NUMERICHOST);
	return result;
}

/* An IPv4 address comes mapped. */
static struct in6_addr ipv6_of(const struct sockaddr_storage *address)
{
	struct in6_addr mapped = { .s6_addr = { [10] = 0xff, [11] = 0xff } };
	struct sockaddr_in6 six;
	struct sockaddr_in four;

	memcpy(&six, address, sizeof(six));
	memcpy(&four, address, sizeof(four));
	memcpy(mapped.s6_addr + 12, &four.sin_addr, sizeof(four.sin_addr));
	return address->ss_family == AF_INET ? mapped : six.sin6_addr;
}

bool address_is_loopback(const struct sockaddr_storage *address)
{
	struct in6_addr ip = ipv6_of(address);

	return IN6_IS_ADDR_LOOPBACK(&ip) ||
	       (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr[12] == IN_LOOPBACKNET);
}

bool address_same_host(const struct sockaddr_storage *one, const struct sockaddr_storage *other)
{
	struct in6_addr first = ipv6_of(one), second = ipv6_of(other);

	return IN6_ARE_ADDR_EQUAL(&first, &second);
}

/* Keeps the port. */
static void make_ipv4(struct sockaddr_storage *address, const uint8_t *four_bytes)
{
	struct sockaddr_in four = { .sin_family = AF_INET,
				    .sin_port = htons(address_port(address)) };

	memcpy(&four.sin_addr, four_bytes, sizeof(four.sin_addr));
	memset(address, 0, sizeof(*address));
	memcpy(address, &four, sizeof(four));
}

void address_unmap(struct sockaddr_storage *address)
{
	struct in6_addr ip = ipv6_of(address);

	if (address->ss_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&ip))
		make_ipv4(address, ip.s6_addr + 12);
}

bool address_fall_back(struct sockaddr_storage *address)
{
	struct in6_addr ip = ipv6_of(address);

	if (address->ss_family != AF_INET6 || !IN6_IS_ADDR_UNSPECIFIED(&ip))
		return false;
	make_ipv4(address, ip.s6_addr);
	return true;
}

static void add_family(struct destinations *destinations, const struct addrinfo *found, int family)
{
	for (; found && destinations->count < MAX_ADDRESSES; found = found->ai_next) {
		struct sockaddr_storage *address = &destinations->addresses[destinations->count];

		if (found->ai_family != family)
			continue;
		memset(address, 0, sizeof(*address));
		memcpy(address, found->ai_addr, found->ai_addrlen);
		address_unmap(address);
		destinations->count++;
	}
}

/* Keeps to the family of destinations->source, if it has one. */
static int look_up(struct destinations *destinations, const char *name, bool ipv6_first)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	const int families[] = { ipv6_first ? AF_INET6 : AF_INET, ipv6_first ? AF_INET : AF_INET6 };
	int only = destinations->source.ss_family;
	struct addrinfo *found;
	int error = getaddrinfo(name, nullptr, &hints, &found);

	if (error)
		return fail(STATUS_SETUP, "cannot resolve '%s': %s", name, gai_strerror(error));
	destinations->count = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(families); i++)
		if (only == AF_UNSPEC || only == families[i])
			add_family(destinations, found, families[i]);
	freeaddrinfo(found);
	if (!destinations->count)
		return fail(STATUS_SETUP, "'%s' has no address in the family of --bind_source_ip",
			    name);
	return 0;
}

int destinations_resolve(struct destinations *destinations, const struct control_config *control)
{
	*destinations = (struct destinations){};
	if (control->source_ip) {
		if (look_up(destinations, control->source_ip, control->ipv6))
			return -1;
		destinations->source = destinations->addresses[0];
	}
	if (look_up(destinations, control->host, control->ipv6))
		return -1;
	for (uint32_t i = 0; i < destinations->count; i++)
		address_set_port(&destinations->addresses[i], control->port);
	return 0;
}

int address_to_listen_on(struct sockaddr_storage *address, const struct control_config *control)
{
	struct destinations found = {};
	const char *name = control->source_ip ? control->source_ip : "::";

	if (control->loopback)
		name = control->ipv6 ? "::1" : "127.0.0.1";
	if (look_up(&found, name, control->ipv6))
		return -1;
	*address = found.addresses[0];
	address_set_port(address, control->port);
	return 0;
}
