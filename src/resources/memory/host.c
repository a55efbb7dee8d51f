#include "base/failure.h"
#include "resources/memory/registration.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

static int host_open(struct region *region, const struct region_order *order)
{
	void *pages = mmap(NULL, region->bytes, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (pages == MAP_FAILED)
		return fail(STATUS_SETUP, "cannot allocate %zu bytes for the buffers: %s",
			    region->bytes, strerror(errno));
	region->host = pages;
	region->address = (uintptr_t)pages;
	region->allocated_bytes = region->bytes;
	return register_host_pages(region, order);
}

static void host_close(struct region *region)
{
	if (region->host)
		munmap(region->host, region->allocated_bytes);
}

const struct memory_ops host_memory = { .open = host_open, .close = host_close };
