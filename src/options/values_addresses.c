#include "options/values.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

struct byte_list {
	size_t count;
	uint8_t bytes[16];
};

static bool add_byte(struct byte_list *list, int64_t byte)
{
	if (list->count == sizeof(list->bytes))
		return false;
	list->bytes[list->count++] = (uint8_t)byte;
	return true;
}

static bool take_hex_byte(char *item, void *field)
{
	size_t digits = strspn(item, "0123456789abcdefABCDEF");

	return digits <= 2 && !item[digits] && add_byte(field, strtol(item, nullptr, 16));
}

static bool take_byte(char *item, void *field)
{
	int64_t byte;

	return read_integer(item, 0, UINT8_MAX, &byte) && add_byte(field, byte);
}

static bool parse_mac(const struct option_row *, const char *text, void *field)
{
	struct raw_address *address = field;
	struct byte_list list = {};

	if (!read_list(text, strchr(text, '-') ? '-' : ':', take_hex_byte, &list) ||
	    list.count != sizeof(address->mac))
		return false;
	memcpy(address->mac, list.bytes, sizeof(address->mac));
	address->has_mac = true;
	return true;
}

const struct value_type value_mac = { .parse = parse_mac,
				      .expects = "a MAC address such as 02:00:5e:10:00:01" };

static bool parse_ip(const struct option_row *, const char *text, void *field)
{
	struct ip_address *address = field;

	address->family = strchr(text, ':') ? AF_INET6 : AF_INET;
	return inet_pton(address->family, text, address->bytes) == 1;
}

const struct value_type value_ip = { .parse = parse_ip, .expects = "an IPv4 or IPv6 address" };

static bool parse_ip_text(const struct option_row *row, const char *text, void *field)
{
	struct ip_address address;
	char unscoped[VALUE_BYTES];

	*(const char **)field = text;
	return value_trim(text, strcspn(text, "%"), unscoped) && parse_ip(row, unscoped, &address);
}

const struct value_type value_ip_text = { .parse = parse_ip_text,
					  .expects = "an IPv4 or IPv6 address",
					  .verbatim = true };

static bool read_gid(const char *text, struct in6_addr *gid)
{
	struct byte_list list = {};

	*gid = (struct in6_addr){ .s6_addr = { [10] = 0xff, [11] = 0xff } };
	if (inet_pton(AF_INET, text, &gid->s6_addr[12]) == 1 || inet_pton(AF_INET6, text, gid) == 1)
		return true;
	if (!read_list(text, ':', take_byte, &list) || list.count != sizeof(*gid))
		return false;
	memcpy(gid, list.bytes, sizeof(*gid));
	return true;
}

static bool parse_gid(const struct option_row *, const char *text, void *field)
{
	struct in6_addr gid;

	if (!read_gid(text, &gid))
		return false;
	memcpy(field, &gid, sizeof(gid));
	return IN6_IS_ADDR_MULTICAST(&gid) ||
	       (IN6_IS_ADDR_V4MAPPED(&gid) && IN_MULTICAST(ntohl(gid.s6_addr32[3])));
}

const struct value_type value_gid = {
	.parse = parse_gid,
	.expects =
		"a multicast address, such as ff01::1 or 239.1.2.3, or its 16 bytes as numbers joined by colons",
};
