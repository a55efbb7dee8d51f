/* The protocol of a test with no control channel: there is nothing to say, and nothing is heard. */
#include "handshake/protocol.h"
#include "handshake/terms.h"

static int nothing_to_do(struct peer *)
{
	return 0;
}

static int begin_run(struct peer *peer, uint32_t)
{
	return nothing_to_do(peer);
}

static int attend(struct peer *peer, struct peer_news *)
{
	return nothing_to_do(peer);
}

static const struct protocol absent_protocol = {
	.exchange_addresses = nothing_to_do,
	.confirm = nothing_to_do,
	.begin_run = begin_run,
	.attend = attend,
};

int peer_do_without(struct peer *peer, struct config *config, struct adapters *adapters)
{
	struct terms ours = terms_ours(adapters, config);

	*peer = (struct peer){
		.config = config,
		.adapters = adapters,
		.protocol = &absent_protocol,
		.cycle_bytes = ours.cycle_bytes,
		.cache_line_bytes = ours.cache_line_bytes,
		.facts = { .device_numa_node = -1, .cpu_numa_node = -1 },
	};
	if (config->workload.transport != TRANSPORT_UD)
		return 0;
	return config_fit_sizes(config, mtu_to_bytes(adapters->devices[0].ports[0].mtu), "the MTU");
}
