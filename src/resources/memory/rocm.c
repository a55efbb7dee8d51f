#include "base/failure.h"
#include "resources/memory/library.h"
#include "resources/memory/registration.h"

/* The part of HIP, and of the HSA runtime under it, that we use. Calls give 0 or a status. */
struct hip_api {
	const char *(*error_string)(int result);
	int (*device_count)(int *count);
	int (*device_enter)(int index);
	int (*device_wait)(void);
	int (*allocate)(void **start, size_t bytes);
	int (*release)(void *start);
	int (*fill)(void *start, int value, size_t bytes);
	int (*copy)(void *to, const void *from, size_t bytes, int direction);
	int (*hsa_status_string)(int status, const char **text);
	int (*hsa_export)(const void *start, size_t bytes, int *fd, uint64_t *offset);
};

enum {
	HIP_HOST_TO_DEVICE = 1,
	HIP_DEVICE_TO_HOST = 2,
};

#define CALL(field, name, may_lack) { name, offsetof(struct hip_api, field), may_lack }

static const struct library_call calls[] = {
	CALL(error_string, "hipGetErrorString", false),
	CALL(device_count, "hipGetDeviceCount", false),
	CALL(device_enter, "hipSetDevice", false),
	CALL(device_wait, "hipDeviceSynchronize", false),
	CALL(allocate, "hipMalloc", false),
	CALL(release, "hipFree", false),
	CALL(fill, "hipMemset", false),
	CALL(copy, "hipMemcpy", false),
	CALL(hsa_status_string, "hsa_status_string", true),
	CALL(hsa_export, "hsa_amd_portable_export_dmabuf", true),
};

static const char *const files[] = {
	"libamdhip64.so",
	"libamdhip64.so.7",
	"libamdhip64.so.6",
	"libamdhip64.so.5",
	"/opt/rocm/lib/libamdhip64.so",
	nullptr,
};

static const struct library library = { "--use_rocm", "ROCm's HIP runtime", files, calls,
					ARRAY_LENGTH(calls) };

struct rocm {
	struct hip_api api;
	int index;
	void *allocation;
};

static int rocm_check(const struct rocm *rocm, int result, const char *step)
{
	if (!result)
		return 0;
	return fail(STATUS_SETUP, "ROCm: cannot %s: %s (%d)", step, rocm->api.error_string(result),
		    result);
}

/* The current device belongs to the thread, so each operation starts here. */
static int rocm_enter(const struct rocm *rocm)
{
	return rocm_check(rocm, rocm->api.device_enter(rocm->index), "use the device");
}

/* Fills and copies may return before the GPU has finished them. */
static int rocm_finish(const struct rocm *rocm, int result, const char *step)
{
	return rocm_check(rocm, result ? result : rocm->api.device_wait(), step);
}

static const char *rocm_export(const struct region *region, const struct memory_config *,
			       struct dmabuf *dmabuf)
{
	const struct rocm *rocm = region->state;
	const char *text = "an unknown HSA status";
	int status;

	if (!rocm->api.hsa_export || !rocm->api.hsa_status_string)
		return "this ROCm lacks hsa_amd_portable_export_dmabuf";
	status = rocm->api.hsa_export(as_pointer(region->address),
				      round_up(region->bytes, GPU_PAGE_BYTES), &dmabuf->fd,
				      &dmabuf->offset);
	if (!status)
		return nullptr;
	rocm->api.hsa_status_string(status, &text);
	return text;
}

static const struct gpu_vendor amd = {
	.export = rocm_export,
	.peer_memory_needs = "ROCm's own amdgpu module, an RDMA stack with the peer memory "
			     "interface, and a large BAR",
	.dmabuf_needs = "a recent ROCm, and a kernel with CONFIG_DMABUF_MOVE_NOTIFY and "
			"CONFIG_PCI_P2PDMA",
};

static int rocm_open(struct region *region, const struct region_order *order)
{
	size_t bytes = round_up(region->bytes, GPU_PAGE_BYTES);
	struct rocm *rocm = region->state;
	struct hip_api *api = &rocm->api;
	int count = 0, result;

	rocm->index = order->config->gpu_index;
	if (library_load(&library, api) ||
	    rocm_check(rocm, api->device_count(&count), "find a GPU"))
		return -1;
	if (rocm->index >= count)
		return fail(STATUS_SETUP, "--use_rocm: no device %d: ROCm sees %d, numbered from 0",
			    rocm->index, count);
	if (rocm_enter(rocm))
		return -1;
	result = api->allocate(&rocm->allocation, bytes + GPU_PAGE_BYTES);
	if (result)
		return fail(STATUS_SETUP, "ROCm: cannot allocate %zu bytes: %s", bytes,
			    api->error_string(result));
	region->address = round_up((uintptr_t)rocm->allocation, GPU_PAGE_BYTES);
	if (rocm_finish(rocm, api->fill(as_pointer(region->address), 0, bytes), "clear the buffer"))
		return -1;
	return register_gpu_memory(region, order, &amd);
}

static int rocm_copy(const struct rocm *rocm, void *to, const void *from, size_t bytes,
		     int direction)
{
	if (rocm_enter(rocm))
		return -1;
	return rocm_finish(rocm, rocm->api.copy(to, from, bytes, direction), "copy a buffer");
}

static int rocm_write(const struct region *region, uint64_t address, const void *from, size_t bytes)
{
	return rocm_copy(region->state, as_pointer(address), from, bytes, HIP_HOST_TO_DEVICE);
}

static int rocm_read(const struct region *region, uint64_t address, void *to, size_t bytes)
{
	return rocm_copy(region->state, to, as_pointer(address), bytes, HIP_DEVICE_TO_HOST);
}

static void rocm_close(struct region *region)
{
	struct rocm *rocm = region->state;

	if (rocm->allocation)
		rocm->api.release(rocm->allocation);
}

const struct memory_ops rocm_memory = {
	.state_bytes = sizeof(struct rocm),
	.open = rocm_open,
	.write = rocm_write,
	.read = rocm_read,
	.close = rocm_close,
};
