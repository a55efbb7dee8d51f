#include "resources/placement.h"

#include "base/failure.h"
#include "base/log.h"
#include "resources/sysfs.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_NODES 1024

/* Returns false if there is no such node. */
static bool read_node_cpus(int node, cpu_set_t *cpus)
{
	char path[64];
	struct dirent *entry;
	DIR *directory;

	CPU_ZERO(cpus);
	snprintf(path, sizeof(path), "/sys/devices/system/node/node%d", node);
	directory = node >= 0 && node < MAX_NODES ? opendir(path) : nullptr;
	if (!directory)
		return false;
	while ((entry = readdir(directory))) {
		const char *name = entry->d_name;

		if (!strncmp(name, "cpu", 3) && name[3] >= '0' && name[3] <= '9')
			CPU_SET(strtoul(name + 3, nullptr, 10), cpus);
	}
	closedir(directory);
	return true;
}

static long set_memory_policy(int policy, int node)
{
	unsigned long nodes[MAX_NODES / LONG_BIT] = {};

	nodes[node / LONG_BIT] = 1UL << node % LONG_BIT;
	return syscall(SYS_set_mempolicy, policy, nodes, MAX_NODES + 1);
}

/* The kernel drops, in silence, the CPUs that we may not use. */
static int run_on(struct placement *placement, const cpu_set_t *cpus)
{
	return sched_setaffinity(0, sizeof(*cpus), cpus) ||
	       sched_getaffinity(0, sizeof(placement->allowed), &placement->allowed);
}

static int bind_to_cpus(struct placement *placement, const cpu_set_t *cpus)
{
	if (run_on(placement, cpus))
		CPU_ZERO(&placement->allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, cpus) && !CPU_ISSET(cpu, &placement->allowed))
			return fail(
				STATUS_SETUP,
				"--pin_cores: CPU %d is absent, offline or outside this process's cpuset",
				cpu);
	return 0;
}

int placement_check(const struct config *config)
{
	int node = config->placement.numa_node;
	cpu_set_t cpus;

	if (node == UNSET || config->placement.disable_numa || read_node_cpus(node, &cpus))
		return 0;
	return fail(STATUS_SETUP, "--numa_node: this host has no node %d", node);
}

static int bind_to_named_node(struct placement *placement, int node)
{
	cpu_set_t cpus;

	read_node_cpus(node, &cpus);
	if (run_on(placement, &cpus))
		return fail(STATUS_SETUP,
			    "--numa_node: node %d has no CPU that this process may use", node);
	if (set_memory_policy(MPOL_BIND, node))
		log_warning("running on node %d, but memory cannot be bound to it: %s", node,
			    strerror(errno));
	placement->numa_node = node;
	return 0;
}

/* Nobody asked for this, so it gives way wherever it cannot be had. */
static void bind_near_devices(struct placement *placement, const struct adapters *adapters)
{
	int node = adapters->devices[0].numa_node;
	cpu_set_t cpus;

	for (uint32_t i = 1; i < adapters->count; i++)
		if (adapters->devices[i].numa_node != node)
			return;
	/* Whoever narrowed our CPUs, with numactl or taskset, has chosen already. */
	if (node < 0 || CPU_COUNT(&placement->allowed) < sysconf(_SC_NPROCESSORS_ONLN) ||
	    !read_node_cpus(node, &cpus) || run_on(placement, &cpus))
		return;
	/* A container may forbid this; pages then still come from the node that we run on. */
	set_memory_policy(MPOL_PREFERRED, node);
	placement->numa_node = node;
}

int placement_open(struct placement *placement, const struct config *config,
		   const struct adapters *adapters)
{
	const struct placement_config *asked = &config->placement;

	*placement = (struct placement){ .numa_node = -1 };
	if (sched_getaffinity(0, sizeof(placement->allowed), &placement->allowed))
		return fail(STATUS_SETUP, "cannot read this process's CPUs: %s", strerror(errno));
	if (asked->has_cpus)
		return bind_to_cpus(placement, &asked->cpus);
	if (asked->disable_numa)
		return 0;
	if (asked->numa_node != UNSET)
		return bind_to_named_node(placement, asked->numa_node);
	bind_near_devices(placement, adapters);
	return 0;
}

/* A core is known by the first of its CPUs. */
static size_t core_of(int cpu)
{
	return (size_t)sysfs_number(
		cpu, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
}

/* The first of `cpus` whose core is not in `busy_cores`, or -1. */
static int first_cpu(const cpu_set_t *cpus, const cpu_set_t *busy_cores, bool from_top)
{
	for (int i = 0; i < CPU_SETSIZE; i++) {
		int cpu = from_top ? CPU_SETSIZE - 1 - i : i;

		if (CPU_ISSET(cpu, cpus) && !(busy_cores && CPU_ISSET(core_of(cpu), busy_cores)))
			return cpu;
	}
	return -1;
}

int placement_take_cpu(struct placement *placement, const struct device *device, bool from_top)
{
	cpu_set_t unused, near;
	int cpu;

	/* With more threads than CPUs, share them out again. */
	if (CPU_EQUAL(&placement->dealt, &placement->allowed)) {
		CPU_ZERO(&placement->dealt);
		CPU_ZERO(&placement->dealt_cores);
	}
	CPU_XOR(&unused, &placement->allowed, &placement->dealt);
	read_node_cpus(device->numa_node, &near);
	CPU_AND(&near, &near, &unused);

	cpu = first_cpu(&near, &placement->dealt_cores, from_top);
	if (cpu < 0)
		cpu = first_cpu(&unused, &placement->dealt_cores, from_top);
	if (cpu < 0)
		cpu = first_cpu(CPU_COUNT(&near) ? &near : &unused, nullptr, from_top);

	CPU_SET(cpu, &placement->taken);
	CPU_SET(cpu, &placement->dealt);
	CPU_SET(core_of(cpu), &placement->dealt_cores);
	return cpu;
}

void placement_step_aside(const struct placement *placement)
{
	cpu_set_t unused;

	CPU_XOR(&unused, &placement->allowed, &placement->taken);
	if (CPU_COUNT(&unused))
		sched_setaffinity(0, sizeof(unused), &unused);
}
