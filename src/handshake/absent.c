/* The protocol of a test with no control channel: there is nothing to say, and nothing is heard. */
#include "handshake/protocol.h"

#include <unistd.h>

#define COMMON_LINE_BYTES 64

static int nothing_to_do(struct peer *peer)
{
	(void)peer;
	return 0;
}

static int begin_run(struct peer *peer, uint32_t index)
{
	(void)index;
	return nothing_to_do(peer);
}

static int attend(struct peer *peer, struct peer_news *news)
{
	(void)news;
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
	*peer = (struct peer){
		.config = config,
		.adapters = adapters,
		.protocol = &absent_protocol,
		.cycle_bytes = (uint32_t)sysconf(_SC_PAGESIZE),
		.cache_line_bytes = COMMON_LINE_BYTES,
		.facts = { .device_numa_node = -1, .cpu_numa_node = -1 },
	};
	if (config->workload.transport != TRANSPORT_UD)
		return 0;
	return config_fit_sizes(config, mtu_to_bytes(adapters->devices[0].ports[0].mtu), "the MTU");
}
