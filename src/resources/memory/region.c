#include "base/failure.h"
#include "base/log.h"
#include "resources/memory/kind.h"

#include <string.h>

int memory_prepare(const struct config *config)
{
	if (config->memory.kind != MEMORY_HOST)
		return fail(STATUS_USAGE, "this kind of memory is not supported");
	return 0;
}

int memory_check(const struct config *config, const struct device *device)
{
	if (config->memory.odp && !(device->attr.odp_caps.general_caps & IBV_ODP_SUPPORT))
		return fail(STATUS_SETUP, "--odp: %s has no on-demand paging", device->name);
	return 0;
}

bool memory_is_host_visible(const struct memory_config *config)
{
	return config->kind <= MEMORY_FILE;
}

int region_open(struct region *region, struct ibv_pd *pd, const struct memory_config *config,
		const struct region_request *request)
{
	struct region_order order = { pd, config, request->access };

	if (config->odp)
		order.access |= IBV_ACCESS_ON_DEMAND;
	if (config->strict_ordering)
		order.access &= ~(unsigned int)IBV_ACCESS_RELAXED_ORDERING;
	*region = (struct region){ .bytes = request->bytes, .ops = &host_memory };
	if (region->ops->open(region, &order)) {
		region_close(region);
		return -1;
	}
	region->lkey = region->mr->lkey;
	region->rkey = region->mr->rkey;
	return 0;
}

int region_write(const struct region *region, uint64_t address, const void *from, size_t bytes)
{
	if (!region->host)
		return region->ops->write(region, address, from, bytes);
	memcpy(region->host + (address - region->address), from, bytes);
	return 0;
}

int region_read(const struct region *region, uint64_t address, void *to, size_t bytes)
{
	if (!region->host)
		return region->ops->read(region, address, to, bytes);
	memcpy(to, region->host + (address - region->address), bytes);
	return 0;
}

void region_close(struct region *region)
{
	int error = region->mr ? ibv_dereg_mr(region->mr) : 0;

	if (error)
		log_warning("cannot deregister %zu bytes: %s", region->bytes, strerror(error));
	if (region->ops)
		region->ops->close(region);
	*region = (struct region){ 0 };
}
