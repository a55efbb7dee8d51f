#include "options/table.h"

#include "base/compiler.h"
#include "base/units.h"

#include <sys/param.h>

#define MAX_TX_DEPTH 15000
#define MAX_RX_DEPTH 16384
#define MOST_DRAINED_BYTES GIB
#define RECEIVING_TESTS (SEND_TESTS | WRITE_TESTS | RAW_TESTS)

/* The defaults are stock's, so that figures on hardware compare. */
#define STREAM_TX_DEPTH 128
#define DEFAULT_RX_DEPTH 512
#define LOSSY_RX_DEPTH 16000
#define SHORT_RUN_SRQ_DEPTH 100
#define DEFAULT_MODERATION 100
#define LARGE_MESSAGE_BYTES 8192
#define DYNAMIC_POLLING_ITERATIONS 3000

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "tx-depth", .key = 't', .argument = "N", INTEGER(queue.tx_depth, 1, MAX_TX_DEPTH),
	  .default_words = "128 for bandwidth, 1 for latency", .tests = ALL_TESTS, .scope = SCOPE_INHERITED,
	  .help = "Requests that each QP may have in flight" },
	{ .name = "rx-depth", .key = 'r', .argument = "N", INTEGER(queue.rx_depth, 1, MAX_RX_DEPTH),
	  .default_words = "512", .tests = RECEIVING_TESTS, .scope = SCOPE_INHERITED,
	  .help = "Receives kept posted on each QP, or on the shared queue" },
	{ .name = "cq-mod", .key = 'Q', .argument = "N", INTEGER(queue.cq_moderation, 1, 1024),
	  .default_words = "100, or 1 for messages above 8 KiB",
	  .tests = STREAM_TESTS, .scope = SCOPE_INHERITED,
	  .help = "Ask for one completion for this many requests" },
	{ .name = "post_list", .key = 'l', .argument = "N", INTEGER(queue.post_list, 1, MAX_TX_DEPTH),
	  .preset = "1", .tests = STREAM_TESTS, .strict = true, .scope = SCOPE_INHERITED,
	  .help = "Requests to post in one call" },
	{ .name = "recv_post_list", .argument = "N", INTEGER(queue.recv_post_list, 1, MAX_RX_DEPTH),
	  .preset = "1", .tests = STREAM_TESTS & RECEIVING_TESTS, .scope = SCOPE_INHERITED,
	  .help = "Receives to post in one call" },
	{ .name = "inline_size", .key = 'I', .argument = "SIZE", .type = &value_size,
	  CONFIG(queue.inline_bytes), .max = 1024,
	  .default_words = "0 for bandwidth, by the device for latency",
	  .tests = RECEIVING_TESTS, .strict = true,
	  .help = "Copy messages up to this size into the request" },
	{ .name = "outs", .key = 'o', .argument = "N", INTEGER(queue.outstanding_reads, -1, 65535),
	  .default_words = "the devices' limit", .tests = READ_TESTS | ATOMIC_TESTS, .strict = true,
	  .help = "Reads or atomics that each QP may have in flight" },
	{ .name = "events", .key = 'e', FLAG(queue.events), .tests = IB_TESTS,
	  .help = "Sleep until a completion arrives, in place of polling" },
	{ .name = "vector", .key = 'X', .argument = "N", INTEGER(queue.vector, 0, 2048),
	  .preset = "0", .tests = IB_TESTS,
	  .help = "Interrupt vector for --events" },
	{ .name = "use-srq", FLAG(queue.srq), .tests = RECEIVING_TESTS, .strict = true,
	  .help = "Receive through a shared queue" },
	{ .name = "cqe_poll", .argument = "N", INTEGER(queue.poll_batch, 1, 65535),
	  .default_words = "as many as are ready; 16 in short runs",
	  .tests = BANDWIDTH_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Completions to fetch in one poll" },
	{ .name = "disable_dynamic_polling", .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Fetch a fixed number of completions in each poll" },
	{ .name = "use_old_post_send", FLAG(queue.old_post_send), .tests = ALL_TESTS,
	  .help = "Post with ibv_post_send, even where the device has the ibv_wr calls" },
	{ .name = "no_lock", FLAG(queue.no_lock), .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Create the queues in a thread domain, so that the provider takes no locks" },
	{ .name = "no_enhanced_reorder", .alias = "no_ddp", FLAG(queue.no_enhanced_reorder),
	  .tests = IB_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Do not let an mlx5 device use up receives out of order" },
	{ .name = "wait_destroy", SECONDS(queue.wait_destroy_ns, 0), .tests = ALL_TESTS,
	  .help = "Pause for this long before releasing the queues" },
};
/* clang-format on */

static uint32_t at_most_iterations(const struct workload *workload, uint32_t depth)
{
	return workload->end == END_BY_COUNT ? (uint32_t)MIN(depth, workload->iterations) : depth;
}

static bool all_sizes_are_large(const struct workload *workload)
{
	for (uint32_t i = 0; i < workload->size_count; i++)
		if (workload->sizes[i] <= LARGE_MESSAGE_BYTES)
			return false;
	return true;
}

static uint32_t default_moderation(const struct config *config)
{
	const struct workload *workload = &config->workload;

	if (workload->transport == TRANSPORT_SRD || !(STREAM_TESTS & TEST_BIT(workload->test)))
		return 1;
	if (config->queue.post_list > 1)
		return config->queue.post_list;
	if (all_sizes_are_large(workload) &&
	    (!config->queue.events || workload->end != END_BY_COUNT) &&
	    workload->transport != TRANSPORT_UD)
		return 1;
	return DEFAULT_MODERATION;
}

/* Between timed runs the queue must drain, so it holds no more than a link can need. */
static uint32_t default_stream_depth(const struct workload *workload)
{
	uint64_t smallest = UINT32_MAX;

	if (workload->end != END_BY_TIME || workload_is_last_run(workload, 0))
		return STREAM_TX_DEPTH;
	for (uint32_t i = 0; i < workload->size_count; i++)
		smallest = MIN(smallest, MAX(workload->sizes[i], 1));
	return (uint32_t)MIN(MAX(MOST_DRAINED_BYTES / smallest, 2), STREAM_TX_DEPTH);
}

static void resolve_sending(struct draft *draft)
{
	const struct workload *workload = &draft->config.workload;
	struct queue_config *queue = &draft->config.queue;
	bool streams = STREAM_TESTS & TEST_BIT(workload->test);

	drop_if(draft, "cq-mod", workload->transport == TRANSPORT_SRD && queue->cq_moderation > 1,
		"has no effect on SRD, which completes every request");
	if (!queue->tx_depth)
		queue->tx_depth =
			streams ? MAX(default_stream_depth(workload), queue->post_list) : 1;
	warn_if(draft, "post_list", queue->post_list > queue->tx_depth, "is cut to --tx-depth");
	warn_if(draft, "cq-mod", queue->cq_moderation > queue->tx_depth, "is cut to --tx-depth");

	queue->tx_depth = at_most_iterations(workload, queue->tx_depth);
	queue->post_list = MIN(queue->post_list, queue->tx_depth);
	if (!queue->cq_moderation)
		queue->cq_moderation = default_moderation(&draft->config);
	queue->cq_moderation = MIN(queue->cq_moderation, queue->tx_depth);
}

static void resolve_receiving(struct draft *draft)
{
	const struct workload *workload = &draft->config.workload;
	struct queue_config *queue = &draft->config.queue;
	bool receives = workload_is_two_sided(workload);
	bool unacknowledged =
		workload->transport == TRANSPORT_UD || workload->transport == TRANSPORT_UC;

	drop_if(draft, "rx-depth", !receives, "has no effect without --write_with_imm");
	drop_if(draft, "recv_post_list", !receives && queue->recv_post_list > 1,
		"has no effect without --write_with_imm");
	yield_if(draft, "use-srq", !receives, "needs --write_with_imm");
	queue->srq |= workload->transport == TRANSPORT_XRC || workload->transport == TRANSPORT_DC;

	if (!queue->rx_depth)
		queue->rx_depth = receives ? MAX(DEFAULT_RX_DEPTH, queue->recv_post_list) : 1;
	warn_if(draft, "recv_post_list", queue->recv_post_list > queue->rx_depth,
		"is cut to --rx-depth");
	warn_if(draft, "recv_post_list", workload->validate && queue->recv_post_list > 1,
		"has no effect with --data_validation, which posts receives singly");
	warn_if(draft, "rx-depth", queue->srq && queue->rx_depth < workload->qps,
		"is raised, so that the shared queue holds a receive for each QP");
	queue->rx_depth = at_most_iterations(workload, queue->rx_depth);
	if (workload->end == END_BY_COUNT && unacknowledged && queue->rx_depth == DEFAULT_RX_DEPTH)
		queue->rx_depth = at_most_iterations(workload, LOSSY_RX_DEPTH);
	if (workload->end == END_BY_COUNT && queue->srq &&
	    workload->iterations <= SHORT_RUN_SRQ_DEPTH)
		queue->rx_depth = SHORT_RUN_SRQ_DEPTH;
	if (queue->srq)
		queue->rx_depth = MAX(queue->rx_depth, workload->qps);
	if (!workload->sweep && workload->end != END_NEVER)
		queue->rx_depth += queue->rx_depth % 2;
	queue->recv_post_list = MIN(queue->recv_post_list, queue->rx_depth);
}

static void resolve_polling(struct draft *draft)
{
	const struct workload *workload = &draft->config.workload;
	struct queue_config *queue = &draft->config.queue;
	bool fixed = workload->latency || config_has(&draft->config, "disable_dynamic_polling") ||
		     (workload->end == END_BY_COUNT &&
		      workload->iterations < DYNAMIC_POLLING_ITERATIONS) ||
		     (workload->bidirectional && workload->verb == VERB_SEND);

	if (fixed && !queue->poll_batch)
		queue->poll_batch = workload->qps > 2048 && all_sizes_are_large(workload) ? 64 : 16;
	yield_if(draft, "events", workload_polls_memory(workload),
		 "needs --write_with_imm, as a plain write arrives without a completion");
	yield_if(draft, "vector", !queue->events && queue->vector, "needs --events");
}

static void resolve(struct draft *draft)
{
	struct config *config = &draft->config;
	struct queue_config *queue = &config->queue;
	bool srd = config->workload.transport == TRANSPORT_SRD;

	resolve_sending(draft);
	resolve_receiving(draft);
	resolve_polling(draft);
	if (config->raw.forward)
		queue->cq_moderation = MIN(queue->cq_moderation, queue->rx_depth);
	if (queue->outstanding_reads <= 0)
		queue->outstanding_reads = UNSET;
	drop_if(draft, "use_old_post_send", srd && config->workload.verb != VERB_SEND,
		"has no effect on SRD's reads and writes, which need the ibv_wr calls");
	drop_if(draft, "outs", srd, "has no effect on SRD, where --tx-depth limits the reads");
	yield_if(draft, "use_old_post_send", config->workload.transport == TRANSPORT_DC,
		 "cannot post on DC");
	queue->old_post_send |= test_is_raw(config->workload.test);
}

const struct option_group queue_options = { "Queues", rows, ARRAY_LENGTH(rows), resolve };
