/* Stands in for libamdhip64, and the HSA runtime under it. */
#include "gpu.h"

#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum {
	HOST_TO_DEVICE = 1,
	DEVICE_TO_HOST = 2,
};

const char *hipGetErrorString(int result)
{
	return "the stand-in refuses";
}

int hsa_status_string(int status, const char **text)
{
	*text = hipGetErrorString(status);
	return 0;
}

int hipGetDeviceCount(int *count)
{
	*count = GPU_COUNT;
	return gpu_call("hipGetDeviceCount");
}

int hipSetDevice(int index)
{
	return gpu_call("hipSetDevice %d", index);
}

int hipDeviceSynchronize(void)
{
	return gpu_call("hipDeviceSynchronize");
}

int hipMalloc(uint64_t *start, size_t bytes)
{
	if (gpu_call("hipMalloc"))
		return GPU_REFUSED;
	*start = gpu_allocate(bytes, false);
	return *start ? 0 : GPU_REFUSED;
}

int hipFree(void *start)
{
	return gpu_release((uintptr_t)start);
}

int hipMemset(void *start, int value, size_t bytes)
{
	uint8_t *place = gpu_reach((uintptr_t)start, bytes);

	if (gpu_call("hipMemset") || !place)
		return GPU_REFUSED;
	memset(place, value, bytes);
	return 0;
}

int hipMemcpy(void *to, const void *from, size_t bytes, int direction)
{
	if (direction == HOST_TO_DEVICE)
		to = gpu_reach((uintptr_t)to, bytes);
	if (direction == DEVICE_TO_HOST)
		from = gpu_reach((uintptr_t)from, bytes);
	if (gpu_call("hipMemcpy") || !to || !from)
		return GPU_REFUSED;
	memcpy(to, from, bytes);
	return 0;
}

int hsa_amd_portable_export_dmabuf(const void *start, size_t bytes, int *fd, uint64_t *offset)
{
	if (gpu_call("hsa_amd_portable_export_dmabuf"))
		return GPU_REFUSED;
	*fd = gpu_export((uintptr_t)start, bytes, offset);
	return *fd < 0 ? GPU_REFUSED : 0;
}
