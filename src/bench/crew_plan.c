/* What each worker is to hold, and its opening and closing. */
#include "bench/crew.h"

#include "base/allocate.h"
#include "base/failure.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define LOAD_DEPTH 128
#define MAX_KEPT_SAMPLES UINT64_C(250000000)

static uint64_t samples_to_keep(const struct config *config)
{
	bool listed = config->output.sorted_samples || config->output.unsorted_samples;

	return listed && config->workload.end == END_BY_COUNT ? config->workload.iterations : 0;
}

int worker_finish_plan(struct worker *worker, const struct crew_terms *terms)
{
	struct endpoint_plan *plan = &worker->plan;
	const struct workload *workload = plan->workload;

	worker->layout =
		layout_plan(workload, plan->queue->rx_depth, terms->cycle_bytes, terms->line_bytes);
	if (test_is_raw(workload->test) && raw_plan(&worker->layout, plan->config))
		return -1;
	plan->stock_peer = terms->stock_peer;
	plan->source_bytes = worker->layout.source_bytes;
	plan->sink_bytes = worker->layout.sink_bytes;
	plan->alignment = terms->cycle_bytes;
	plan->probes = workload_is_ping_pong(workload) && transport_is_lossy(workload->transport) &&
		       !terms->stock_peer;
	plan->mailboxes = credit_kind_of(plan) != CREDITS_NONE;
	plan->peer_max_reads = terms->peer_max_reads;
	plan->peer_reorders = terms->peer_reorders;
	return 0;
}

static struct endpoint_plan plan_share(struct crew *crew, const struct config *config,
				       struct adapters *adapters, uint32_t index)
{
	uint32_t qps = config->workload.qps;
	uint32_t first = (uint32_t)((uint64_t)qps * index / crew->measuring);
	uint32_t count = (uint32_t)((uint64_t)qps * (index + 1) / crew->measuring) - first;

	return (struct endpoint_plan){
		.config = config,
		.workload = &crew->workload,
		.queue = &config->queue,
		.device = &adapters->devices[index % adapters->count],
		.connection_count = count,
		.first_index = first,
		.sender_count = config_sends(config) ? count : 0,
		.target_count = config_is_target(config) ? count : 0,
		.own_thread_domain = crew->count > 1,
	};
}

static struct endpoint_plan plan_load(struct crew *crew, const struct config *config,
				      struct adapters *adapters)
{
	crew->load_workload = (struct workload){
		.test = TEST_WRITE_BW,
		.verb = VERB_WRITE,
		.transport = TRANSPORT_RC,
		.size_count = 1,
		.sizes = { config->workload.load_size_bytes },
		.end = END_NEVER,
		.qps = 1,
	};
	crew->load_queue = (struct queue_config){
		.tx_depth = LOAD_DEPTH,
		.rx_depth = 1,
		.cq_moderation = LOAD_DEPTH / 4,
		.post_list = 1,
		.recv_post_list = 1,
		.outstanding_reads = UNSET,
		.events = config->queue.events,
		.old_post_send = config->queue.old_post_send,
	};
	return (struct endpoint_plan){
		.config = config,
		.workload = &crew->load_workload,
		.queue = &crew->load_queue,
		.device = &adapters->devices[0],
		.connection_count = 1,
		.sender_count = config_is_active(config),
		.target_count = !config_is_active(config),
		.own_thread_domain = true,
	};
}

int crew_open(struct crew *crew, const struct workload *workload, uint32_t count)
{
	crew->workload = *workload;
	/* Where messages can be lost or overtaken, only immediate data can say which one came. */
	if (workload->validate && workload->verb == VERB_SEND &&
	    (transport_is_lossy(workload->transport) || workload->transport == TRANSPORT_SRD))
		crew->workload.immediate = true;
	crew->workers = allocate(count, sizeof(*crew->workers), "the threads");
	crew->endpoints = allocate(count, sizeof(*crew->endpoints), "the threads");
	if (!crew->workers || !crew->endpoints)
		return -1;
	crew->notice_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (crew->notice_fd < 0)
		return fail(STATUS_SETUP, "cannot create an event descriptor: %s", strerror(errno));
	crew->count = crew->measuring = count;
	for (uint32_t i = 0; i < count; i++) {
		crew->workers[i].endpoint = &crew->endpoints[i];
		crew->workers[i].cpu = -1;
		crew->workers[i].notice_fd = crew->notice_fd;
	}
	return 0;
}

int crew_plan(struct crew *crew, const struct config *config, struct adapters *adapters,
	      const struct crew_terms *terms)
{
	const struct workload *workload = &config->workload;
	/* In stock's ib_write_lat it is the server that writes first. */
	bool passive_begins = terms->stock_peer && workload_is_ping_pong(workload) &&
			      workload->verb == VERB_WRITE;

	if (samples_to_keep(config) > MAX_KEPT_SAMPLES)
		return fail(STATUS_USAGE,
			    "-U and -H keep every sample, and take at most %" PRIu64 " iterations",
			    MAX_KEPT_SAMPLES);
	if (crew_open(crew, workload, config->placement.threads + (workload->load_size_bytes != 0)))
		return -1;
	crew->measuring = config->placement.threads;
	for (uint32_t i = 0; i < crew->count; i++) {
		struct worker *worker = &crew->workers[i];

		worker->initiates = config_is_active(config) != passive_begins;
		worker->plan = i < crew->measuring ? plan_share(crew, config, adapters, i)
						   : plan_load(crew, config, adapters);
		if (worker_finish_plan(worker, terms))
			return -1;
	}
	return 0;
}

uint64_t crew_buffer_bytes(const struct crew *crew)
{
	uint64_t bytes = 0;

	for (uint32_t i = 0; i < crew->count; i++) {
		const struct endpoint_plan *plan = &crew->workers[i].plan;

		bytes += plan->sender_count * plan->source_bytes +
			 plan->target_count * plan->sink_bytes;
	}
	return bytes;
}

int worker_open_queues(struct worker *worker)
{
	struct endpoint *endpoint = worker->endpoint;

	if (endpoint_open(endpoint, &worker->plan))
		return -1;
	for (uint32_t i = 0; i < worker->plan.connection_count; i++)
		endpoint->connections[i].local.receives = receiver_depth(endpoint, &worker->layout);
	return 0;
}

int worker_connect_queues(struct worker *worker)
{
	const struct config *config = worker->plan.config;
	const struct workload *workload = worker->plan.workload;
	const struct lane_plan plan = {
		.endpoint = worker->endpoint,
		.layout = &worker->layout,
		.initiates = worker->initiates,
		.kept_samples = samples_to_keep(config),
		.trace_thread = worker->trace_thread,
	};

	if (!config->control.rdma_cm_qps && endpoint_connect(worker->endpoint))
		return -1;
	if (lane_open(&worker->lane, &plan))
		return -1;
	return test_is_raw(workload->test) ? raw_open(&worker->lane, &worker->rules) : 0;
}

int worker_close_queues(struct worker *worker)
{
	rules_close(&worker->rules);
	lane_close(&worker->lane);
	endpoint_close(worker->endpoint);
	return 0;
}

void crew_close(struct crew *crew)
{
	for (uint32_t i = 0; i < crew->count; i++)
		worker_close_queues(&crew->workers[i]);
	if (crew->count)
		close(crew->notice_fd);
	free(crew->workers);
	free(crew->endpoints);
	*crew = (struct crew){};
}
