#include "base/failure.h"
#include "resources/memory/library.h"
#include "resources/memory/registration.h"

#include <string.h>

/* The part of OpenCL 2.0 that we use. Calls give 0 or a negative status; handles are opaque. */
struct opencl_api {
	int (*platforms)(uint32_t room, void **platforms, uint32_t *count);
	int (*devices)(void *platform, uint64_t type, uint32_t room, void **devices,
		       uint32_t *count);
	int (*device_info)(void *device, uint32_t name, size_t room, void *value, size_t *bytes);
	void *(*extension)(void *platform, const char *name);
	void *(*context_create)(const intptr_t *properties, uint32_t device_count,
				void *const *devices, void *notify, void *data, int *status);
	int (*context_release)(void *context);
	void *(*svm_allocate)(void *context, uint64_t flags, size_t bytes, uint32_t alignment);
	void (*svm_release)(void *context, void *start);
	void *(*queue_create)(void *context, void *device, const uint64_t *properties, int *status);
	int (*queue_finish)(void *queue);
	int (*queue_release)(void *queue);
	void *(*program_create)(void *context, uint32_t count, const char **sources,
				const size_t *lengths, int *status);
	int (*program_build)(void *program, uint32_t device_count, void *const *devices,
			     const char *options, void *notify, void *data);
	int (*program_release)(void *program);
	void *(*kernel_create)(void *program, const char *name, int *status);
	int (*kernel_set)(void *kernel, uint32_t index, size_t bytes, const void *value);
	int (*kernel_set_pointer)(void *kernel, uint32_t index, const void *pointer);
	int (*kernel_launch)(void *queue, void *kernel, uint32_t dimensions, const size_t *offset,
			     const size_t *items, const size_t *group, uint32_t wait_count,
			     void *const *wait_for, void **event);
	int (*kernel_release)(void *kernel);

	/* From cl_intel_unified_shared_memory. */
	void *(*usm_allocate)(void *context, void *device, const uint64_t *properties, size_t bytes,
			      uint32_t alignment, int *status);
	int (*usm_release)(void *context, void *start);
};

#define OPENCL_ALL_DEVICES 0xffffffffU
#define OPENCL_SVM_ABILITIES 0x1053
#define OPENCL_SVM_FINE_GRAIN (1 << 1)
#define OPENCL_USM_ABILITIES 0x4192
#define OPENCL_USM_ACCESS (1 << 0)
#define OPENCL_MEMORY_READ_WRITE (1 << 0)
#define OPENCL_MEMORY_FINE_GRAIN (1 << 10)
#define MAX_LISTED 64

#define CALL(field, name) { .symbol = (name), .offset = offsetof(struct opencl_api, field) }

static const struct library_call calls[] = {
	CALL(platforms, "clGetPlatformIDs"),
	CALL(devices, "clGetDeviceIDs"),
	CALL(device_info, "clGetDeviceInfo"),
	CALL(extension, "clGetExtensionFunctionAddressForPlatform"),
	CALL(context_create, "clCreateContext"),
	CALL(context_release, "clReleaseContext"),
	CALL(svm_allocate, "clSVMAlloc"),
	CALL(svm_release, "clSVMFree"),
	CALL(queue_create, "clCreateCommandQueueWithProperties"),
	CALL(queue_finish, "clFinish"),
	CALL(queue_release, "clReleaseCommandQueue"),
	CALL(program_create, "clCreateProgramWithSource"),
	CALL(program_build, "clBuildProgram"),
	CALL(program_release, "clReleaseProgram"),
	CALL(kernel_create, "clCreateKernel"),
	CALL(kernel_set, "clSetKernelArg"),
	CALL(kernel_set_pointer, "clSetKernelArgSVMPointer"),
	CALL(kernel_launch, "clEnqueueNDRangeKernel"),
	CALL(kernel_release, "clReleaseKernel"),
};

static const char *const files[] = { "libOpenCL.so.1", nullptr };
static const struct library library = { "--use_opencl", "an OpenCL loader", files, calls,
					ARRAY_LENGTH(calls) };

struct opencl {
	struct opencl_api api;
	void *platform, *device, *context;
	void *allocation;
	void *queue, *program, *kernel;
};

static int opencl_check(int status, const char *step)
{
	return status ? fail(STATUS_SETUP, "OpenCL: cannot %s: status %d", step, status) : 0;
}

/* A listing that finds nothing gives an error status, which here is a count of 0. */
static int opencl_find_device(struct opencl *opencl, const struct memory_config *config)
{
	uint32_t index = (uint32_t)config->gpu_index;
	void *listed[MAX_LISTED];
	uint32_t count;

	if (opencl->api.platforms(MAX_LISTED, listed, &count))
		count = 0;
	if (config->opencl_platform >= count || config->opencl_platform >= MAX_LISTED)
		return fail(STATUS_SETUP,
			    "--use_opencl: no platform %u: OpenCL sees %u, numbered from 0",
			    config->opencl_platform, count);
	opencl->platform = listed[config->opencl_platform];
	if (opencl->api.devices(opencl->platform, OPENCL_ALL_DEVICES, MAX_LISTED, listed, &count))
		count = 0;
	if (index >= count || index >= MAX_LISTED)
		return fail(STATUS_SETUP,
			    "--use_opencl: no device %u: platform %u has %u, numbered from 0",
			    index, config->opencl_platform, count);
	opencl->device = listed[index];
	return 0;
}

static bool opencl_device_has(const struct opencl *opencl, uint32_t abilities, uint64_t ability)
{
	uint64_t bits = 0;

	return !opencl->api.device_info(opencl->device, abilities, sizeof(bits), &bits, nullptr) &&
	       bits & ability;
}

/* Intel's GPUs share memory with the CPU through their extension, not as fine-grained SVM. */
static bool opencl_use_usm(struct opencl *opencl)
{
	struct opencl_api *api = &opencl->api;
	void *allocate, *release, *set_pointer;

	if (!opencl_device_has(opencl, OPENCL_USM_ABILITIES, OPENCL_USM_ACCESS))
		return false;
	allocate = api->extension(opencl->platform, "clSharedMemAllocINTEL");
	release = api->extension(opencl->platform, "clMemBlockingFreeINTEL");
	set_pointer = api->extension(opencl->platform, "clSetKernelArgMemPointerINTEL");
	if (!allocate || !release || !set_pointer)
		return false;
	api->usm_allocate = allocate;
	api->usm_release = release;
	api->kernel_set_pointer = set_pointer;
	return true;
}

/* The adapter pages it in through the CPU's mapping, which coarse-grained SVM need not have. */
static int opencl_allocate(struct opencl *opencl, size_t bytes)
{
	const struct opencl_api *api = &opencl->api;

	if (opencl_use_usm(opencl))
		opencl->allocation = api->usm_allocate(opencl->context, opencl->device, nullptr,
						       bytes, 0, nullptr);
	else if (opencl_device_has(opencl, OPENCL_SVM_ABILITIES, OPENCL_SVM_FINE_GRAIN))
		opencl->allocation = api->svm_allocate(
			opencl->context, OPENCL_MEMORY_READ_WRITE | OPENCL_MEMORY_FINE_GRAIN, bytes,
			0);
	else
		return fail(STATUS_SETUP,
			    "--use_opencl: the device has neither fine-grained shared "
			    "virtual memory nor Intel's unified shared memory");
	if (!opencl->allocation)
		return fail(STATUS_SETUP, "OpenCL: cannot allocate %zu bytes", bytes);
	return 0;
}

static int opencl_load_kernel(struct opencl *opencl, void *start)
{
	const char *source =
		"kernel void touch(volatile global uint *start, uint stride, uint passes)\n"
		"{\n"
		"    uint seen = 0;\n"
		"    while (passes--)\n"
		"        seen += start[get_global_id(0) * stride];\n"
		"}\n";
	uint32_t stride = TOUCH_STRIDE_BYTES / sizeof(uint32_t);
	const struct opencl_api *api = &opencl->api;
	int status = 0;

	opencl->queue = api->queue_create(opencl->context, opencl->device, nullptr, &status);
	if (!status)
		opencl->program =
			api->program_create(opencl->context, 1, &source, nullptr, &status);
	if (!status)
		status = api->program_build(opencl->program, 1, &opencl->device, "-w", nullptr,
					    nullptr);
	if (!status)
		opencl->kernel = api->kernel_create(opencl->program, "touch", &status);
	if (!status)
		status = api->kernel_set_pointer(opencl->kernel, 0, start);
	if (!status)
		status = api->kernel_set(opencl->kernel, 1, sizeof(stride), &stride);
	return opencl_check(status, "build the kernel of --gpu_touch");
}

static int opencl_open(struct region *region, const struct region_order *order)
{
	size_t bytes = round_up(region->bytes, page_bytes());
	struct opencl *opencl = region->state;
	int status = 0;

	if (library_load(&library, &opencl->api) || opencl_find_device(opencl, order->config))
		return -1;
	opencl->context =
		opencl->api.context_create(nullptr, 1, &opencl->device, nullptr, nullptr, &status);
	if (opencl_check(status, "open the device") ||
	    opencl_allocate(opencl, bytes + page_bytes()))
		return -1;
	region->address = round_up((uintptr_t)opencl->allocation, page_bytes());
	memset(as_pointer(region->address), 0, bytes);
	if (order->config->gpu_touch && opencl_load_kernel(opencl, as_pointer(region->address)))
		return -1;
	return register_host_pages(region, order);
}

/* The CPU can reach this memory, but each access may pull a page off the device: hence no `host`.
 */
static int opencl_write(const struct region *, uint64_t address, const void *from, size_t bytes)
{
	memcpy(as_pointer(address), from, bytes);
	return 0;
}

static int opencl_read(const struct region *, uint64_t address, void *to, size_t bytes)
{
	memcpy(to, as_pointer(address), bytes);
	return 0;
}

static int opencl_touch(const struct region *region, uint32_t words, uint32_t passes)
{
	const struct opencl *opencl = region->state;
	const struct opencl_api *api = &opencl->api;
	int status = api->kernel_set(opencl->kernel, 2, sizeof(passes), &passes);
	size_t items = words;

	if (!status)
		status = api->kernel_launch(opencl->queue, opencl->kernel, 1, nullptr, &items,
					    nullptr, 0, nullptr, nullptr);
	if (!status)
		status = api->queue_finish(opencl->queue);
	return opencl_check(status, "run the kernel of --gpu_touch");
}

static void opencl_close(struct region *region)
{
	struct opencl *opencl = region->state;
	const struct opencl_api *api = &opencl->api;

	if (opencl->kernel)
		api->kernel_release(opencl->kernel);
	if (opencl->program)
		api->program_release(opencl->program);
	if (opencl->queue)
		api->queue_release(opencl->queue);
	if (opencl->allocation && api->usm_release)
		api->usm_release(opencl->context, opencl->allocation);
	else if (opencl->allocation)
		api->svm_release(opencl->context, opencl->allocation);
	if (opencl->context)
		api->context_release(opencl->context);
}

const struct memory_ops opencl_memory = {
	.state_bytes = sizeof(struct opencl),
	.open = opencl_open,
	.write = opencl_write,
	.read = opencl_read,
	.touch = opencl_touch,
	.close = opencl_close,
};
