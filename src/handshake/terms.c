#include "handshake/terms.h"

#include "base/failure.h"
#include "base/units.h"
#include "handshake/protocol.h"

#include <sys/param.h>
#include <unistd.h>

#define USUAL_CACHE_LINE_BYTES 64

/* These size buffers and strides. The largest real ones are 256 KiB and 256 bytes. */
#define LARGEST_CYCLE_BYTES MIB
#define LARGEST_CACHE_LINE_BYTES KIB

struct terms terms_ours(const struct adapters *adapters, const struct config *config)
{
	long line_bytes = sysconf(_SC_LEVEL1_DCACHE_LINESIZE);
	struct terms terms = {
		.cycle_bytes = (uint32_t)sysconf(_SC_PAGESIZE),
		.cache_line_bytes = line_bytes > 0 ? (uint32_t)line_bytes : USUAL_CACHE_LINE_BYTES,
		.mtu = IBV_MTU_4096,
		.largest_message_bytes = UINT32_MAX,
		.max_reads = UINT32_MAX,
		.reorders = adapters_can_reorder(adapters, config),
	};

	for (uint32_t d = 0; d < adapters->count; d++) {
		const struct device *device = &adapters->devices[d];

		terms.max_reads =
			MIN(terms.max_reads, (uint32_t)device->attr.orig_attr.max_qp_rd_atom);
		for (uint32_t p = 0; p < device->port_count; p++) {
			terms.mtu = MIN(terms.mtu, device->ports[p].mtu);
			terms.largest_message_bytes =
				MIN(terms.largest_message_bytes, device->ports[p].attr.max_msg_sz);
		}
	}
	return terms;
}

static int check_size(const struct peer *peer, const char *what, uint32_t bytes, uint64_t most)
{
	if (bytes && powerof2(bytes) && bytes <= most)
		return 0;
	return fail(STATUS_SETUP, "%s gives its %s as %u bytes; we take a power of two up to %ju",
		    peer_name(peer).text, what, bytes, (uintmax_t)most);
}

static int fit_sizes(struct config *config, uint32_t mtu, uint32_t largest_message_bytes)
{
	const struct workload *workload = &config->workload;

	if (workload->transport == TRANSPORT_UD)
		return config_fit_sizes(config, mtu_to_bytes(mtu), "the path's MTU");
	/* On EFA the port's limit holds only for sends. */
	if (workload->transport == TRANSPORT_SRD && workload->verb != VERB_SEND)
		return 0;
	return config_fit_sizes(config, largest_message_bytes, "the port's largest message");
}

int terms_settle(struct peer *peer, struct config *config, struct adapters *adapters,
		 const struct terms *theirs)
{
	struct terms ours = terms_ours(adapters, config);
	uint32_t mtu = MIN(ours.mtu, theirs->mtu);

	if (check_size(peer, "page size", theirs->cycle_bytes, LARGEST_CYCLE_BYTES) ||
	    check_size(peer, "cache line", theirs->cache_line_bytes, LARGEST_CACHE_LINE_BYTES))
		return -1;
	peer->cycle_bytes = MAX(ours.cycle_bytes, theirs->cycle_bytes);
	peer->cache_line_bytes = MAX(ours.cache_line_bytes, theirs->cache_line_bytes);
	peer->max_reads = theirs->max_reads;
	peer->reorders = ours.reorders && theirs->reorders;
	for (uint32_t d = 0; d < adapters->count; d++)
		for (uint32_t p = 0; p < adapters->devices[d].port_count; p++)
			adapters->devices[d].ports[p].mtu = mtu;
	adapters_fit_config(adapters, config);
	return fit_sizes(config, mtu,
			 MIN(ours.largest_message_bytes, theirs->largest_message_bytes));
}
