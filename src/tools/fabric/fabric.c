#include "tools/fabric/results.h"

#include "base/allocate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int allocate_tables(struct fabric *fabric)
{
	size_t ranks = fabric->world.size;

	fabric->ranks = allocate(ranks, sizeof(*fabric->ranks), "the ranks");
	fabric->members = allocate(ranks, sizeof(*fabric->members), "the ranks");
	fabric->member_devices = allocate(ranks, sizeof(*fabric->member_devices), "the ranks");
	fabric->seats = allocate(ranks, sizeof(*fabric->seats), "the ranks");
	fabric->flows = allocate(2 * ranks, sizeof(*fabric->flows), "the flows");
	fabric->requests = allocate(4 * ranks, sizeof(MPI_Request), "the flows");
	fabric->words = allocate(4 * ranks, sizeof(*fabric->words), "the flows");
	fabric->row = allocate(ranks, sizeof(*fabric->row), "the results");
	fabric->latencies = allocate(1, sizeof(*fabric->latencies), "a histogram");
	return failure_status() || (!fabric->world.rank && results_open(fabric)) ? -1 : 0;
}

/* A rank's failure becomes part of its account, and rank 0 gives the verdict. */
static void move_failure_to_account(struct fabric *fabric)
{
	struct account *account = &fabric->account;

	if (failure_status() && (!account->status || failure_status() == STATUS_DATA)) {
		account->status = failure_status();
		snprintf(account->reason, sizeof(account->reason), "%s", failure_reason());
	}
	failure_clear();
}

static int fail_together(struct fabric *fabric, int result)
{
	int failed = result != 0;

	return fabric->world.broken || world_highest(&fabric->world, &failed) || failed ? -1 : 0;
}

int fabric_open(struct fabric *fabric)
{
	if (fail_together(fabric, allocate_tables(fabric)) ||
	    fail_together(fabric, fabric_place_ranks(fabric)))
		return -1;
	move_failure_to_account(fabric);
	return 0;
}

static void add_histograms(void *part, void *sum, int *, MPI_Datatype *)
{
	histogram_add(sum, part, 1);
}

static int gather_latencies(struct fabric *fabric)
{
	MPI_Request request;
	MPI_Datatype type;
	MPI_Op add;

	MPI_Type_contiguous(sizeof(struct histogram), MPI_BYTE, &type);
	MPI_Type_commit(&type);
	MPI_Op_create(add_histograms, true, &add);
	MPI_Ireduce(fabric->latencies, fabric->results ? fabric->results->latencies : nullptr, 1,
		    type, add, 0, MPI_COMM_WORLD, &request);
	if (world_wait(&fabric->world, &request, 1))
		return -1;
	MPI_Op_free(&add);
	MPI_Type_free(&type);
	return 0;
}

static int gather(struct fabric *fabric)
{
	struct results *results = fabric->results;
	struct world *world = &fabric->world;

	if (world_gather(world, &fabric->account, results ? results->accounts : nullptr,
			 sizeof(struct account)) ||
	    world_gather(world, fabric->row, results ? results->matrix.values : nullptr,
			 world->size * sizeof(float)))
		return -1;
	return fabric->bench.config.workload.latency ? gather_latencies(fabric) : 0;
}

static int take_turns(struct fabric *fabric, uint32_t round, uint32_t size_bytes)
{
	if (fabric->options.pattern != PATTERN_ALL_PAIRS)
		return round_run(fabric, size_bytes);
	memset(fabric->seats, 0, fabric->world.size * sizeof(*fabric->seats));

	int ours = (int)schedule_turn(fabric->schedule.members, round, fabric->member,
				      fabric->member_devices, fabric->seats);
	int last = ours, result = world_highest(&fabric->world, &last);

	for (int turn = 0; !result && turn <= last; turn++)
		result = turn == ours ? round_run(fabric, size_bytes) : world_align(&fabric->world);
	/* Destroying and creating QPs would disturb the pair that has the device now. */
	return result || (last && world_align(&fabric->world)) ? -1 : 0;
}

static int run_rounds(struct fabric *fabric, uint32_t size_bytes)
{
	struct bench *bench = &fabric->bench;

	fabric->account.messages = 0;
	fabric->account.per_s = fabric->account.seconds = 0;
	histogram_reset(fabric->latencies);
	for (uint32_t rank = 0; rank < fabric->world.size; rank++)
		fabric->row[rank] = FLOW_UNMEASURED;
	for (uint32_t round = 0; round < fabric->rounds; round++) {
		if ((!fabric->round_open && round_open(fabric, round)) ||
		    take_turns(fabric, round, size_bytes))
			return -1;
		if (!fabric->round_failed && fabric->flow_count)
			endpoint_describe(bench->crew.endpoints, &bench->setting.queues);
		/* New QPs for each pair, so that one that has failed harms no other. */
		if (fabric->rounds > 1 && round_close(fabric))
			return -1;
		move_failure_to_account(fabric);
	}
	return 0;
}

int fabric_run(struct fabric *fabric)
{
	const struct workload *workload = &fabric->bench.config.workload;

	for (uint32_t index = 0; index < workload->size_count * workload->repeats; index++)
		if (run_rounds(fabric, workload->sizes[index / workload->repeats]) ||
		    gather(fabric) ||
		    fail_together(fabric, fabric->results ? results_add(fabric, index) : 0))
			return -1;
	return fabric->results ? results_conclude(fabric) : 0;
}

int fabric_close(struct fabric *fabric)
{
	if (fabric->round_open)
		round_close(fabric);
	results_write(fabric);
	bench_close(&fabric->bench);

	int status = world_close(&fabric->world, failure_status());

	/* Only now, as a broken world leaves requests pending. */
	results_close(fabric);
	free(fabric->ranks);
	free(fabric->members);
	free(fabric->member_devices);
	free(fabric->seats);
	free(fabric->addresses);
	free(fabric->flows);
	free(fabric->requests);
	free(fabric->words);
	free(fabric->row);
	free(fabric->latencies);
	return status;
}
