#pragma once

#include <stddef.h>
#include <stdint.h>

/* The part of the CUDA driver API that we use. Calls give 0 or a CUresult; handles are opaque. */

enum {
	CUDA_ATTRIBUTE_INTEGRATED = 18,
	CUDA_ATTRIBUTE_PAGEABLE_ACCESS = 88,
	CUDA_POINTER_SYNC_MEMOPS = 6,
	CUDA_ATTACH_GLOBAL = 1,
	CUDA_HOST_PORTABLE = 1,
	CUDA_HOST_DEVICE_MAP = 2,
	CUDA_HANDLE_DMABUF = 1,
	CUDA_DMABUF_OVER_PCIE = 1,
	CUDA_STREAM_NON_BLOCKING = 1,
	CUDA_EVENT_BLOCKING_SYNC = 1,
};

struct cuda_api {
	int (*init)(unsigned int flags);
	int (*error_string)(int result, const char **text);
	int (*device_count)(int *count);
	int (*device_by_index)(int *device, int index);
	int (*device_by_bus_id)(int *device, const char *bus_id);
	int (*device_attribute)(int *value, int attribute, int device);
	int (*context_retain)(void **context, int device);
	int (*context_release)(int device);
	int (*context_enter)(void *context);

	int (*allocate)(uint64_t *address, size_t bytes);
	int (*allocate_managed)(uint64_t *address, size_t bytes, unsigned int flags);
	int (*release)(uint64_t address);
	int (*host_allocate)(void **start, size_t bytes, unsigned int flags);
	int (*host_release)(void *start);
	int (*host_register)(void *start, size_t bytes, unsigned int flags);
	int (*host_unregister)(void *start);
	int (*host_device_address)(uint64_t *address, void *start, unsigned int flags);
	int (*set_pointer_attribute)(const void *value, int attribute, uint64_t address);
	int (*export_range)(void *handle, uint64_t address, size_t bytes, int handle_type,
			    unsigned long long flags); /* nullptr before CUDA 11.7 */

	int (*fill)(uint64_t address, unsigned char value, size_t bytes);
	int (*copy_to_device)(uint64_t to, const void *from, size_t bytes);
	int (*copy_to_host)(void *to, uint64_t from, size_t bytes);

	int (*module_load)(void **module, const void *image);
	int (*module_function)(void **function, void *module, const char *name);
	int (*module_unload)(void *module);
	int (*launch)(void *function, unsigned int grid_x, unsigned int grid_y, unsigned int grid_z,
		      unsigned int block_x, unsigned int block_y, unsigned int block_z,
		      unsigned int shared_bytes, void *stream, void **arguments, void **extra);
	int (*stream_create)(void **stream, unsigned int flags);
	int (*stream_wait)(void *stream);
	int (*stream_destroy)(void *stream);
	int (*event_create)(void **event, unsigned int flags);
	int (*event_record)(void *event, void *stream);
	int (*event_wait)(void *event);
	int (*event_destroy)(void *event);
};

int cuda_api_load(struct cuda_api *api);

const char *cuda_describe(const struct cuda_api *api, int result);

/* Unless `result` is 0, fails with "cannot " and `step`. */
int cuda_check(const struct cuda_api *api, int result, const char *step);
