#pragma once

#include "resources/device.h"

/* Where the threads run. */
struct placement {
	int numa_node;		      /* that the process is bound to; -1 for none */
	cpu_set_t allowed;	      /* for the process */
	cpu_set_t taken;	      /* by pinned traffic threads */
	cpu_set_t dealt, dealt_cores; /* those taken since all were last used up */
};

/* Refuses a --numa_node that this host lacks, and changes nothing. */
int placement_check(const struct config *config);

/* Binds the process as --pin_cores, --numa_node and the devices ask. Call before allocating. */
int placement_open(struct placement *placement, const struct config *config,
		   const struct adapters *adapters);

/*
 * Takes a CPU for a traffic thread: near the device, on a core of its own while there are any. The
 * two ends of a run on one host pass opposite values of `from_top`, and so keep apart. Returns the
 * CPU's number, for the caller to pin to.
 */
int placement_take_cpu(struct placement *placement, const struct device *device, bool from_top);

/* Moves the calling thread off the CPUs taken, where that leaves it any. */
void placement_step_aside(const struct placement *placement);
