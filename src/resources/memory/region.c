#include "base/allocate.h"
#include "base/failure.h"
#include "resources/memory/payload.h"
#include "resources/memory/registration.h"
#include "resources/memory/toucher.h"
#include "trace/recorder.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct memory_ops *const kinds[] = {
	[MEMORY_HOST] = &host_memory,	    [MEMORY_HUGE_PAGES] = &huge_page_memory,
	[MEMORY_FILE] = &file_memory,	    [MEMORY_CUDA] = &cuda_memory,
	[MEMORY_ROCM] = &rocm_memory,	    [MEMORY_OPENCL] = &opencl_memory,
	[MEMORY_ADAPTER] = &adapter_memory,
};

/* A null MR has no remote key, so the peer's requests still reach the real one. */
static int region_choose_keys(struct region *region, const struct region_order *order)
{
	region->lkey = region->mr->lkey;
	region->rkey = region->mr->rkey;
	if (!order->config->null_mr)
		return 0;
	region->null_mr = trace_allocated(TRACE_MR, ibv_alloc_null_mr(order->pd));
	if (!region->null_mr)
		return fail(STATUS_SETUP, "--use-null-mr: %s gives no null memory region: %s",
			    ibv_get_device_name(order->pd->context->device), strerror(errno));
	region->lkey = region->null_mr->lkey;
	return 0;
}

static int region_build(struct region *region, const struct region_order *order,
			size_t payload_bytes)
{
	const struct memory_config *config = order->config;

	region->state = allocate(1, region->ops->state_bytes, "a memory region");
	if (!region->state || region->ops->open(region, order) || region_choose_keys(region, order))
		return -1;
	if (config->payload_path && payload_fill(region, payload_bytes))
		return -1;
	return config->gpu_touch ? toucher_start(region, config->gpu_touch == TOUCH_ALWAYS) : 0;
}

int region_open(struct region *region, struct ibv_pd *pd, const struct memory_config *config,
		const struct region_request *request)
{
	struct region_order order = { pd, config, request->access };

	assert(request->alignment <= page_bytes() && request->payload_bytes <= request->bytes);
	if (memory_is_paged_on_demand(config))
		order.access |= IBV_ACCESS_ON_DEMAND;
	if (config->strict_ordering)
		order.access &= ~(unsigned int)IBV_ACCESS_RELAXED_ORDERING;
	*region = (struct region){ .bytes = request->bytes, .ops = kinds[config->kind] };
	if (!region_build(region, &order, request->payload_bytes))
		return 0;
	region_close(region);
	return -1;
}

int region_write(const struct region *region, uint64_t address, const void *from, size_t bytes)
{
	if (!region->host)
		return region->ops->write(region, address, from, bytes);
	memcpy(region->host + (address - region->address), from, bytes);
	return 0;
}

int region_read(const struct region *region, uint64_t address, void *to, size_t bytes)
{
	if (!region->host)
		return region->ops->read(region, address, to, bytes);
	memcpy(to, region->host + (address - region->address), bytes);
	return 0;
}

void region_close(struct region *region)
{
	toucher_stop(region);
	deregister(region);
	if (region->state)
		region->ops->close(region);
	free(region->state);
	*region = (struct region){};
}
