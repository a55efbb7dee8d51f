#include "resources/memory/cuda_api.h"

#include "base/failure.h"
#include "resources/memory/library.h"

#define CALL(field, name) { .symbol = (name), .offset = offsetof(struct cuda_api, field) }

static const struct library_call calls[] = {
	CALL(init, "cuInit"),
	CALL(error_string, "cuGetErrorString"),
	CALL(device_count, "cuDeviceGetCount"),
	CALL(device_by_index, "cuDeviceGet"),
	CALL(device_by_bus_id, "cuDeviceGetByPCIBusId"),
	CALL(device_attribute, "cuDeviceGetAttribute"),
	CALL(context_retain, "cuDevicePrimaryCtxRetain"),
	CALL(context_release, "cuDevicePrimaryCtxRelease_v2"),
	CALL(context_enter, "cuCtxSetCurrent"),
	CALL(allocate, "cuMemAlloc_v2"),
	CALL(allocate_managed, "cuMemAllocManaged"),
	CALL(release, "cuMemFree_v2"),
	CALL(host_allocate, "cuMemHostAlloc"),
	CALL(host_release, "cuMemFreeHost"),
	CALL(host_register, "cuMemHostRegister_v2"),
	CALL(host_unregister, "cuMemHostUnregister"),
	CALL(host_device_address, "cuMemHostGetDevicePointer_v2"),
	CALL(set_pointer_attribute, "cuPointerSetAttribute"),
	CALL(fill, "cuMemsetD8_v2"),
	CALL(copy_to_device, "cuMemcpyHtoD_v2"),
	CALL(copy_to_host, "cuMemcpyDtoH_v2"),
	CALL(module_load, "cuModuleLoadData"),
	CALL(module_function, "cuModuleGetFunction"),
	CALL(module_unload, "cuModuleUnload"),
	CALL(launch, "cuLaunchKernel"),
	CALL(stream_create, "cuStreamCreate"),
	CALL(stream_wait, "cuStreamSynchronize"),
	CALL(stream_destroy, "cuStreamDestroy_v2"),
	CALL(event_create, "cuEventCreate"),
	CALL(event_record, "cuEventRecord"),
	CALL(event_wait, "cuEventSynchronize"),
	CALL(event_destroy, "cuEventDestroy_v2"),
	{ "cuMemGetHandleForAddressRange", offsetof(struct cuda_api, export_range), true },
};

int cuda_api_load(struct cuda_api *api)
{
	static const char *const files[] = { "libcuda.so.1", nullptr };
	static const struct library library = { "--use_cuda", "NVIDIA's driver", files, calls,
						ARRAY_LENGTH(calls) };

	return library_load(&library, api);
}

const char *cuda_describe(const struct cuda_api *api, int result)
{
	const char *text = nullptr;

	return api->error_string(result, &text) || !text ? "an unknown CUDA status" : text;
}

int cuda_check(const struct cuda_api *api, int result, const char *step)
{
	if (!result)
		return 0;
	return fail(STATUS_SETUP, "CUDA: cannot %s: %s (%d)", step, cuda_describe(api, result),
		    result);
}
