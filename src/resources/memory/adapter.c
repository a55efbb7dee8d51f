#include "base/failure.h"
#include "base/log.h"
#include "resources/memory/registration.h"
#include "trace/recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

/* mlx5 copies only whole, aligned words. */
#define WORD_BYTES sizeof(uint32_t)
#define CHUNK_WORDS 256

/* An adapter's on-board memory. Work requests address it from 0. */
struct adapter {
	struct ibv_context *own_context; /* nullptr when it is the adapter under test */
	struct ibv_dm *memory;
};

static struct ibv_context *adapter_open_by_name(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(nullptr);
	struct ibv_context *context = nullptr;
	int error = devices ? ENODEV : errno;

	for (size_t i = 0; devices && devices[i] && !context; i++) {
		if (strcmp(ibv_get_device_name(devices[i]), name) != 0)
			continue;
		context = trace_allocated(TRACE_DEVICE, ibv_open_device(devices[i]));
		error = errno;
	}
	if (devices)
		ibv_free_device_list(devices);
	if (!context)
		fail(STATUS_SETUP, "--use_ib_dm_dmabuf: cannot open %s: %s", name, strerror(error));
	return context;
}

static int adapter_allocate(struct adapter *adapter, struct ibv_context *context, size_t bytes)
{
	const char *name = ibv_get_device_name(context->device);
	struct ibv_alloc_dm_attr wanted = { .length = bytes };
	struct ibv_device_attr_ex attr = {};
	int error;

	adapter->memory = trace_allocated(TRACE_DEVICE_MEMORY, ibv_alloc_dm(context, &wanted));
	if (adapter->memory)
		return 0;
	error = errno;
	ibv_query_device_ex(context, nullptr, &attr);
	return fail(STATUS_SETUP,
		    "--use_ib_dm_dmabuf: cannot allocate %zu bytes on %s, which has %" PRIu64
		    " in all: %s",
		    bytes, name, attr.max_dm_size, strerror(error));
}

/* The whole words around the first part of a range. */
struct chunk {
	uint32_t words[CHUNK_WORDS];
	uint64_t start;
	size_t span_bytes;
	uint8_t *part;
	size_t part_bytes;
};

static void chunk_place(struct chunk *chunk, uint64_t address, size_t bytes)
{
	size_t lead = address % WORD_BYTES;

	chunk->start = address - lead;
	chunk->part = (uint8_t *)chunk->words + lead;
	chunk->part_bytes = MIN(bytes, sizeof(chunk->words) - lead);
	chunk->span_bytes = round_up(lead + chunk->part_bytes, WORD_BYTES);
}

static int check_copy(int error)
{
	if (error)
		return fail(STATUS_SETUP, "cannot copy the adapter's memory: %s", strerror(error));
	return 0;
}

static int chunk_fetch(struct chunk *chunk, const struct adapter *adapter)
{
	return check_copy(
		ibv_memcpy_from_dm(chunk->words, adapter->memory, chunk->start, chunk->span_bytes));
}

static int adapter_write(const struct region *region, uint64_t address, const void *from,
			 size_t bytes)
{
	const struct adapter *adapter = region->state;
	struct chunk chunk;

	for (size_t done = 0; done < bytes; done += chunk.part_bytes) {
		chunk_place(&chunk, address + done, bytes - done);
		if (chunk.span_bytes != chunk.part_bytes && chunk_fetch(&chunk, adapter))
			return -1;
		memcpy(chunk.part, (const uint8_t *)from + done, chunk.part_bytes);
		if (check_copy(ibv_memcpy_to_dm(adapter->memory, chunk.start, chunk.words,
						chunk.span_bytes)))
			return -1;
	}
	return 0;
}

static int adapter_read(const struct region *region, uint64_t address, void *to, size_t bytes)
{
	struct chunk chunk;

	for (size_t done = 0; done < bytes; done += chunk.part_bytes) {
		chunk_place(&chunk, address + done, bytes - done);
		if (chunk_fetch(&chunk, region->state))
			return -1;
		memcpy((uint8_t *)to + done, chunk.part, chunk.part_bytes);
	}
	return 0;
}

static int adapter_clear(const struct region *region)
{
	static const uint32_t zeros[CHUNK_WORDS];

	for (size_t done = 0; done < region->bytes; done += sizeof(zeros))
		if (adapter_write(region, done, zeros, MIN(region->bytes - done, sizeof(zeros))))
			return -1;
	return 0;
}

static int adapter_try_dmabuf(struct region *region, const struct region_order *order)
{
	/* Newer than the oldest rdma-core that we build with. */
	int (*export)(struct ibv_dm *) = dlsym(RTLD_DEFAULT, "ibv_dm_export_dmabuf_fd");
	const struct adapter *adapter = region->state;
	struct dmabuf dmabuf = {};

	if (!export)
		return ENOSYS;
	dmabuf.fd = export(adapter->memory);
	return dmabuf.fd < 0 ? errno : try_register_dmabuf(region, order, &dmabuf);
}

static int adapter_register(struct region *region, const struct region_order *order)
{
	unsigned int access = order->access & ~(unsigned int)IBV_ACCESS_RELAXED_ORDERING;
	const struct adapter *adapter = region->state;
	int error = adapter_try_dmabuf(region, order);

	if (!error)
		return 0;
	if (adapter->own_context) {
		fail(STATUS_SETUP, "cannot register the memory of %s as a dma-buf: %s",
		     order->config->adapter_name, strerror(error));
		log_hint("another adapter's memory needs a kernel and an rdma-core that have "
			 "ibv_dm_export_dmabuf_fd");
		return -1;
	}
	/* An adapter needs no dma-buf to reach its own memory. */
	region->method = "device memory";
	region->mr = trace_allocated(TRACE_MR,
				     ibv_reg_dm_mr(order->pd, adapter->memory, 0, region->bytes,
						   access | IBV_ACCESS_ZERO_BASED));
	if (!region->mr)
		return fail(STATUS_SETUP, "cannot register the memory of %s: %s",
			    order->config->adapter_name, strerror(errno));
	return 0;
}

static int adapter_open(struct region *region, const struct region_order *order)
{
	struct ibv_context *context = order->pd->context;
	const char *name = order->config->adapter_name;
	struct adapter *adapter = region->state;

	if (strcmp(ibv_get_device_name(context->device), name) != 0)
		context = adapter->own_context = adapter_open_by_name(name);
	if (!context || adapter_allocate(adapter, context, round_up(region->bytes, page_bytes())) ||
	    adapter_clear(region))
		return -1;
	return adapter_register(region, order);
}

static void adapter_close(struct region *region)
{
	struct adapter *adapter = region->state;

	if (adapter->memory)
		TRACE_RELEASE_WITH(ibv_free_dm, TRACE_DEVICE_MEMORY, adapter->memory);
	if (adapter->own_context)
		TRACE_RELEASE_WITH(ibv_close_device, TRACE_DEVICE, adapter->own_context);
}

const struct memory_ops adapter_memory = {
	.state_bytes = sizeof(struct adapter),
	.open = adapter_open,
	.write = adapter_write,
	.read = adapter_read,
	.close = adapter_close,
};
