#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "resources/memory/mapping.h"
#include "resources/memory/registration.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Registering comes first: it refuses what is over the limit at once, and pins the rest in bulk. */
static int use_mapping(struct region *region, const struct region_order *order)
{
	struct mapping *mapping = region->state;

	region->host = mapping->start;
	region->address = (uintptr_t)mapping->start;
	if (register_host_pages(region, order))
		return -1;
	mapping_populate(mapping);
	return 0;
}

static int host_open(struct region *region, const struct region_order *order)
{
	return mapping_open(region->state, region->bytes) ? -1 : use_mapping(region, order);
}

/* 0 where the kernel does not list it. */
static uint64_t meminfo_value(const char *label)
{
	FILE *file = fopen("/proc/meminfo", "re");
	uint64_t value = 0;
	char line[128];

	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, label, strlen(label)))
			value = strtoull(line + strlen(label), nullptr, 10);
	fclose(file);
	return value;
}

static int explain_huge_pages(uint64_t needed, uint64_t page_kib, int error)
{
	uint64_t available = meminfo_value("HugePages_Free:") - meminfo_value("HugePages_Rsvd:");

	if (available >= needed)
		return fail(STATUS_SETUP, "--use_hugepages: cannot map %" PRIu64 " huge pages: %s",
			    needed, strerror(error));
	fail(STATUS_SETUP,
	     "--use_hugepages: huge pages of %" PRIu64 " KiB: %" PRIu64 " needed, %" PRIu64 " free",
	     page_kib, needed, available);
	log_hint("reserve more: 'sysctl vm.nr_hugepages=%" PRIu64 "' or above",
		 meminfo_value("HugePages_Total:") + needed - available);
	return -1;
}

static int huge_pages_open(struct region *region, const struct region_order *order)
{
	uint64_t page_kib = meminfo_value("Hugepagesize:");
	size_t bytes;
	int error;

	if (!page_kib)
		return fail(STATUS_SETUP, "--use_hugepages: this kernel has no huge pages");
	bytes = round_up(region->bytes, page_kib * KIB);
	error = mapping_try(region->state, bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	if (error)
		return explain_huge_pages(bytes / KIB / page_kib, page_kib, error);
	return use_mapping(region, order);
}

static void host_close(struct region *region)
{
	mapping_close(region->state);
}

const struct memory_ops host_memory = {
	.state_bytes = sizeof(struct mapping),
	.open = host_open,
	.close = host_close,
};

const struct memory_ops huge_page_memory = {
	.state_bytes = sizeof(struct mapping),
	.open = huge_pages_open,
	.close = host_close,
};
