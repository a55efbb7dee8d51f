#include "resources/memory/registration.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "trace/recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#define MLX5_ACCESS_DATA_DIRECT 1
#define REASON_BYTES 160

static atomic_size_t locked_bytes;

/* Newer than the oldest rdma-core that we build with, so it is looked up when needed. */
typedef struct ibv_mr *mlx5_register_dmabuf(struct ibv_pd *pd, uint64_t offset, size_t length,
					    uint64_t iova, int fd, int access, int mlx5_access);

static mlx5_register_dmabuf *find_data_direct(void)
{
	return dlsym(RTLD_DEFAULT, "mlx5dv_reg_dmabuf_mr");
}

static struct ibv_mr *register_once(const struct region *region, const struct region_order *order,
				    const struct dmabuf *dmabuf, unsigned int access)
{
	if (!dmabuf)
		return ibv_reg_mr(order->pd, as_pointer(region->address), region->bytes, access);
	if (order->config->data_direct)
		return find_data_direct()(order->pd, dmabuf->offset, region->bytes, region->address,
					  dmabuf->fd, (int)access, MLX5_ACCESS_DATA_DIRECT);
	return ibv_reg_dmabuf_mr(order->pd, dmabuf->offset, region->bytes, region->address,
				 dmabuf->fd, (int)access);
}

/* Relaxed ordering is meant to be ignored where it is unknown, but some drivers refuse it. */
static int try_register(struct region *region, const struct region_order *order,
			const struct dmabuf *dmabuf)
{
	unsigned int access = order->access;

	region->mr = trace_allocated(TRACE_MR, register_once(region, order, dmabuf, access));
	if (!region->mr && (errno == EINVAL || errno == EOPNOTSUPP) &&
	    access & IBV_ACCESS_RELAXED_ORDERING) {
		access &= ~(unsigned int)IBV_ACCESS_RELAXED_ORDERING;
		region->mr =
			trace_allocated(TRACE_MR, register_once(region, order, dmabuf, access));
	}
	if (!region->mr)
		return errno ? errno : EIO;
	region->relaxed_ordering = access & IBV_ACCESS_RELAXED_ORDERING;
	return 0;
}

/* The kernel says ENOMEM when over the limit, and EPERM when the limit is 0. */
static bool explain_lock_limit(size_t bytes, int error)
{
	uint64_t needed = locked_bytes + bytes;
	struct rlimit limit;

	if ((error != ENOMEM && error != EPERM) || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur == RLIM_INFINITY)
		return false;
	fail(STATUS_SETUP,
	     "cannot register memory (%s): the buffers need at least %" PRIu64
	     " KiB locked, the queues some more, and the limit ('ulimit -l') is %" PRIu64 " KiB",
	     strerror(error), needed / KIB, (uint64_t)limit.rlim_cur / KIB);
	if (needed >= limit.rlim_cur)
		log_hint(
			"run 'ulimit -l unlimited' (in a container, '--ulimit memlock=-1'), or use "
			"smaller messages or fewer QPs");
	return true;
}

int register_host_pages(struct region *region, const struct region_order *order)
{
	bool pinned = !(order->access & IBV_ACCESS_ON_DEMAND);
	size_t bytes = round_up(region->bytes, page_bytes());
	int error = try_register(region, order, nullptr);

	if (error) {
		if (!pinned || !explain_lock_limit(bytes, error))
			fail(STATUS_SETUP, "cannot register %zu bytes of memory%s: %s",
			     region->bytes, pinned ? "" : " for on-demand paging", strerror(error));
		errno = error;
		return -1;
	}
	region->method = pinned ? "pinned pages" : "on-demand paging";
	region->locked_bytes = pinned ? bytes : 0;
	locked_bytes += region->locked_bytes;
	return 0;
}

int try_register_dmabuf(struct region *region, const struct region_order *order,
			const struct dmabuf *dmabuf)
{
	int error = try_register(region, order, dmabuf);

	close(dmabuf->fd);
	region->method = order->config->data_direct ? "dma-buf, data direct" : "dma-buf";
	return error;
}

/* On failure, says why in `reason`, and gives what would cure it. */
static const char *try_gpu_dmabuf(struct region *region, const struct region_order *order,
				  const struct gpu_vendor *vendor, char reason[REASON_BYTES])
{
	struct dmabuf dmabuf = { .fd = -1 };
	const char *refusal = vendor->export(region, order->config, &dmabuf);
	int error;

	if (refusal) {
		snprintf(reason, REASON_BYTES, "the GPU's driver cannot export it: %s", refusal);
		return vendor->dmabuf_needs;
	}
	error = try_register_dmabuf(region, order, &dmabuf);
	if (!error)
		return nullptr;
	snprintf(reason, REASON_BYTES, "%s cannot import it: %s",
		 ibv_get_device_name(order->pd->context->device), strerror(error));
	return order->config->data_direct
		       ? "an mlx5 adapter with a data direct device, for --use_data_direct"
		       : "Linux 5.12 or later, and an adapter whose driver takes one";
}

int register_gpu_memory(struct region *region, const struct region_order *order,
			const struct gpu_vendor *vendor)
{
	char reason[REASON_BYTES];
	const char *dmabuf_needs;
	int peer_error = 0;

	if (order->config->data_direct && !find_data_direct())
		return fail(STATUS_SETUP,
			    "--use_data_direct needs a build with mlx5dv, and a libmlx5 "
			    "that has mlx5dv_reg_dmabuf_mr");
	if (!order->config->dmabuf) {
		region->method = "peer memory";
		peer_error = try_register(region, order, nullptr);
		if (!peer_error)
			return 0;
	}
	dmabuf_needs = try_gpu_dmabuf(region, order, vendor, reason);
	if (!dmabuf_needs)
		return 0;
	if (peer_error) {
		fail(STATUS_SETUP,
		     "cannot register %zu bytes of GPU memory, as peer memory (%s) or as a dma-buf (%s)",
		     region->bytes, strerror(peer_error), reason);
		log_hint("peer memory needs %s", vendor->peer_memory_needs);
	} else {
		fail(STATUS_SETUP, "cannot register %zu bytes of GPU memory as a dma-buf (%s)",
		     region->bytes, reason);
	}
	log_hint("a dma-buf needs %s", dmabuf_needs);
	return -1;
}

static void deregister_one(struct ibv_mr *mr)
{
	int error = mr ? TRACE_RELEASE_WITH(ibv_dereg_mr, TRACE_MR, mr) : 0;

	if (error)
		log_warning("cannot deregister memory: %s", strerror(error));
}

void deregister(struct region *region)
{
	deregister_one(region->null_mr);
	deregister_one(region->mr);
	locked_bytes -= region->locked_bytes;
}
