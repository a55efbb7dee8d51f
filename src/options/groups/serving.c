#include "options/table.h"

#include "base/compiler.h"
#include "base/units.h"

#include <sys/param.h>

#define QUEUE_ENTRY_BYTES 128	  /* a request and its completion */
#define SLOT_OVERHEAD_BYTES 65536 /* headers, and alignment to the largest common page */
#define MAX_MEMORY_BYTES 0x1p62

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "keep-serving", FLAG(serving.keep_serving),
	  .tests = IB_TESTS, .strict = true, .origin = ORIGIN_OURS,
	  .help = "Take client after client, each with its own workload" },
	{ .name = "max-clients", .argument = "N", INTEGER(serving.max_clients, 1, 128),
	  .preset = "16", .tests = IB_TESTS, .origin = ORIGIN_OURS,
	  .help = "Clients that --keep-serving takes at once" },
	{ .name = "max-qps", .argument = "N", INTEGER(serving.max_qps, 1, 32768),
	  .preset = "16384", .tests = IB_TESTS, .origin = ORIGIN_OURS,
	  .help = "QPs that a client may ask for" },
	{ .name = "max-threads", .argument = "N", INTEGER(serving.max_threads, 1, 1024),
	  .preset = "64", .tests = IB_TESTS, .origin = ORIGIN_OURS,
	  .help = "Threads that a client may ask for" },
	{ .name = "max-memory", .argument = "SIZE", .type = &value_size,
	  CONFIG(serving.max_memory_bytes), .min = 1, .max = MAX_MEMORY_BYTES, .preset = "4G",
	  .default_words = "4G, or what the server's own options need",
	  .tests = IB_TESTS, .origin = ORIGIN_OURS,
	  .help = "Memory that a client may ask for" },
};
/* clang-format on */

uint64_t config_queue_bytes(const struct config *config)
{
	uint64_t qps = config->workload.qps;
	uint64_t receive_queues = config->queue.srq ? config->placement.threads : qps;

	return (qps * config->queue.tx_depth + receive_queues * config->queue.rx_depth) *
	       QUEUE_ENTRY_BYTES;
}

/* No less than this config's own run takes. Checked data needs a slot for each message in flight.
 */
static uint64_t own_memory_bytes(const struct config *config)
{
	const struct workload *workload = &config->workload;
	double slots =
		workload->validate ? 2.0 * (config->queue.tx_depth + config->queue.rx_depth) : 4;
	double slot_bytes = (double)workload_largest_size(workload) + workload->load_size_bytes +
			    SLOT_OVERHEAD_BYTES;
	double bytes = workload->qps * slots * slot_bytes + (double)config_queue_bytes(config);

	return (uint64_t)MIN(bytes, MAX_MEMORY_BYTES);
}

static void resolve(struct draft *draft)
{
	static const char for_server[] = "has an effect only on a server";
	struct config *config = &draft->config;
	struct serving_config *serving = &config->serving;
	bool client = config->control.host && !config->control.loopback;

	serving->keep_serving |= config->given.program == TEST_ANY;
	refuse_if(draft, "keep-serving", config->control.host || config->control.connectionless,
		  "is for a server that waits for clients");
	drop_if(draft, "max-clients", !serving->keep_serving,
		"has no effect without --keep-serving");
	drop_if(draft, "max-clients", config->control.over_rdma_cm,
		"has no effect over rdma_cm, where clients are served in turn");
	drop_if(draft, "max-qps", client, for_server);
	drop_if(draft, "max-threads", client, for_server);
	drop_if(draft, "max-memory", client, for_server);
	if (config->given.adopted)
		return;

	refuse_if(draft, "max-qps", serving->max_qps < config->workload.qps,
		  "is below the QPs that the other options ask for");
	refuse_if(draft, "max-threads", serving->max_threads < config->placement.threads,
		  "is below the threads that the other options ask for");
	serving->max_qps = MAX(serving->max_qps, config->workload.qps);
	serving->max_threads = MAX(serving->max_threads, config->placement.threads);
	if (!config_has(config, "max-memory"))
		serving->max_memory_bytes =
			MAX(serving->max_memory_bytes, own_memory_bytes(config));
}

const struct option_group serving_options = { "Server", rows, ARRAY_LENGTH(rows), resolve };
