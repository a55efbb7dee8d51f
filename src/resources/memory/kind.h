#pragma once

#include "resources/memory.h"

#include <unistd.h>

/* What region_open() was asked for. */
struct region_order {
	struct ibv_pd *pd;
	const struct memory_config *config;
	unsigned int access;
};

/* One kind of memory. */
struct memory_ops {
	size_t state_bytes; /* of region->state, which starts as zeros */

	/* Allocates and registers region->bytes. Sets `address`, and `host` if the CPU may use it.
	 */
	int (*open)(struct region *region, const struct region_order *order);

	/* Only for a region without `host`. */
	int (*write)(const struct region *region, uint64_t address, const void *from, size_t bytes);
	int (*read)(const struct region *region, uint64_t address, void *to, size_t bytes);

	/*
	 * Only with --gpu_touch. Has the GPU read the first word of each TOUCH_STRIDE_BYTES,
	 * `passes` times over, and waits for it. A write could undo what the adapter has just
	 * stored.
	 */
	int (*touch)(const struct region *region, uint32_t words, uint32_t passes);

	/* Frees as much as open() got to. The memory is no longer registered. */
	void (*close)(struct region *region);
};

extern const struct memory_ops host_memory, huge_page_memory, file_memory, adapter_memory;
extern const struct memory_ops cuda_memory, rocm_memory, opencl_memory;

#define TOUCH_STRIDE_BYTES 4096

/* GPU drivers pin, map and export their memory in units of this size. */
#define GPU_PAGE_BYTES 65536

/* --odp, less the kinds that have no CPU pages for the adapter to fault in. */
bool memory_is_paged_on_demand(const struct memory_config *config);

/* Fails if another process runs on the same place in the file, and then keeps others off it. */
int file_reserve(const struct memory_config *config);

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

static inline size_t page_bytes(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static inline void *as_pointer(uint64_t address)
{
	return (void *)(uintptr_t)address;
}
