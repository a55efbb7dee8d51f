/* ibv_create_flow(): turns a list of specifications into a rule. */
#include "sim.h"

#include <netinet/in.h>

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
		return nullptr;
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

void flow_ops_install(struct context *context)
{
	context->verbs.ibv_create_flow = flow_create;
	context->verbs.ibv_destroy_flow = flow_destroy;
}
