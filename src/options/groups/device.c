#include "options/table.h"

#include "base/compiler.h"
#include "base/units.h"

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "ib-dev", .key = 'd', .argument = "DEVICES", .type = &value_devices, CONFIG(device),
	  .default_words = "the first whose port is active", .tests = ALL_TESTS,
	  .help = "RDMA device; a bandwidth test takes a list, and drives them all" },
	{ .name = "ib-port", .key = 'i', .argument = "N", INTEGER(device.port, 1, 255),
	  .preset = "1", .tests = ALL_TESTS,
	  .help = "Port of the device" },
	{ .name = "gid-index", .key = 'x', .argument = "N", INTEGER(device.gid_index, 0, 255),
	  .default_words = "none on InfiniBand, otherwise by the route to the peer",
	  .tests = IB_TESTS, .strict = true,
	  .help = "Entry of the GID table to send from" },
	{ .name = "ipv6", FLAG(device.prefer_ipv6_gid), .tests = IB_TESTS,
	  .help = "Prefer an IPv6 GID" },
	{ .name = "mtu", .key = 'm', .argument = "SIZE", .type = &value_size, DRAFT(mtu_bytes),
	  .min = 1, .max = 65536, .default_words = "the port's; 1518 for raw Ethernet", .tests = ALL_TESTS,
	  .help = "Path MTU: 256, 512, 1024, 2048 or 4096; for raw Ethernet the largest frame, from 64 to 9600" },
	{ .name = "force-link", .argument = "TYPE", CONFIG(device.forced_link),
	  CHOICES({ "IB", LINK_INFINIBAND }, { "InfiniBand", LINK_INFINIBAND },
		  { "Ethernet", LINK_ETHERNET }),
	  .tests = ALL_TESTS,
	  .help = "Take the link for IB or Ethernet, whatever the port reports" },
	{ .name = "sl", .key = 'S', .argument = "N", INTEGER(path.service_level, 0, 15),
	  .default_words = "0", .tests = ALL_TESTS,
	  .help = "Service level" },
	{ .name = "tclass", .argument = "N", INTEGER(path.traffic_class, 0, 255),
	  .default_words = "0", .tests = ALL_TESTS,
	  .help = "Traffic class in the routing header" },
	{ .name = "tos", .key = 'T', .argument = "N", INTEGER(path.tos, 0, 255), .tests = ALL_TESTS,
	  .help = "IP type of service, with --rdma_cm or raw Ethernet" },
	{ .name = "flow_label", .argument = "LABELS", .type = &value_flow_labels, CONFIG(path),
	  .tests = ALL_TESTS,
	  .help = "Flow labels, dealt to the QPs in turn" },
	{ .name = "qp-timeout", .key = 'u', .argument = "N", INTEGER(path.qp_timeout, 0, 31),
	  .default_words = "14", .tests = IB_TESTS,
	  .help = "Wait 4.096 us times 2 to this power for an acknowledgement" },
	{ .name = "retry_count", .argument = "N", INTEGER(path.retry_count, 0, 7),
	  .preset = "7", .tests = IB_TESTS,
	  .help = "Times that a QP sends again before it gives up" },
	{ .name = "pkey_index", .argument = "N", INTEGER(path.pkey_index, 0, 65535),
	  .preset = "0", .tests = IB_TESTS,
	  .help = "Entry of the partition key table" },
	{ .name = "dlid", .argument = "LID", INTEGER(path.dlid, 0, 65535), .tests = IB_TESTS,
	  .help = "Send to this LID in place of the peer's" },
	{ .name = "MGID", .key = 'M', .argument = "GID", .type = &value_gid, CONFIG(path.mgid),
	  .preset = "255:1:0:0:0:2:201:133:0:0:0:0:0:0:0:0", .tests = SEND_TESTS,
	  .help = "Address of the group for --mcg; on RoCE the default is one of the GID's IP version" },
};
/* clang-format on */

static void resolve(struct draft *draft)
{
	static const char unacknowledged[] = "has an effect only on RC, XRC and DC";
	struct config *config = &draft->config;
	const struct workload *workload = &config->workload;
	uint32_t mtu = draft->mtu_bytes;
	bool resends = workload->load_size_bytes || !(transport_is_lossy(workload->transport) ||
						      workload->transport == TRANSPORT_SRD);
	bool one_device_only = workload->latency || test_is_raw(workload->test);

	if (!test_is_raw(workload->test)) {
		drop_if(draft, "mtu", mtu < 256 || mtu > 4096 || (mtu & (mtu - 1)),
			"is not 256, 512, 1024, 2048 or 4096");
		config->device.mtu_bytes = mtu;
		yield_if(draft, "tos", !config->control.rdma_cm_qps,
			 "needs --rdma_cm; without that, --tclass sets the same byte");
	}
	drop_if(draft, "ib-port", workload->dual_port && config->device.port != 1,
		"has no effect with --dualport, which uses ports 1 and 2");
	drop_if(draft, "ipv6", config->device.gid_index != UNSET, "has no effect with --gid-index");
	drop_if(draft, "MGID", !workload->multicast, "has no effect without --mcg");
	config->path.has_mgid = config_has(config, "MGID");

	warn_if(draft, "qp-timeout", !resends, unacknowledged);
	warn_if(draft, "retry_count", !resends && !config->control.over_rdma_cm, unacknowledged);
	refuse_if(draft, "ib-dev", workload->dual_port && config->device.count > 1,
		  "takes one device with --dualport");

	/* A server with more devices than its client has QPs leaves some idle. */
	if (config->given.adopted || config->device.count < 2)
		return;
	refuse_if(draft, "ib-dev", one_device_only, "takes one device in this test");
	refuse_if(draft, "ib-dev", config->device.count > workload->qps,
		  "names more devices than --qp gives QPs");
	refuse_if(draft, "ib-dev", config->control.rdma_cm_qps,
		  "takes one device with --rdma_cm, where the route decides it");
}

const struct option_group device_options = { "Device and path", rows, ARRAY_LENGTH(rows), resolve };
