#pragma once

#include "resources/memory.h"

/* What region_open() was asked for. */
struct region_order {
	struct ibv_pd *pd;
	const struct memory_config *config;
	unsigned int access;
};

/* One kind of memory. */
struct memory_ops {
	/* Allocates and registers region->bytes. Sets `address`, and `host` if the CPU may use it.
	 */
	int (*open)(struct region *region, const struct region_order *order);

	/* Only for a region without `host`. */
	int (*write)(const struct region *region, uint64_t address, const void *from, size_t bytes);
	int (*read)(const struct region *region, uint64_t address, void *to, size_t bytes);

	/* Frees as much as open() got to. The memory is no longer registered. */
	void (*close)(struct region *region);
};

extern const struct memory_ops host_memory;

static inline size_t round_up(size_t bytes, size_t unit)
{
	return (bytes + unit - 1) / unit * unit;
}
