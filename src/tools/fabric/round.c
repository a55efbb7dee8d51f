/* The queues of one round: a connection for each QP of each flow that this rank is an end of. */
#include "tools/fabric/fabric.h"

#include "base/allocate.h"
#include "bench/diagnosis.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>

static void list_flows(struct fabric *fabric, uint32_t round, bool sends)
{
	for (uint32_t other = 0; other < fabric->schedule.members; other++)
		if (schedule_sends(&fabric->schedule, round, sends ? fabric->member : other,
				   sends ? other : fabric->member))
			fabric->flows[fabric->flow_count++] =
				(struct flow_end){ .peer = fabric->members[other], .sends = sends };
}

/* Polling threads that share a CPU would measure the scheduler's time slice. */
static int check_cpus(const struct fabric *fabric)
{
	const struct config *config = &fabric->bench.config;
	uint32_t threads = workload_is_ping_pong(&config->workload) ? fabric->flow_count
								    : fabric->sending_count;
	cpu_set_t allowed;

	if (!config->workload.latency || config->queue.events ||
	    sched_getaffinity(0, sizeof(allowed), &allowed) ||
	    threads <= (uint32_t)CPU_COUNT(&allowed))
		return 0;
	return fail(
		STATUS_USAGE,
		"%u latency flows need a CPU each, and this rank has %d: give it more, or try all-pairs",
		threads, CPU_COUNT(&allowed));
}

/* One thread drives all of a rank's streams. A ping-pong needs a thread to itself. */
static int plan_crew(struct fabric *fabric)
{
	struct bench *bench = &fabric->bench;
	struct crew *crew = &bench->crew;
	const struct workload *workload = &bench->config.workload;
	uint32_t qps = fabric->options.qps_per_flow;

	if (check_cpus(fabric) ||
	    crew_open(crew, workload, workload->latency ? fabric->flow_count : 1))
		return -1;
	/* Both ends size their slots for validation by this. */
	crew->workload.qps = qps * schedule_most_flows(&fabric->schedule);
	for (uint32_t i = 0; i < fabric->flow_count; i++) {
		struct flow_end *flow = &fabric->flows[i];
		struct worker *worker = &crew->workers[workload->latency ? i : 0];
		struct endpoint_plan *plan = &worker->plan;

		flow->worker = worker;
		flow->first_connection = plan->connection_count;
		worker->initiates |= flow->sends;
		plan->first_index = workload->latency ? i : 0;
		plan->connection_count += qps;
		plan->sender_count += flow->sends || workload_is_ping_pong(workload) ? qps : 0;
		plan->target_count += !flow->sends || workload_is_ping_pong(workload) ? qps : 0;
	}
	for (struct worker *worker = crew->workers; worker < crew->workers + crew->count;
	     worker++) {
		worker->plan.config = &bench->config;
		worker->plan.workload = &crew->workload;
		worker->plan.queue = &bench->config.queue;
		worker->plan.device = &bench->adapters.devices[0];
		if (worker_finish_plan(worker, &fabric->terms))
			return -1;
	}
	return 0;
}

static int run_task(struct fabric *fabric, int (*task)(struct worker *worker))
{
	struct crew *crew = &fabric->bench.crew;
	eventfd_t notices;

	for (uint32_t i = 0; i < crew->count && !worker_start(&crew->workers[i], task);)
		i++;
	while (crew_is_busy(crew) && !world_pause(&fabric->world, crew->notice_fd, NO_DEADLINE))
		eventfd_read(crew->notice_fd, &notices);
	crew_join(crew);
	if (!fabric->world.broken && crew_failed_worker(crew))
		diagnose_fault(&fabric->bench, crew_failed_worker(crew), STATUS_SETUP);
	fabric->round_failed |= failure_status() != STATUS_PASSED;
	return fabric->world.broken ? -1 : 0;
}

static struct connection *connection_of(const struct flow_end *flow, uint32_t index)
{
	return &flow->worker->endpoint->connections[flow->first_connection + index];
}

/* An end that has failed sends addresses of zeros, and QP 0 is never a test's. */
static int exchange_addresses(struct fabric *fabric)
{
	uint32_t qps = fabric->options.qps_per_flow, count = fabric->flow_count;
	struct qp_address *theirs = fabric->addresses, *ours = theirs + (size_t)count * qps;
	int bytes = (int)(qps * sizeof(*ours));

	for (size_t i = 0; i < count; i++) {
		const struct flow_end *flow = &fabric->flows[i];

		for (uint32_t j = 0; !fabric->round_failed && j < qps; j++)
			ours[i * qps + j] = connection_of(flow, j)->local;
		MPI_Irecv(&theirs[i * qps], bytes, MPI_BYTE, (int)flow->peer,
			  flow->sends ? TAG_TARGET_ADDRESSES : TAG_SENDER_ADDRESSES, MPI_COMM_WORLD,
			  &fabric->requests[i]);
		MPI_Isend(&ours[i * qps], bytes, MPI_BYTE, (int)flow->peer,
			  flow->sends ? TAG_SENDER_ADDRESSES : TAG_TARGET_ADDRESSES, MPI_COMM_WORLD,
			  &fabric->requests[count + i]);
	}
	if (world_wait(&fabric->world, fabric->requests, 2 * count))
		return -1;
	for (size_t i = 0; !fabric->round_failed && i < (size_t)count * qps; i++) {
		connection_of(&fabric->flows[i / qps], (uint32_t)(i % qps))->remote = theirs[i];
		fabric->round_failed = !theirs[i].qpn;
	}
	return 0;
}

int round_open(struct fabric *fabric, uint32_t round)
{
	fabric->flow_count = 0;
	list_flows(fabric, round, true);
	fabric->sending_count = fabric->flow_count;
	list_flows(fabric, round, false);
	fabric->round_open = true;
	fabric->round_used = false;
	fabric->round_failed = fabric->ranks[fabric->world.rank].status != STATUS_PASSED;
	if (!fabric->flow_count)
		return 0;
	if (!fabric->round_failed && plan_crew(fabric))
		fabric->round_failed = true;
	if (!fabric->round_failed && run_task(fabric, worker_open_queues))
		return -1;

	free(fabric->addresses);
	fabric->addresses = allocate((size_t)2 * fabric->flow_count * fabric->options.qps_per_flow,
				     sizeof(*fabric->addresses), "the addresses");
	/* Without them, the peers would wait for ever. */
	fabric->world.broken = !fabric->addresses || exchange_addresses(fabric);
	if (fabric->world.broken)
		return -1;
	return fabric->round_failed ? 0 : run_task(fabric, worker_connect_queues);
}

int round_close(struct fabric *fabric)
{
	/* Thousands of QPs take long to destroy, and the heartbeats must go on. */
	int result = fabric->world.broken ? -1 : run_task(fabric, worker_close_queues);

	crew_close(&fabric->bench.crew);
	fabric->round_open = false;
	return result;
}
