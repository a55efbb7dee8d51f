#include "resources/memory/registration.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>

static int register_address(struct region *region, const struct region_order *order)
{
	void *start = (void *)(uintptr_t)region->address;
	unsigned int access = order->access;

	region->mr = ibv_reg_mr(order->pd, start, region->bytes, access);
	if (!region->mr && errno == EINVAL && access & IBV_ACCESS_RELAXED_ORDERING) {
		access &= ~(unsigned int)IBV_ACCESS_RELAXED_ORDERING;
		region->mr = ibv_reg_mr(order->pd, start, region->bytes, access);
	}
	region->relaxed_ordering = access & IBV_ACCESS_RELAXED_ORDERING;
	return region->mr ? 0 : errno;
}

int register_host_pages(struct region *region, const struct region_order *order)
{
	int error = register_address(region, order);
	struct rlimit limit;

	region->method = order->config->odp ? "on-demand paging" : "pinned pages";
	if (!error)
		return 0;
	if (error != ENOMEM || getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur >= region->bytes)
		return fail(STATUS_SETUP, "cannot register %zu bytes of memory: %s", region->bytes,
			    strerror(error));
	return fail(STATUS_SETUP,
		    "cannot register memory: the run needs %" PRIu64
		    " KiB locked, and the limit ('ulimit -l') is %" PRIu64 " KiB",
		    region->bytes / KIB, limit.rlim_cur / KIB);
}
