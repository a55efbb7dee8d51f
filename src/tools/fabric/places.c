/* Which device each rank takes, and which ranks form its group. */
#include "tools/fabric/fabric.h"

#include "base/allocate.h"
#include "base/log.h"
#include "tools/fabric/spread.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool shares_host(const struct fabric *fabric, uint32_t rank)
{
	return !strcmp(fabric->ranks[rank].place.host,
		       fabric->ranks[fabric->world.rank].place.host);
}

static int compare_names(const void *one, const void *other)
{
	return strverscmp(one, other);
}

/* The first of the ranks that have the commonest number of devices; in a tie, the greater. */
static uint32_t typical_rank(const struct fabric *fabric)
{
	uint32_t ranks_with[MAX_DEVICES + 1] = {}, commonest = 0, rank;

	for (rank = 0; rank < fabric->world.size; rank++)
		ranks_with[fabric->ranks[rank].device_count]++;
	for (uint32_t count = 1; count <= MAX_DEVICES; count++)
		if (ranks_with[count] >= ranks_with[commonest])
			commonest = count;
	for (rank = 0; fabric->ranks[rank].device_count != commonest;)
		rank++;
	return rank;
}

static bool lacks_some_of(const struct device_list *ours, const struct device_list *typical)
{
	for (uint32_t i = 0; i < ours->count; i++)
		if (!bsearch(ours->names[i], typical->names, typical->count,
			     sizeof(typical->names[0]), compare_names))
			return false;
	return ours->count < typical->count;
}

/*
 * Lists those of -d, or else the active ones by name. A device that the typical rank has is listed
 * even if it is down or gone here: passing it over would hide the fault, and shift the rails.
 */
static int list_devices(struct fabric *fabric, struct rank_facts *ours, struct device_list *devices)
{
	struct device_config *chosen = &fabric->bench.config.device;
	struct device_list sorted, typical;

	devices_list(devices, &fabric->bench.config);
	sorted = *devices;
	qsort(sorted.names, sorted.count, sizeof(sorted.names[0]), compare_names);
	typical = sorted;
	ours->device_count = devices->count;
	if (world_share(&fabric->world, ours, fabric->ranks, sizeof(*ours)) ||
	    world_broadcast(&fabric->world, &typical, sizeof(typical), typical_rank(fabric)))
		return -1;
	if (chosen->count)
		return 0;

	const struct device_list *wanted = lacks_some_of(&sorted, &typical) ? &typical : &sorted;

	if (wanted == &typical)
		log_note("%u devices are active here, and %u on other ranks; -d names those to use",
			 sorted.count, typical.count);
	chosen->count = wanted->count;
	for (uint32_t i = 0; i < wanted->count; i++)
		memcpy(chosen->names[i], wanted->names[i], sizeof(chosen->names[i]));
	devices_list(devices, &fabric->bench.config);
	return 0;
}

/* Rails go by the devices' numbers, whatever their nodes. */
static int choose_device(const struct fabric *fabric, struct rank_facts *ours,
			 const struct device_list *devices)
{
	struct spread_rank *neighbours =
		allocate(fabric->world.size, sizeof(*neighbours), "the ranks");
	uint32_t count = 0, place = 0;

	if (!neighbours)
		return -1;
	for (uint32_t rank = 0; rank < fabric->world.size; rank++) {
		if (rank == fabric->world.rank)
			place = count;
		if (shares_host(fabric, rank))
			neighbours[count++].node =
				fabric->options.rail ? UNSET : fabric->ranks[rank].numa_node;
	}
	spread_ranks(neighbours, count, devices->numa_nodes, devices->count);
	ours->rail = neighbours[place].device;
	free(neighbours);

	int node = devices->numa_nodes[ours->rail];

	if (node >= 0 && ours->numa_node >= 0 && node != ours->numa_node)
		log_note(
			"this rank is bound to NUMA node %d, and takes %s on node %d, which may slow it",
			ours->numa_node, devices->names[ours->rail], node);
	return 0;
}

static int open_device(struct fabric *fabric, struct rank_facts *ours,
		       const struct device_list *devices)
{
	struct bench *bench = &fabric->bench;
	struct device_config *chosen = &bench->config.device;

	if (devices->count) {
		if (choose_device(fabric, ours, devices))
			return -1;
		chosen->count = 1;
		memcpy(chosen->names[0], devices->names[ours->rail], sizeof(chosen->names[0]));
	}
	snprintf(ours->place.device, sizeof(ours->place.device), "%s", chosen->names[0]);
	if (bench_open_devices(bench) ||
	    placement_open(&bench->placement, &bench->config, &bench->adapters))
		return -1;

	const struct device *device = &bench->adapters.devices[0];

	ours->mtu = device->ports[0].mtu;
	ours->max_reads = (uint32_t)device->attr.orig_attr.max_qp_rd_atom;
	ours->link_bits_per_s = bench->setting.local.link_bits_per_s;
	return 0;
}

/* Every rank fits itself to the least able, so that any two agree without asking. */
static int settle_terms(struct fabric *fabric)
{
	struct bench *bench = &fabric->bench;
	struct crew_terms *terms = &fabric->terms;
	uint32_t mtu = IBV_MTU_4096;

	peer_do_without(&bench->peer, &bench->config, &bench->adapters);
	*terms = (struct crew_terms){ .line_bytes = bench->peer.cache_line_bytes,
				      .peer_max_reads = UINT32_MAX };
	for (const struct rank_facts *rank = fabric->ranks;
	     rank < fabric->ranks + fabric->world.size; rank++) {
		terms->cycle_bytes = MAX(terms->cycle_bytes, rank->page_bytes);
		if (rank->status)
			continue;
		terms->peer_max_reads = MIN(terms->peer_max_reads, rank->max_reads);
		mtu = MIN(mtu, rank->mtu);
	}
	bench->peer.native = bench->setting.native_peer = true;
	bench->adapters.devices[0].ports[0].mtu = (enum ibv_mtu)mtu;
	if (bench->config.workload.transport != TRANSPORT_SRD ||
	    bench->config.workload.verb != VERB_SEND)
		return 0;
	return config_fit_sizes(&bench->config, mtu_to_bytes(mtu), "the smallest MTU");
}

static int form_group(struct fabric *fabric)
{
	const struct fabric_options *options = &fabric->options;
	uint32_t sizes[MAX_DEVICES] = {};
	uint32_t our_rail = options->rail ? fabric->ranks[fabric->world.rank].rail : 0;
	struct schedule largest = { options->pattern, 0, options->both_ways,
				    fabric->bench.config.workload.latency };

	for (uint32_t rank = 0; rank < fabric->world.size; rank++) {
		uint32_t rail = options->rail ? fabric->ranks[rank].rail : 0;

		if (rank == fabric->world.rank)
			fabric->member = sizes[rail];
		if (rail == our_rail) {
			fabric->members[sizes[rail]] = rank;
			fabric->member_devices[sizes[rail]] =
				fabric->ranks[rank].place.first_on_device;
		}
		sizes[rail]++;
		largest.members = MAX(largest.members, sizes[rail]);
	}
	fabric->schedule = largest;
	fabric->schedule.members = sizes[our_rail];
	fabric->rounds = schedule_rounds(&largest);
	/* Rank 0 refuses for all. */
	if (fabric->world.rank)
		return 0;
	if (largest.members < 2)
		return fail(STATUS_USAGE,
			    "with --rail, no two ranks have devices of the same number");
	if (largest.latency && schedule_most_flows(&largest) > MAX_LATENCY_FLOWS)
		return fail(
			STATUS_USAGE,
			"each latency flow takes a thread, and a rank would have %u where the limit is %d: try all-pairs",
			schedule_most_flows(&largest), MAX_LATENCY_FLOWS);
	return 0;
}

/* Only a rank that its launcher has bound will stay where it is. */
static int32_t own_numa_node(void)
{
	unsigned int cpu, node;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) ||
	    CPU_COUNT(&allowed) == sysconf(_SC_NPROCESSORS_ONLN) || getcpu(&cpu, &node))
		return UNSET;
	return (int32_t)node;
}

static void find_neighbours(const struct fabric *fabric, struct rank_place *ours)
{
	for (uint32_t rank = fabric->world.rank + 1; rank--;) {
		if (!shares_host(fabric, rank))
			continue;
		ours->first_on_host = rank;
		if (!strcmp(fabric->ranks[rank].place.device, ours->device))
			ours->first_on_device = rank;
	}
}

static bool has_rank(const struct fabric *fabric, const char *device)
{
	for (uint32_t rank = 0; rank < fabric->world.size; rank++)
		if (!strcmp(fabric->ranks[rank].place.device, device) && shares_host(fabric, rank))
			return true;
	return false;
}

static void find_untested(const struct fabric *fabric, struct rank_facts *ours,
			  const struct device_list *devices)
{
	for (uint32_t i = 0; i < devices->count; i++)
		if (!has_rank(fabric, devices->names[i]) && !ours->untested_count++)
			memcpy(ours->first_untested, devices->names[i],
			       sizeof(ours->first_untested));
}

int fabric_place_ranks(struct fabric *fabric)
{
	struct rank_facts ours = { .page_bytes = (uint32_t)sysconf(_SC_PAGESIZE),
				   .numa_node = own_numa_node() };
	struct device_list devices = {};

	gethostname(ours.place.host, sizeof(ours.place.host) - 1);
	if (list_devices(fabric, &ours, &devices))
		return -1;
	open_device(fabric, &ours, &devices);
	ours.status = failure_status();
	if (world_share(&fabric->world, &ours, fabric->ranks, sizeof(ours)))
		return -1;
	find_neighbours(fabric, &ours.place);
	if (ours.place.first_on_host == fabric->world.rank)
		find_untested(fabric, &ours, &devices);
	if (world_share(&fabric->world, &ours, fabric->ranks, sizeof(ours)))
		return -1;
	return settle_terms(fabric) || form_group(fabric) ? -1 : 0;
}
