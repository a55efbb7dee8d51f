/* Raw Ethernet. The ports share one wire: a frame is offered to each, and flow rules pick QPs. */
#include "sim.h"

#include <fcntl.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <sys/file.h>

enum {
	VLAN_BYTES = 4,
	MAX_FRAME_BYTES = 9600,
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
	uint8_t frame[HEADERS_BYTES] = { 0 };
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

/* Adds one half of a specification, its value or its mask, to that half of a rule. */
static void filter_add(struct headers *fields, const struct ibv_flow_spec *spec, bool is_mask)
{
#define HALF(layer) (is_mask ? &spec->layer.mask : &spec->layer.val)
	switch (spec->hdr.type) {
	case IBV_FLOW_SPEC_ETH:
		fields->ethernet = *HALF(eth);
		break;
	case IBV_FLOW_SPEC_IPV4:
		fields->ip_version = is_mask ? UINT8_MAX : 4;
		memcpy(fields->source_ip, &HALF(ipv4)->src_ip, sizeof(uint32_t));
		memcpy(fields->destination_ip, &HALF(ipv4)->dst_ip, sizeof(uint32_t));
		break;
	case IBV_FLOW_SPEC_IPV4_EXT:
		fields->ip_version = is_mask ? UINT8_MAX : 4;
		memcpy(fields->source_ip, &HALF(ipv4_ext)->src_ip, sizeof(uint32_t));
		memcpy(fields->destination_ip, &HALF(ipv4_ext)->dst_ip, sizeof(uint32_t));
		fields->protocol |= HALF(ipv4_ext)->proto;
		fields->traffic_class = HALF(ipv4_ext)->tos;
		fields->hop_limit = HALF(ipv4_ext)->ttl;
		break;
	case IBV_FLOW_SPEC_IPV6:
		fields->ip_version = is_mask ? UINT8_MAX : 6;
		memcpy(fields->source_ip, HALF(ipv6)->src_ip, sizeof(fields->source_ip));
		memcpy(fields->destination_ip, HALF(ipv6)->dst_ip, sizeof(fields->destination_ip));
		fields->flow_label = HALF(ipv6)->flow_label;
		fields->protocol |= HALF(ipv6)->next_hdr;
		fields->traffic_class = HALF(ipv6)->traffic_class;
		fields->hop_limit = HALF(ipv6)->hop_limit;
		break;
	default:
		fields->protocol = is_mask				 ? UINT8_MAX
				   : spec->hdr.type == IBV_FLOW_SPEC_TCP ? IPPROTO_TCP
									 : IPPROTO_UDP;
		fields->ports[0] = HALF(tcp_udp)->src_port;
		fields->ports[1] = HALF(tcp_udp)->dst_port;
	}
#undef HALF
}

/* 0 for a kind that is not supported. */
static size_t spec_bytes(enum ibv_flow_spec_type type)
{
	switch (type) {
	case IBV_FLOW_SPEC_ETH:
		return sizeof(struct ibv_flow_spec_eth);
	case IBV_FLOW_SPEC_IPV4:
		return sizeof(struct ibv_flow_spec_ipv4);
	case IBV_FLOW_SPEC_IPV4_EXT:
		return sizeof(struct ibv_flow_spec_ipv4_ext);
	case IBV_FLOW_SPEC_IPV6:
		return sizeof(struct ibv_flow_spec_ipv6);
	case IBV_FLOW_SPEC_TCP:
	case IBV_FLOW_SPEC_UDP:
		return sizeof(struct ibv_flow_spec_tcp_udp);
	default:
		return 0;
	}
}

static struct ibv_flow *flow_create(struct ibv_qp *verbs, struct ibv_flow_attr *attr)
{
	LOCKED;
	struct qp *qp = (struct qp *)verbs;
	struct rule rule = { .kind = (enum rule_kind)attr->type, .priority = attr->priority };
	const char *next = (const char *)(attr + 1);

	if (call_fails("ibv_create_flow"))
		return NULL;
	if (qp->transport != RAW || attr->type > IBV_FLOW_ATTR_SNIFFER || attr->port < 1 ||
	    attr->port > PORTS)
		return fail_with(EINVAL);
	if (attr->flags)
		return fail_with(EOPNOTSUPP);
	for (unsigned i = 0; i < attr->num_of_specs; i++) {
		struct ibv_flow_spec spec;

		memcpy(&spec.hdr, next, sizeof(spec.hdr));
		if (!spec_bytes(spec.hdr.type) || spec.hdr.size != spec_bytes(spec.hdr.type))
			return fail_with(EINVAL);
		memcpy(&spec, next, spec_bytes(spec.hdr.type));
		filter_add(&rule.match.value, &spec, false);
		filter_add(&rule.match.mask, &spec, true);
		next += spec.hdr.size;
	}
	return rule_add(qp, OBJECT_FLOW, &rule);
}

static int flow_destroy(struct ibv_flow *flow)
{
	LOCKED;

	rule_remove(OBJECT_FLOW, flow);
	return call_fails("ibv_destroy_flow");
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
	struct takers takers[SNIFFERS + 1] = { 0 };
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

/* Under a file lock, as several processes may share the file and only one may write its header. */
static bool pcap_append(int fd, const struct message *message)
{
	static const uint32_t file_header[] = { 0xa1b23c4d, 4 << 16 | 2, 0, 0, MAX_FRAME_BYTES, 1 };
	uint32_t length = message->request->length;
	struct {
		uint32_t seconds, nanoseconds, saved_bytes, wire_bytes;
		uint8_t frame[MAX_FRAME_BYTES];
	} record;
	ssize_t record_bytes = sizeof(record) - MAX_FRAME_BYTES + length;
	struct timespec now;

	if (flock(fd, LOCK_EX) ||
	    (!lseek(fd, 0, SEEK_END) && write(fd, file_header, sizeof(file_header)) < 0))
		return false;
	clock_gettime(CLOCK_REALTIME, &now);
	record.seconds = now.tv_sec;
	record.nanoseconds = now.tv_nsec;
	record.saved_bytes = record.wire_bytes = length;
	copy_gather(record.frame, message->data, message->pieces, length);
	return write(fd, &record, record_bytes) == record_bytes;
}

static void pcap_tap(const struct message *message)
{
	int fd = open(sim.settings.pcap_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);

	if (fd < 0 || !pcap_append(fd, message)) {
		sim_log("cannot write %s: %m", sim.settings.pcap_path);
		*sim.settings.pcap_path = '\0';
	}
	if (fd >= 0)
		close(fd);
}

int ethernet_transmit(const struct message *message)
{
	if (message->request->length < ETHER_HDR_LEN || message->request->length > MAX_FRAME_BYTES)
		return IBV_WC_LOC_LEN_ERR;
	if (*sim.settings.pcap_path)
		pcap_tap(message);
	return listeners_deliver(message, frame_offer);
}

void ethernet_ops_install(struct context *context)
{
	context->verbs.ibv_create_flow = flow_create;
	context->verbs.ibv_destroy_flow = flow_destroy;
}
