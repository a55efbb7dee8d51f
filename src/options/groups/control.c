#include "options/table.h"

#include "base/compiler.h"
#include "base/units.h"

#include <string.h>

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "port", .key = 'p', .argument = "PORT", INTEGER(control.port, 0, 65535),
	  .preset = "18515", .tests = IB_TESTS,
	  .help = "Port of the control connection; with 0 a server picks a free one, and prints it" },
	{ .name = "loopback", FLAG(control.loopback), .served = SERVED_NEVER,
	  .tests = IB_TESTS, .strict = true, .origin = ORIGIN_OURS,
	  .help = "Run both ends on this host" },
	{ .name = "rdma_cm", .key = 'R', FLAG(control.rdma_cm_qps), .served = SERVED_ALWAYS,
	  .tests = IB_TESTS, .strict = true, .scope = SCOPE_WORKLOAD,
	  .help = "Connect everything through rdma_cm; give it to both sides" },
	{ .name = "comm_rdma_cm", .key = 'z', FLAG(control.over_rdma_cm),
	  .tests = IB_TESTS, .strict = true,
	  .help = "Make only the control connection through rdma_cm; give it to both sides" },
	{ .name = "bind_source_ip", .argument = "ADDRESS", .type = &value_ip_text,
	  CONFIG(control.source_ip), .tests = IB_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Local address of the control connection" },
	{ .name = "ipv6-addr", FLAG(control.ipv6), .tests = IB_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Make the control connection over IPv6" },
	{ .name = "connectionless", FLAG(control.connectionless), .served = SERVED_NEVER,
	  .tests = TEST_BIT(TEST_SEND_BW), .strict = true, .origin = ORIGIN_NEW_STOCK,
	  .help = "Receive multicast with no control connection; for a server with --mcg and --run_infinitely" },
	{ .name = "timeout", SECONDS(control.timeout_ns, NS_PER_MS), .preset = "10s",
	  .tests = ALL_TESTS, .origin = ORIGIN_OURS,
	  .help = "Give up when the peer or the path makes no progress for this long" },
	{ .name = "connect-timeout", SECONDS(control.connect_timeout_ns, 0), .preset = "5s",
	  .tests = IB_TESTS, .served = SERVED_NEVER, .origin = ORIGIN_OURS,
	  .help = "How long a client keeps trying a server that is not listening yet" },
};
/* clang-format on */

static void resolve_loopback(struct draft *draft)
{
	struct control_config *control = &draft->config.control;

	refuse_if(draft, "loopback", control->host && !control->over_rdma_cm,
		  "takes a host only with rdma_cm, as the address of this host's RDMA interface");
	if (!control->loopback || draft->config.given.adopted)
		return;
	if (!control->host)
		control->host = control->ipv6 ? "::1" : "127.0.0.1";
	if (!config_has(&draft->config, "port"))
		control->port = 0;
}

static void resolve(struct draft *draft)
{
	struct control_config *control = &draft->config.control;
	const struct workload *workload = &draft->config.workload;

	control->over_rdma_cm |= control->rdma_cm_qps;
	control->ipv6 |= control->source_ip && strchr(control->source_ip, ':');
	refuse_if(
		draft, "port", !control->port && control->host && !control->loopback,
		"0 is for a server; a client takes the port that the server printed, from 1 to 65535");
	resolve_loopback(draft);
	warn_if(draft, "connect-timeout", !control->host && !control->loopback,
		"has an effect only on a client");

	refuse_if(draft, "rdma_cm",
		  workload->transport != TRANSPORT_RC && workload->transport != TRANSPORT_UD,
		  "connects only RC and UD; --comm_rdma_cm works with every transport");
	refuse_if(draft, "rdma_cm", workload->multicast, "cannot be used with --mcg");
	refuse_if(draft, "rdma_cm", workload->dual_port, "cannot be used with --dualport");
	refuse_if(draft, "connectionless",
		  control->host || !workload->multicast || workload->end != END_NEVER ||
			  workload->reversed,
		  "is for a receiving server with --mcg and --run_infinitely");
	refuse_if(draft, "connectionless", workload->validate,
		  "cannot be used with --data_validation");
}

const struct option_group control_options = { "Connection", rows, ARRAY_LENGTH(rows), resolve };
