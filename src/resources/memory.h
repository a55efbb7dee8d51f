#pragma once

#include "resources/device.h"

struct memory_ops;
struct toucher;

/* Registered memory of any kind. It starts as zeros, but for a mapped file or a payload. */
struct region {
	uint64_t address; /* as work requests name it */
	size_t bytes;
	uint8_t *host; /* nullptr where the CPU must not touch it */
	struct ibv_mr *mr;
	uint32_t lkey, rkey;
	const char *method;    /* how it was registered, for the report */
	bool relaxed_ordering; /* asked for, and not refused */

	/* Private. */
	const struct memory_ops *ops;
	void *state;
	size_t locked_bytes;
	struct ibv_mr *null_mr;
	struct toucher *toucher;
};

struct region_request {
	size_t bytes;
	size_t alignment;     /* at most a page */
	unsigned int access;  /* enum ibv_access_flags, with relaxed ordering where it is safe */
	size_t payload_bytes; /* so many at the start are sent, and take --payload_file_path */
};

/*
 * Checks what can be checked without a device, and sets up what must precede the opening of one,
 * such as the provider's environment. Starts no GPU runtime, so the process may still fork.
 */
int memory_prepare(const struct config *config);

/* Checks that the device can serve this kind of memory to the workload's transport and verb. */
int memory_check(const struct config *config, const struct device *device);

/* Whether the CPU may touch this kind: to send inline, to poll, or to check it in place. */
bool memory_is_host_visible(const struct memory_config *config);

/* A zeroed config gives plain host memory. On failure, the region is left closed. */
int region_open(struct region *region, struct ibv_pd *pd, const struct memory_config *config,
		const struct region_request *request);

/* Copies that work for every kind, from any thread. They are complete when they return. */
int region_write(const struct region *region, uint64_t address, const void *from, size_t bytes);
int region_read(const struct region *region, uint64_t address, void *to, size_t bytes);

void region_close(struct region *region);
