#include "options/table.h"

#include "base/compiler.h"
#include "base/units.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#define SMALLEST_FRAME_BYTES 64
#define STANDARD_FRAME_BYTES 1518
#define JUMBO_FRAME_BYTES 9600

#define MAC(member) .argument = "MAC", .type = &value_mac, CONFIG(raw.member), .tests = RAW_TESTS
#define IP(end) .argument = "ADDRESS", .type = &value_ip, DRAFT(end.ip), .tests = RAW_TESTS
#define PORT(end)                                                                                  \
	.argument = "PORT", .type = &value_integer, DRAFT(end.port), .max = 65535,                 \
	.tests = RAW_TESTS

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "server", .key = 'Z', .tests = RAW_TESTS, .help = "Be the side that receives" },
	{ .name = "client", .key = 'P', FLAG(raw.client), .tests = RAW_TESTS,
	  .help = "Be the side that sends" },
	{ .name = "local_mac", MAC(source), .help = "This side's MAC address" },
	{ .name = "remote_mac", MAC(destination), .help = "The peer's MAC address" },
	{ .name = "local_ip", IP(raw_local), .help = "This side's IP address; adds an IP header" },
	{ .name = "remote_ip", IP(raw_remote), .help = "The peer's IP address" },
	{ .name = "local_port", PORT(raw_local), .help = "This side's port; adds a UDP header" },
	{ .name = "remote_port", PORT(raw_remote), .help = "The peer's port" },
	{ .name = "source_mac", .key = 'B', MAC(source), .help = "The same as --local_mac" },
	{ .name = "dest_mac", .key = 'E', MAC(destination), .help = "The same as --remote_mac" },
	{ .name = "source_ip", .key = 'j', IP(raw_client),
	  .help = "The client's IP address, on either side" },
	{ .name = "dest_ip", .key = 'J', IP(raw_server),
	  .help = "The server's IP address, on either side" },
	{ .name = "source_port", .key = 'k', PORT(raw_client),
	  .help = "The client's port, on either side" },
	{ .name = "dest_port", .key = 'K', PORT(raw_server),
	  .help = "The server's port, on either side" },
	{ .name = "raw_ipv6", .tests = RAW_TESTS,
	  .help = "Make IPv6 headers, as IPv6 addresses do by themselves" },
	{ .name = "tcp", .tests = RAW_TESTS, .help = "Make TCP headers in place of UDP" },
	{ .name = "ethertype", .key = 'Y', .argument = "TYPE", INTEGER(raw.ethertype, 1, 65535),
	  .default_words = "that of the IP header, or the payload's length", .tests = RAW_TESTS,
	  .help = "EtherType of the frames, such as 0x88b5" },
	{ .name = "hop_limit", .key = 'L', .argument = "N", INTEGER(raw.hop_limit, 0, 255),
	  .preset = "64", .tests = RAW_TESTS, .strict = true,
	  .help = "TTL or hop limit in the IP header" },
	{ .name = "vlan_en", FLAG(raw.vlan), .tests = RAW_TESTS, .help = "Add an 802.1Q tag" },
	{ .name = "vlan_pcp", .argument = "N", INTEGER(raw.vlan_priority, 0, VLAN_PRIORITY_VARIES),
	  .preset = "1", .tests = RAW_TESTS,
	  .help = "Add a tag with this priority; 8 varies it from frame to frame" },
	{ .name = "flows", .argument = "N", INTEGER(raw.flows, 1, 65535),
	  .preset = "1", .tests = RAW_TRAFFIC_TESTS,
	  .help = "Pairs of ports to use in turn" },
	{ .name = "flows_burst", .argument = "N", INTEGER(raw.flows_burst, 1, 65535),
	  .preset = "1", .tests = RAW_TRAFFIC_TESTS,
	  .help = "Frames to send on one flow before the next" },
	{ .name = "reply_every", .argument = "N", INTEGER(raw.reply_every, 1, INT32_MAX),
	  .preset = "1", .tests = TEST_BIT(TEST_RAW_BURST_LAT),
	  .help = "The server answers one frame in this many" },
	{ .name = "mac_fwd", .key = 'v', FLAG(raw.forward), .tests = TEST_BIT(TEST_RAW_BW),
	  .help = "Send each frame that arrives back out" },
	{ .name = "promiscuous", FLAG(raw.promiscuous), .tests = RAW_TESTS,
	  .help = "Also receive frames that match no other rule" },
	{ .name = "sniffer", FLAG(raw.sniffer), .tests = TEST_BIT(TEST_RAW_BW),
	  .help = "Receive a copy of all the port's traffic" },
	{ .name = "raw_mcast", FLAG(raw.multicast), .tests = TEST_BIT(TEST_RAW_BW),
	  .help = "Send multicast frames" },
};
/* clang-format on */

static void refuse_mixed_forms(struct draft *draft)
{
	static const char *const by_side[] = { "local_mac", "remote_mac", "local_ip",
					       "remote_ip", "local_port", "remote_port" };
	static const char *const by_direction[] = { "source_mac", "dest_mac",	 "source_ip",
						    "dest_ip",	  "source_port", "dest_port" };
	bool has_direction = false;

	for (size_t i = 0; i < ARRAY_LENGTH(by_direction); i++)
		has_direction |= config_has(&draft->config, by_direction[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(by_side); i++)
		refuse_if(draft, by_side[i], has_direction,
			  "cannot be mixed with the --source and --dest options");
}

static void fill_address(struct raw_address *address, const struct raw_end *end)
{
	address->has_ip = end->ip.family != 0;
	memcpy(address->ip, end->ip.bytes, sizeof(address->ip));
	address->port = end->port;
}

static void refuse_ports(struct draft *draft, const char *first, const char *second)
{
	static const char incomplete[] = "needs the other side's port, and both IP addresses";
	const struct raw_config *raw = &draft->config.raw;
	bool addressed = raw->source.has_ip && raw->destination.has_ip;

	refuse_if(draft, first, !addressed || !config_has(&draft->config, second), incomplete);
	refuse_if(draft, second, !addressed || !config_has(&draft->config, first), incomplete);
}

static void resolve_headers(struct draft *draft)
{
	static const char *const ips[] = { "local_ip", "remote_ip", "source_ip", "dest_ip" };
	struct config *config = &draft->config;
	struct raw_config *raw = &config->raw;
	const struct raw_end *ours = &draft->raw_local, *theirs = &draft->raw_remote;
	bool ipv4, ipv6;

	if (!ours->ip.family && !theirs->ip.family) {
		ours = config_is_active(config) ? &draft->raw_client : &draft->raw_server;
		theirs = config_is_active(config) ? &draft->raw_server : &draft->raw_client;
	}
	fill_address(&raw->source, ours);
	fill_address(&raw->destination, theirs);

	ipv4 = ours->ip.family == AF_INET || theirs->ip.family == AF_INET;
	ipv6 = ours->ip.family == AF_INET6 || theirs->ip.family == AF_INET6;
	raw->network = ipv6 ? RAW_IPV6 : ipv4 ? RAW_IPV4 : RAW_NO_IP;
	for (size_t i = 0; i < ARRAY_LENGTH(ips); i++)
		refuse_if(draft, ips[i], ipv4 && ipv6, "must be of the other address's family");
	refuse_if(draft, "raw_ipv6", ipv4, "needs IPv6 addresses");
	drop_if(draft, "raw_ipv6", !ipv4 && !ipv6, "has no effect without IP addresses");

	refuse_ports(draft, "local_port", "remote_port");
	refuse_ports(draft, "source_port", "dest_port");
	if (config_has(config, "local_port") || config_has(config, "source_port"))
		raw->protocol = config_has(config, "tcp") ? RAW_TCP : RAW_UDP;
	refuse_if(draft, "tcp", raw->protocol == RAW_NO_PORTS,
		  "needs both ports and both IP addresses");
	raw->vlan |= config_has(config, "vlan_pcp");
}

static void warn_of_missing_fields(struct draft *draft)
{
	static const char *const of_ip[] = { "tos", "tclass", "hop_limit" };
	const struct config *config = &draft->config;

	warn_if(draft, "tclass", config->path.tos != UNSET,
		"has no effect with --tos, which sets the same byte");
	for (size_t i = 0; i < ARRAY_LENGTH(of_ip); i++)
		warn_if(draft, of_ip[i], config->raw.network == RAW_NO_IP,
			"has no effect without IP addresses");
	warn_if(draft, "flow_label", config->raw.network != RAW_IPV6,
		"has no effect without IPv6 addresses");
}

static void resolve_frame_size(struct draft *draft)
{
	uint32_t *size = &draft->config.workload.sizes[0];

	refuse_if(draft, "mtu",
		  draft->mtu_bytes < SMALLEST_FRAME_BYTES || draft->mtu_bytes > JUMBO_FRAME_BYTES,
		  "takes a size from 64 to 9600 bytes for raw Ethernet");
	const uint32_t largest_bytes = draft->mtu_bytes ? draft->mtu_bytes : STANDARD_FRAME_BYTES;
	warn_if(draft, "size", *size < SMALLEST_FRAME_BYTES, "is raised to 64, the smallest frame");
	warn_if(draft, "size", *size > largest_bytes, "is cut to --mtu, the largest frame");
	*size = MIN(MAX(*size, SMALLEST_FRAME_BYTES), largest_bytes);
}

static void resolve_flows(struct draft *draft)
{
	const struct workload *workload = &draft->config.workload;
	const struct raw_config *raw = &draft->config.raw;
	bool counted = workload->end == END_BY_COUNT;

	refuse_if(draft, "flows_burst", raw->flows_burst > 1 && raw->flows == 1,
		  "needs --flows above 1");
	refuse_if(draft, "reply_every", counted && raw->reply_every > workload->iterations,
		  "must be at most --iters");
	if (raw->flows == 1)
		return;
	refuse_if(draft, "flows", raw->protocol == RAW_NO_PORTS,
		  "needs both ports and both IP addresses");
	refuse_if(draft, "flows",
		  MAX(raw->source.port, raw->destination.port) + raw->flows - 1 > UINT16_MAX,
		  "would count the ports up past 65535");
	refuse_if(draft, "flows", workload->bidirectional, "cannot be used with --bidirectional");
	refuse_if(draft, "flows",
		  counted && workload->iterations < (uint64_t)raw->flows * raw->flows_burst,
		  "times --flows_burst must be at most --iters");
}

static void resolve(struct draft *draft)
{
	const struct config *config = &draft->config;
	const struct raw_config *raw = &config->raw;
	bool answers = config->workload.test == TEST_RAW_LAT;

	if (!test_is_raw(config->workload.test))
		return;
	require(draft, "server", !raw->client, "or --client is needed");
	refuse_if(draft, "server", raw->client, "cannot be used with --client");
	require(draft, "local_mac", !raw->source.has_mac, "or --source_mac is needed");
	require(draft, "remote_mac",
		!raw->destination.has_mac &&
			(answers || (config_is_active(config) && !raw->multicast)),
		"or --dest_mac is needed");
	refuse_if(draft, "raw_mcast", config->workload.bidirectional,
		  "cannot be used with --bidirectional");
	refuse_mixed_forms(draft);
	resolve_headers(draft);
	warn_of_missing_fields(draft);
	resolve_frame_size(draft);
	resolve_flows(draft);
}

const struct option_group raw_options = { "Raw Ethernet", rows, ARRAY_LENGTH(rows), resolve };
