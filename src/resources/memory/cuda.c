#include "base/failure.h"
#include "resources/memory/cuda_touch.h"
#include "resources/memory/mapping.h"
#include "resources/memory/registration.h"

#include <string.h>

struct cuda {
	struct cuda_api api;
	int device;
	void *context;
	size_t bytes;	      /* the region's, in whole GPU pages */
	uint64_t gpu_address; /* the region's, as kernels name it */
	uint64_t allocation;
	void *host_allocation;
	struct mapping mapping;
	bool mapping_registered;
	struct cuda_touch touch;
};

static int cuda_find_device(struct cuda *cuda, const struct memory_config *config)
{
	const struct cuda_api *api = &cuda->api;
	int count = 0, result;

	if (config->gpu_bus_id) {
		result = api->device_by_bus_id(&cuda->device, config->gpu_bus_id);
		if (result)
			return fail(STATUS_SETUP, "--use_cuda_bus_id: no CUDA device at %s: %s",
				    config->gpu_bus_id, cuda_describe(api, result));
		return 0;
	}
	if (cuda_check(api, api->device_count(&count), "count the devices"))
		return -1;
	if (config->gpu_index >= count)
		return fail(STATUS_SETUP, "--use_cuda: no device %d: CUDA sees %d, numbered from 0",
			    config->gpu_index, count);
	return cuda_check(api, api->device_by_index(&cuda->device, config->gpu_index),
			  "find the device");
}

/* The current context belongs to the thread, so each operation starts here. */
static int cuda_enter(const struct cuda *cuda)
{
	return cuda_check(&cuda->api, cuda->api.context_enter(cuda->context), "use the device");
}

static int cuda_start(struct cuda *cuda, const struct memory_config *config)
{
	struct cuda_api *api = &cuda->api;

	if (cuda_api_load(api) || cuda_check(api, api->init(0), "start the driver") ||
	    cuda_find_device(cuda, config) ||
	    cuda_check(api, api->context_retain(&cuda->context, cuda->device), "open the device"))
		return -1;
	return cuda_enter(cuda);
}

static bool cuda_device_has(const struct cuda *cuda, int attribute)
{
	int value = 0;

	return !cuda->api.device_attribute(&value, attribute, cuda->device) && value;
}

static int cuda_check_allocation(const struct cuda *cuda, int result)
{
	if (!result)
		return 0;
	return fail(STATUS_SETUP, "CUDA: cannot allocate %zu bytes: %s", cuda->bytes,
		    cuda_describe(&cuda->api, result));
}

/* Fills and copies from pageable memory may return before the GPU has finished them. */
static int cuda_finish(const struct cuda *cuda, int result, const char *step)
{
	return cuda_check(&cuda->api, result ? result : cuda->api.stream_wait(nullptr), step);
}

static int cuda_allocate_on_gpu(struct region *region, bool managed)
{
	struct cuda *cuda = region->state;
	const struct cuda_api *api = &cuda->api;
	/* Small allocations share pages, so take enough to cut whole ones from. */
	size_t bytes = cuda->bytes + GPU_PAGE_BYTES;
	unsigned int on = 1;
	int result = managed ? api->allocate_managed(&cuda->allocation, bytes, CUDA_ATTACH_GLOBAL)
			     : api->allocate(&cuda->allocation, bytes);

	if (cuda_check_allocation(cuda, result))
		return -1;
	/* GPUDirect RDMA requires this of every buffer that an adapter can reach. */
	if (!managed &&
	    cuda_check(api,
		       api->set_pointer_attribute(&on, CUDA_POINTER_SYNC_MEMOPS, cuda->allocation),
		       "make copies synchronous"))
		return -1;
	region->address = cuda->gpu_address = round_up(cuda->allocation, GPU_PAGE_BYTES);
	return cuda_finish(cuda, api->fill(region->address, 0, cuda->bytes), "clear the buffer");
}

static int cuda_allocate_on_host(struct region *region, enum cuda_memory_type type)
{
	unsigned int flags = CUDA_HOST_PORTABLE | CUDA_HOST_DEVICE_MAP;
	struct cuda *cuda = region->state;
	const struct cuda_api *api = &cuda->api;

	if (type == CUDA_HOST_ALLOCATED) {
		if (cuda_check_allocation(cuda,
					  api->host_allocate(&cuda->host_allocation,
							     cuda->bytes + GPU_PAGE_BYTES, flags)))
			return -1;
		region->host =
			as_pointer(round_up((uintptr_t)cuda->host_allocation, GPU_PAGE_BYTES));
	} else {
		if (mapping_open(&cuda->mapping, cuda->bytes))
			return -1;
		region->host = cuda->mapping.start;
	}
	memset(region->host, 0, cuda->bytes);
	region->address = cuda->gpu_address = (uintptr_t)region->host;
	if (type == CUDA_PAGEABLE)
		return 0;
	if (type == CUDA_HOST_REGISTERED) {
		if (cuda_check(api, api->host_register(region->host, cuda->bytes, flags),
			       "register host memory"))
			return -1;
		cuda->mapping_registered = true;
	}
	return cuda_check(api, api->host_device_address(&cuda->gpu_address, region->host, 0),
			  "map host memory");
}

static const char *cuda_export(const struct region *region, const struct memory_config *config,
			       struct dmabuf *dmabuf)
{
	const struct cuda *cuda = region->state;
	int result;

	if (!cuda->api.export_range)
		return "it predates CUDA 11.7";
	result = cuda->api.export_range(&dmabuf->fd, cuda->gpu_address, cuda->bytes,
					CUDA_HANDLE_DMABUF,
					config->pcie_mapping ? CUDA_DMABUF_OVER_PCIE : 0);
	return result ? cuda_describe(&cuda->api, result) : nullptr;
}

static const struct gpu_vendor nvidia = {
	.export = cuda_export,
	.peer_memory_needs =
		"the nvidia-peermem module ('modprobe nvidia-peermem'), and room in the "
		"GPU's BAR1",
	.dmabuf_needs =
		"NVIDIA's open kernel modules, CUDA 11.7 or later, and a GPU with GPUDirect "
		"RDMA; mapping it over PCIe needs a platform that offers that",
};

static int cuda_open(struct region *region, const struct region_order *order)
{
	const struct memory_config *config = order->config;
	enum cuda_memory_type type = config->cuda_memory_type;
	struct cuda *cuda = region->state;

	cuda->bytes = round_up(region->bytes, GPU_PAGE_BYTES);
	if (cuda_start(cuda, config))
		return -1;
	/* An integrated GPU has no memory of its own; adapters reach only its host allocations. */
	if (type == CUDA_DEVICE && cuda_device_has(cuda, CUDA_ATTRIBUTE_INTEGRATED))
		type = CUDA_HOST_ALLOCATED;
	if (config->gpu_touch && type == CUDA_PAGEABLE &&
	    !cuda_device_has(cuda, CUDA_ATTRIBUTE_PAGEABLE_ACCESS))
		return fail(STATUS_SETUP, "--gpu_touch: this GPU cannot reach pageable memory "
					  "(--cuda_mem_type=4), which needs HMM or ATS");
	if (type <= CUDA_MANAGED ? cuda_allocate_on_gpu(region, type == CUDA_MANAGED)
				 : cuda_allocate_on_host(region, type))
		return -1;
	if (config->gpu_touch && cuda_touch_open(&cuda->touch, &cuda->api))
		return -1;
	if (type == CUDA_DEVICE || config->dmabuf)
		return register_gpu_memory(region, order, &nvidia);
	return register_host_pages(region, order);
}

static int cuda_write(const struct region *region, uint64_t address, const void *from, size_t bytes)
{
	const struct cuda *cuda = region->state;

	if (cuda_enter(cuda))
		return -1;
	return cuda_finish(cuda, cuda->api.copy_to_device(address, from, bytes), "copy to the GPU");
}

static int cuda_read(const struct region *region, uint64_t address, void *to, size_t bytes)
{
	const struct cuda *cuda = region->state;

	if (cuda_enter(cuda))
		return -1;
	return cuda_check(&cuda->api, cuda->api.copy_to_host(to, address, bytes),
			  "copy from the GPU");
}

static int cuda_touch(const struct region *region, uint32_t words, uint32_t passes)
{
	const struct cuda *cuda = region->state;

	if (cuda_enter(cuda))
		return -1;
	return cuda_touch_run(&cuda->touch, &cuda->api, cuda->gpu_address, words, passes);
}

static void cuda_close(struct region *region)
{
	struct cuda *cuda = region->state;
	const struct cuda_api *api = &cuda->api;

	if (!cuda->context)
		return;
	api->context_enter(cuda->context);
	cuda_touch_close(&cuda->touch, api);
	if (cuda->allocation)
		api->release(cuda->allocation);
	if (cuda->host_allocation)
		api->host_release(cuda->host_allocation);
	if (cuda->mapping_registered)
		api->host_unregister(cuda->mapping.start);
	mapping_close(&cuda->mapping);
	api->context_release(cuda->device);
}

const struct memory_ops cuda_memory = {
	.state_bytes = sizeof(struct cuda),
	.open = cuda_open,
	.write = cuda_write,
	.read = cuda_read,
	.touch = cuda_touch,
	.close = cuda_close,
};
