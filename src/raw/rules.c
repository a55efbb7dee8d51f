#include "raw/rules.h"

#include "base/failure.h"
#include "base/log.h"
#include "trace/recorder.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

static void add_spec(struct rule *rule, const void *spec, size_t bytes)
{
	memcpy(rule->specs + (rule->attr.size - sizeof(rule->attr)), spec, bytes);
	rule->attr.size = (uint16_t)(rule->attr.size + bytes);
	rule->attr.num_of_specs++;
}

static struct rule empty_rule(const struct connection *connection, enum ibv_flow_attr_type type)
{
	return (struct rule){ .attr = { .type = type,
					.size = sizeof(struct ibv_flow_attr),
					.port = connection->port->number } };
}

static void match(void *value, void *mask, const void *wanted, size_t bytes, bool given)
{
	if (!given)
		return;
	memcpy(value, wanted, bytes);
	memset(mask, 0xff, bytes);
}

static void add_ethernet(struct rule *rule, const struct raw_config *raw, uint64_t step)
{
	struct ibv_flow_spec_eth spec = { .type = IBV_FLOW_SPEC_ETH, .size = sizeof(spec) };
	uint8_t *mac = spec.val.dst_mac;

	match(mac, spec.mask.dst_mac, raw->source.mac, sizeof(raw->source.mac), true);
	/* The first byte stays, and with it the bit that means multicast. */
	for (size_t i = sizeof(raw->source.mac) - 1; i; i--, step >>= 8) {
		step += mac[i];
		mac[i] = (uint8_t)step;
	}
	spec.val.ether_type = htobe16(raw->ethertype);
	spec.mask.ether_type = raw->ethertype ? UINT16_MAX : 0;
	add_spec(rule, &spec, sizeof(spec));
}

#define ADD_IP(rule, raw, spec_type, type_code)                                                    \
	do {                                                                                       \
		struct spec_type spec = { .type = (type_code), .size = sizeof(spec) };             \
		match(&spec.val.dst_ip, &spec.mask.dst_ip, (raw)->source.ip,                       \
		      sizeof(spec.val.dst_ip), (raw)->source.has_ip);                              \
		match(&spec.val.src_ip, &spec.mask.src_ip, (raw)->destination.ip,                  \
		      sizeof(spec.val.src_ip), (raw)->destination.has_ip);                         \
		add_spec(rule, &spec, sizeof(spec));                                               \
	} while (0)

static void add_ports(struct rule *rule, const struct raw_config *raw, uint16_t step)
{
	const struct ibv_flow_spec_tcp_udp spec = {
		.type = raw->protocol == RAW_TCP ? IBV_FLOW_SPEC_TCP : IBV_FLOW_SPEC_UDP,
		.size = sizeof(spec),
		.val = { .dst_port = htobe16((uint16_t)(raw->source.port + step)),
			 .src_port = htobe16((uint16_t)(raw->destination.port + step)) },
		.mask = { UINT16_MAX, UINT16_MAX },
	};

	add_spec(rule, &spec, sizeof(spec));
}

struct rule rule_for_flow(const struct connection *connection, const struct raw_config *raw,
			  uint64_t flow)
{
	struct rule rule = empty_rule(connection, IBV_FLOW_ATTR_NORMAL);
	bool has_ports = raw->protocol != RAW_NO_PORTS;

	add_ethernet(&rule, raw, has_ports ? flow >> 16 : flow);
	if (raw->network == RAW_IPV4)
		ADD_IP(&rule, raw, ibv_flow_spec_ipv4, IBV_FLOW_SPEC_IPV4);
	if (raw->network == RAW_IPV6)
		ADD_IP(&rule, raw, ibv_flow_spec_ipv6, IBV_FLOW_SPEC_IPV6);
	if (has_ports)
		add_ports(&rule, raw, (uint16_t)flow);
	return rule;
}

int rules_reserve(struct rules *rules)
{
	size_t room = 2 * rules->room + 16;

	if (rules->count < rules->room)
		return 0;

	struct ibv_flow **flows = reallocarray(rules->flows, room, sizeof(struct ibv_flow *));

	if (!flows)
		return fail(STATUS_SETUP, "out of memory for %zu flow rules", room);
	rules->flows = flows;
	rules->room = room;
	return 0;
}

int rules_add(struct rules *rules, const struct connection *connection, struct rule *rule)
{
	struct ibv_flow *flow =
		trace_allocated(TRACE_FLOW, ibv_create_flow(connection->qp, &rule->attr));

	if (flow) {
		rules->flows[rules->count++] = flow;
		return 0;
	}
	fail(STATUS_SETUP, "%s refuses flow rule %zu: %s", connection->port->device->name,
	     rules->count + 1, strerror(errno));
	if (errno == EPERM)
		log_hint("flow steering needs root, or the capability CAP_NET_RAW");
	return -1;
}

static int add_if(bool wanted, struct rules *rules, const struct connection *connection,
		  struct rule rule)
{
	return wanted && (rules_reserve(rules) || rules_add(rules, connection, &rule)) ? -1 : 0;
}

int rules_open(struct rules *rules, const struct connection *connection,
	       const struct raw_config *raw)
{
	/* A sniffer gets a copy of every frame, so another rule would count some twice. */
	if (raw->sniffer)
		return add_if(true, rules, connection,
			      empty_rule(connection, IBV_FLOW_ATTR_SNIFFER));
	for (uint32_t flow = 0; flow < raw->flows; flow++)
		if (failure_status() ||
		    add_if(true, rules, connection, rule_for_flow(connection, raw, flow)))
			return -1;
	if (add_if(raw->multicast && !raw->promiscuous, rules, connection,
		   empty_rule(connection, IBV_FLOW_ATTR_MC_DEFAULT)))
		return -1;
	return add_if(raw->promiscuous, rules, connection,
		      empty_rule(connection, IBV_FLOW_ATTR_ALL_DEFAULT));
}

void rules_close(struct rules *rules)
{
	for (size_t i = 0; i < rules->count; i++) {
		int error = TRACE_RELEASE_WITH(ibv_destroy_flow, TRACE_FLOW, rules->flows[i]);

		if (error)
			fail(STATUS_SETUP, "cannot destroy a flow rule: %s", strerror(error));
	}
	free(rules->flows);
	*rules = (struct rules){};
}
