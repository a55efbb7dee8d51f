#include "raw/frame.h"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <string.h>

#define VLAN_TAG_BYTES 4
#define VLAN_PRIORITIES 8
#define VLAN_ID 1
#define IPV4_HEADER_BYTES 20
#define IPV6_HEADER_BYTES 40
#define UDP_HEADER_BYTES 8
#define TCP_HEADER_BYTES 20
#define IPV4_DONT_FRAGMENT 0x4000
#define TCP_ACK 0x10
/* Set aside for experiments (RFC 3692, IEEE 802), for a packet with no header that says more. */
#define EXPERIMENTAL_PROTOCOL 253
#define EXPERIMENTAL_ETHERTYPE 0x88b5

static uint8_t *put(uint8_t *to, uint32_t value, size_t bytes)
{
	while (bytes--)
		*to++ = (uint8_t)(value >> (8 * bytes));
	return to;
}

static uint16_t get_16(const uint8_t *from)
{
	return (uint16_t)(from[0] << 8 | from[1]);
}

static uint32_t sum_words(uint32_t sum, const uint8_t *data, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		sum += i % 2 ? data[i] : (uint32_t)data[i] << 8;
	return sum;
}

static uint16_t checksum_of(uint32_t sum)
{
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t)~sum;
}

static uint32_t network_header_bytes(const struct raw_config *raw)
{
	return raw->network == RAW_IPV4	  ? IPV4_HEADER_BYTES
	       : raw->network == RAW_IPV6 ? IPV6_HEADER_BYTES
					  : 0;
}

static uint32_t address_bytes(const struct raw_config *raw)
{
	return raw->network == RAW_IPV4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

static uint8_t protocol_number(const struct raw_config *raw)
{
	return raw->protocol == RAW_UDP	  ? IPPROTO_UDP
	       : raw->protocol == RAW_TCP ? IPPROTO_TCP
					  : EXPERIMENTAL_PROTOCOL;
}

uint32_t frame_header_bytes(const struct config *config)
{
	const struct raw_config *raw = &config->raw;

	return ETHER_HDR_LEN + (raw->vlan ? VLAN_TAG_BYTES : 0) + network_header_bytes(raw) +
	       (raw->protocol == RAW_UDP   ? UDP_HEADER_BYTES
		: raw->protocol == RAW_TCP ? TCP_HEADER_BYTES
					   : 0);
}

uint64_t frame_variety(const struct raw_config *raw)
{
	bool varies = raw->vlan && raw->vlan_priority == VLAN_PRIORITY_VARIES;

	return (uint64_t)raw->flows * raw->flows_burst * (varies ? VLAN_PRIORITIES : 1);
}

/* Without a MAC of the user's, multicast goes to the group that the IP address maps to. */
static uint8_t *put_destination(uint8_t *to, const struct raw_config *raw)
{
	const uint8_t *ip = raw->destination.ip;
	const uint8_t ipv4_group[] = { 0x01, 0x00, 0x5e, ip[1] & 0x7f, ip[2], ip[3] };
	const uint8_t ipv6_group[] = { 0x33, 0x33, ip[12], ip[13], ip[14], ip[15] };

	if (raw->destination.has_mac || !raw->multicast)
		return mempcpy(to, raw->destination.mac, ETHER_ADDR_LEN);
	return mempcpy(to, raw->network == RAW_IPV6 ? ipv6_group : ipv4_group, ETHER_ADDR_LEN);
}

static uint8_t *put_ethernet(uint8_t *to, const uint8_t *end, const struct raw_config *raw,
			     uint64_t index)
{
	uint32_t priority = raw->vlan_priority == VLAN_PRIORITY_VARIES ? index % VLAN_PRIORITIES
								       : raw->vlan_priority;

	to = mempcpy(put_destination(to, raw), raw->source.mac, ETHER_ADDR_LEN);
	if (raw->vlan)
		to = put(put(to, ETHERTYPE_VLAN, 2), priority << 13 | VLAN_ID, 2);

	uint32_t payload_bytes = (uint32_t)(end - to) - ETHER_TYPE_LEN;

	if (raw->ethertype)
		return put(to, raw->ethertype, 2);
	if (raw->network != RAW_NO_IP)
		return put(to, raw->network == RAW_IPV4 ? ETHERTYPE_IP : ETHERTYPE_IPV6, 2);
	/* A jumbo frame's length would read as some protocol's type. */
	return put(to, payload_bytes <= ETHERMTU ? payload_bytes : EXPERIMENTAL_ETHERTYPE, 2);
}

static uint8_t *put_ip(uint8_t *header, const uint8_t *end, const struct config *config,
		       uint32_t flow)
{
	const struct raw_config *raw = &config->raw;
	const struct path_config *path = &config->path;
	int chosen_class = path->tos != UNSET ? path->tos : path->traffic_class;
	uint32_t traffic_class = chosen_class != UNSET ? (uint32_t)chosen_class : 0;
	uint32_t label =
		path->flow_label_count ? path->flow_labels[flow % path->flow_label_count] : 0;
	uint32_t bytes = (uint32_t)(end - header);
	uint8_t *to = header;

	if (raw->network == RAW_IPV6) {
		to = put(to, 6U << 28 | traffic_class << 20 | label, 4);
		to = put(to, bytes - IPV6_HEADER_BYTES, 2);
		to = put(put(to, protocol_number(raw), 1), raw->hop_limit, 1);
	} else {
		to = put(to, 4U << 28 | IPV4_HEADER_BYTES / 4 << 24 | traffic_class << 16 | bytes,
			 4);
		to = put(to, IPV4_DONT_FRAGMENT, 4);
		to = put(put(put(to, raw->hop_limit, 1), protocol_number(raw), 1), 0, 2);
	}
	to = mempcpy(to, raw->source.ip, address_bytes(raw));
	to = mempcpy(to, raw->destination.ip, address_bytes(raw));
	if (raw->network == RAW_IPV4)
		put(header + 10, checksum_of(sum_words(0, header, IPV4_HEADER_BYTES)), 2);
	return to;
}

/* The IP addresses lie just before the header, and count towards its checksum. */
static void put_ports(uint8_t *header, const uint8_t *end, const struct raw_config *raw,
		      uint32_t flow)
{
	uint32_t bytes = (uint32_t)(end - header);
	size_t addresses_bytes = 2 * (size_t)address_bytes(raw);
	uint8_t *to = put(put(header, raw->source.port + flow, 2), raw->destination.port + flow, 2);

	if (raw->protocol == RAW_UDP) {
		to = put(to, bytes, 2);
	} else {
		to = put(put(to, 0, 4), 0, 4);
		to = put(put(put(to, TCP_HEADER_BYTES / 4 << 4, 1), TCP_ACK, 1), UINT16_MAX, 2);
		put(to + 2, 0, 2);
	}
	put(to, 0, 2);

	uint16_t checksum = checksum_of(sum_words(
		protocol_number(raw) + bytes, header - addresses_bytes, addresses_bytes + bytes));

	/* To UDP, zero means that there is none. */
	put(to, checksum || raw->protocol == RAW_TCP ? checksum : UINT16_MAX, 2);
}

void frame_build(uint8_t *frame, uint32_t bytes, const struct config *config, uint64_t index)
{
	const struct raw_config *raw = &config->raw;
	uint32_t flow = (uint32_t)(index / raw->flows_burst % raw->flows);
	uint8_t *to = put_ethernet(frame, frame + bytes, raw, index);

	if (raw->network != RAW_NO_IP)
		to = put_ip(to, frame + bytes, config, flow);
	if (raw->protocol != RAW_NO_PORTS)
		put_ports(to, frame + bytes, raw, flow);
}

static void swap_halves(uint8_t *pair, size_t half_bytes)
{
	uint8_t first[sizeof(struct in6_addr)];

	memcpy(first, pair, half_bytes);
	memcpy(pair, pair + half_bytes, half_bytes);
	memcpy(pair + half_bytes, first, half_bytes);
}

void frame_swap_macs(uint8_t *frame)
{
	swap_halves(frame, ETHER_ADDR_LEN);
}

void frame_swap_all(uint8_t *frame, uint32_t bytes)
{
	size_t at = ETHER_HDR_LEN;
	uint8_t protocol;

	frame_swap_macs(frame);
	if (get_16(frame + at - ETHER_TYPE_LEN) == ETHERTYPE_VLAN)
		at += VLAN_TAG_BYTES;

	uint16_t type = get_16(frame + at - ETHER_TYPE_LEN);

	if (type == ETHERTYPE_IP && at + IPV4_HEADER_BYTES <= bytes) {
		protocol = frame[at + 9];
		swap_halves(frame + at + 12, sizeof(struct in_addr));
		at += (size_t)(frame[at] & 0xf) * 4;
	} else if (type == ETHERTYPE_IPV6 && at + IPV6_HEADER_BYTES <= bytes) {
		protocol = frame[at + 6];
		swap_halves(frame + at + 8, sizeof(struct in6_addr));
		at += IPV6_HEADER_BYTES;
	} else {
		return;
	}
	if ((protocol == IPPROTO_UDP || protocol == IPPROTO_TCP) && at + 4 <= bytes)
		swap_halves(frame + at, 2);
}
