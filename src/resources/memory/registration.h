#pragma once

#include "resources/memory/kind.h"

/* Each of these registers region->bytes at region->address, and sets `mr` and `method`. */

/* For pages that the CPU has mapped: pinned, or on demand with --odp. Sets errno on failure. */
int register_host_pages(struct region *region, const struct region_order *order);

struct dmabuf {
	int fd;
	uint64_t offset; /* of region->address */
};

/* Closes the descriptor. Gives 0 or the error number, and records no failure. */
int try_register_dmabuf(struct region *region, const struct region_order *order,
			const struct dmabuf *dmabuf);

struct gpu_vendor {
	/* Gives nullptr, or the reason why it cannot. */
	const char *(*export)(const struct region *region, const struct memory_config *config,
			      struct dmabuf *dmabuf);
	const char *peer_memory_needs;
	const char *dmabuf_needs;
};

/* Through peer memory or, where that fails or the options ask for it, a dma-buf. */
int register_gpu_memory(struct region *region, const struct region_order *order,
			const struct gpu_vendor *vendor);

void deregister(struct region *region);
