/* Stands in for libcuda.so.1. Like it, refuses work from a thread with no current context. */
#include "gpu.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define INVALID_CONTEXT 201
#define CALL(...) (current ? gpu_call(__VA_ARGS__) : INVALID_CONTEXT)

static thread_local void *current;
static int object;

static int create(int result, void **handle)
{
	if (!result) {
		*handle = &object;
		gpu_count_object(1);
	}
	return result;
}

static int destroy(int result)
{
	if (!result)
		gpu_count_object(-1);
	return result;
}

static int allocate(int result, uint64_t *address, size_t bytes, bool cpu_may_touch)
{
	if (result)
		return result;
	*address = gpu_allocate(bytes, cpu_may_touch);
	return *address ? 0 : GPU_REFUSED;
}

static int copy(int result, void *to, const void *from, size_t bytes)
{
	if (result || !to || !from)
		return GPU_REFUSED;
	memcpy(to, from, bytes);
	return 0;
}

int cuInit(unsigned int flags)
{
	return gpu_call("cuInit");
}

int cuGetErrorString(int result, const char **text)
{
	*text = result == INVALID_CONTEXT ? "invalid device context" : "the stand-in refuses";
	return 0;
}

int cuDeviceGetCount(int *count)
{
	*count = GPU_COUNT;
	return gpu_call("cuDeviceGetCount");
}

int cuDeviceGet(int *device, int index)
{
	*device = index;
	return gpu_call("cuDeviceGet");
}

int cuDeviceGetByPCIBusId(int *device, const char *bus_id)
{
	*device = 1;
	return strcasecmp(bus_id, "0000:3b:00.0") ? GPU_REFUSED : 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
	*value = (attribute == 18 && gpu_is_told("integrated")) ||
		 (attribute == 88 && gpu_is_told("pageable"));
	return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
	return create(gpu_call("cuDevicePrimaryCtxRetain %d", device), context);
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
	return destroy(0);
}

int cuCtxSetCurrent(void *context)
{
	current = context;
	return 0;
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes)
{
	return allocate(CALL("cuMemAlloc"), address, bytes, false);
}

int cuMemAllocManaged(uint64_t *address, size_t bytes, unsigned int flags)
{
	return allocate(CALL("cuMemAllocManaged %u", flags), address, bytes, true);
}

int cuMemFree_v2(uint64_t address)
{
	return CALL("cuMemFree") ?: gpu_release(address);
}

int cuMemHostAlloc(uint64_t *start, size_t bytes, unsigned int flags)
{
	return allocate(CALL("cuMemHostAlloc"), start, bytes, true);
}

int cuMemFreeHost(void *start)
{
	return CALL("cuMemFreeHost") ?: gpu_release((uintptr_t)start);
}

int cuMemHostRegister_v2(void *start, size_t bytes, unsigned int flags)
{
	return create(CALL("cuMemHostRegister"), &start);
}

int cuMemHostUnregister(void *start)
{
	return destroy(CALL("cuMemHostUnregister"));
}

int cuMemHostGetDevicePointer_v2(uint64_t *address, void *start, unsigned int flags)
{
	*address = (uintptr_t)start;
	return CALL("cuMemHostGetDevicePointer");
}

int cuPointerSetAttribute(const unsigned int *value, int attribute, uint64_t address)
{
	return CALL("cuPointerSetAttribute %d %u", attribute, *value);
}

int cuMemGetHandleForAddressRange(int *fd, uint64_t address, size_t bytes, int type,
				  unsigned long long flags)
{
	uint64_t offset;

	if (CALL("cuMemGetHandleForAddressRange %d %llu", type, flags))
		return GPU_REFUSED;
	*fd = gpu_export(address, bytes, &offset);
	return *fd < 0 || offset ? GPU_REFUSED : 0;
}

int cuMemsetD8_v2(uint64_t address, unsigned char value, size_t bytes)
{
	uint8_t *place = gpu_reach(address, bytes);

	if (CALL("cuMemsetD8") || !place)
		return GPU_REFUSED;
	memset(place, value, bytes);
	return 0;
}

int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t bytes)
{
	return copy(CALL("cuMemcpyHtoD"), gpu_reach(to, bytes), from, bytes);
}

int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t bytes)
{
	return copy(CALL("cuMemcpyDtoH"), to, gpu_reach(from, bytes), bytes);
}

int cuModuleLoadData(void **module, const void *image)
{
	return strstr(image, ".entry touch(") ? create(CALL("cuModuleLoadData"), module)
					      : GPU_REFUSED;
}

int cuModuleGetFunction(void **function, void *module, const char *name)
{
	*function = module;
	return strcmp(name, "touch") ? GPU_REFUSED : CALL("cuModuleGetFunction");
}

int cuModuleUnload(void *module)
{
	return destroy(CALL("cuModuleUnload"));
}

int cuLaunchKernel(void *function, unsigned int grid_x, unsigned int grid_y, unsigned int grid_z,
		   unsigned int block_x, unsigned int block_y, unsigned int block_z,
		   unsigned int shared_bytes, void *stream, void **arguments, void **extra)
{
	uint32_t stride = *(uint32_t *)arguments[1], words = *(uint32_t *)arguments[2];

	if (grid_x * block_x < words || !*(uint32_t *)arguments[3])
		return GPU_REFUSED;
	return CALL("cuLaunchKernel %zu", (size_t)words * stride);
}

int cuStreamCreate(void **stream, unsigned int flags)
{
	return create(CALL("cuStreamCreate"), stream);
}

int cuStreamSynchronize(void *stream)
{
	return CALL("cuStreamSynchronize");
}

int cuStreamDestroy_v2(void *stream)
{
	return destroy(CALL("cuStreamDestroy"));
}

int cuEventCreate(void **event, unsigned int flags)
{
	return create(CALL("cuEventCreate"), event);
}

int cuEventRecord(void *event, void *stream)
{
	return CALL("cuEventRecord");
}

int cuEventSynchronize(void *event)
{
	usleep(2000); /* the kernel's running time */
	return CALL("cuEventSynchronize");
}

int cuEventDestroy_v2(void *event)
{
	return destroy(CALL("cuEventDestroy"));
}
