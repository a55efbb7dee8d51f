#pragma once

#include "resources/endpoint.h"

/* The flow rules that steer frames to a QP. Zeroed, there are none. */
struct rules {
	struct ibv_flow **flows;
	size_t count, room;
};

/* A rule as ibv_create_flow() takes it: the attributes, then each specification with no gap. */
struct rule {
	struct ibv_flow_attr attr;
	uint8_t specs[sizeof(struct ibv_flow_spec_eth) + sizeof(struct ibv_flow_spec_ipv6) +
		      sizeof(struct ibv_flow_spec_tcp_udp)];
};

/* Matches the peer's frames of one flow. Any two numbers give different rules. */
struct rule rule_for_flow(const struct connection *connection, const struct raw_config *raw,
			  uint64_t flow);

/* Makes room for one more, so that rules_add() does nothing but ask the device. */
int rules_reserve(struct rules *rules);
int rules_add(struct rules *rules, const struct connection *connection, struct rule *rule);

/* Adds those that the options ask for. */
int rules_open(struct rules *rules, const struct connection *connection,
	       const struct raw_config *raw);

/* Call before the QP is destroyed. */
void rules_close(struct rules *rules);
