/* Raw Ethernet. The ports share one wire: a frame is offered to each, and flow rules pick QPs. */
#include "sim.h"

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

enum {
	VLAN_BYTES = 4,
	HEADERS_BYTES = 96,
	MAX_TAKERS = 64
};

static void ipv4_read(const uint8_t *header, struct headers *fields)
{
	struct iphdr ip;

	memcpy(&ip, header, sizeof(ip));
	fields->ip_version = 4;
	fields->protocol = ip.protocol;
	fields->traffic_class = ip.tos;
	fields->hop_limit = ip.ttl;
	memcpy(fields->source_ip, &ip.saddr, sizeof(ip.saddr));
	memcpy(fields->destination_ip, &ip.daddr, sizeof(ip.daddr));
	memcpy(fields->ports, header + 4 * ip.ihl, sizeof(fields->ports));
}

static void ipv6_read(const uint8_t *header, struct headers *fields)
{
	struct ip6_hdr ip;

	memcpy(&ip, header, sizeof(ip));
	fields->ip_version = 6;
	fields->protocol = ip.ip6_nxt;
	fields->traffic_class = ntohl(ip.ip6_flow) >> 20;
	fields->flow_label = ip.ip6_flow & htonl(BIT(20) - 1);
	fields->hop_limit = ip.ip6_hlim;
	memcpy(fields->source_ip, &ip.ip6_src, sizeof(ip.ip6_src));
	memcpy(fields->destination_ip, &ip.ip6_dst, sizeof(ip.ip6_dst));
	memcpy(fields->ports, header + sizeof(ip), sizeof(fields->ports));
}

static void headers_read(const struct message *message, struct headers *fields)
{
	uint8_t frame[HEADERS_BYTES] = {};
	const uint8_t *payload = frame + ETHER_HDR_LEN;

	copy_gather(frame, message->data, message->pieces, sizeof(frame));
	memset(fields, 0, sizeof(*fields));
	memcpy(&fields->ethernet, frame, ETHER_HDR_LEN);
	if (fields->ethernet.ether_type == htons(ETHERTYPE_VLAN)) {
		memcpy(&fields->ethernet.vlan_tag, payload, sizeof(uint16_t));
		memcpy(&fields->ethernet.ether_type, payload + sizeof(uint16_t), sizeof(uint16_t));
		payload += VLAN_BYTES;
	}
	if (fields->ethernet.ether_type == htons(ETHERTYPE_IP))
		ipv4_read(payload, fields);
	else if (fields->ethernet.ether_type == htons(ETHERTYPE_IPV6))
		ipv6_read(payload, fields);
}

static bool rule_matches(const struct rule *rule, const struct headers *fields)
{
	const uint8_t *seen = (const uint8_t *)fields, *value = (const uint8_t *)&rule->match.value,
		      *mask = (const uint8_t *)&rule->match.mask;

	if (rule->kind == RULE_REST_MULTICAST)
		return fields->ethernet.dst_mac[0] & 1;
	if (rule->kind != RULE_MATCH)
		return rule->kind != RULE_GROUP;
	for (size_t i = 0; i < sizeof(*fields); i++)
		if ((seen[i] ^ value[i]) & mask[i])
			return false;
	return true;
}

/* The QPs of one port that get a frame: those whose rules share the lowest rank, and sniffers. */
struct takers {
	uint32_t rank;
	unsigned count;
	uint32_t qps[MAX_TAKERS];
};

static void takers_add(struct takers *takers, uint32_t rank, uint32_t index)
{
	if (takers->count && rank > takers->rank)
		return;
	if (rank < takers->rank)
		takers->count = 0;
	takers->rank = rank;
	for (unsigned i = 0; i < takers->count; i++)
		if (takers->qps[i] == index)
			return;
	if (takers->count < MAX_TAKERS)
		takers->qps[takers->count++] = index;
}

static void frame_offer(const struct message *message, struct node *node)
{
	enum {
		SNIFFERS = DEVICES * PORTS
	};
	const struct shared_qp *sender = message->qp->shared;
	struct takers takers[SNIFFERS + 1] = {};
	struct headers fields;

	headers_read(message, &fields);
	for (uint32_t i = 1; i < node->rules_end; i++) {
		uint32_t index = node->rules[i].qp;
		const struct rule *rule = &node->rules[i].rule;
		const struct shared_qp *target = &node->qps[index];
		uint16_t lid = port_lid(target->device, target->attr.port_num);

		if (!index || !rule_matches(rule, &fields) || !target_listens(node, target) ||
		    (node == sim.node && lid == port_lid(sender->device, sender->attr.port_num)))
			continue;
		if (rule->kind == RULE_SNIFFER)
			takers_add(&takers[SNIFFERS], 0, index);
		else
			takers_add(&takers[lid - 1],
				   rule->kind == RULE_MATCH ? rule->priority
							    : UINT32_MAX - rule->kind,
				   index);
	}
	for (const struct takers *port = takers; port <= takers + SNIFFERS; port++)
		for (unsigned i = 0; i < port->count; i++)
			respond(message, node, port->qps[i]);
}

int ethernet_transmit(const struct message *message)
{
	if (message->request->length < ETHER_HDR_LEN || message->request->length > MAX_FRAME_BYTES)
		return IBV_WC_LOC_LEN_ERR;
	if (*sim.settings.pcap_path)
		pcap_tap(message);
	return listeners_deliver(message, frame_offer);
}
