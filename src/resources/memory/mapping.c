#include "resources/memory/mapping.h"

#include "base/failure.h"
#include "resources/memory/kind.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

int mapping_try(struct mapping *mapping, size_t bytes, int flags, int fd, uint64_t offset)
{
	void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);

	if (start == MAP_FAILED)
		return errno;
	*mapping = (struct mapping){ start, bytes };
	return 0;
}

int mapping_open(struct mapping *mapping, size_t bytes)
{
	int error = mapping_try(mapping, bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (error)
		return fail(STATUS_SETUP, "cannot allocate %zu bytes for the buffers: %s", bytes,
			    strerror(error));
	return 0;
}

void mapping_populate(const struct mapping *mapping)
{
	volatile uint8_t *start = mapping->start;
	size_t step = page_bytes();

	for (size_t offset = 0; offset < mapping->bytes; offset += step)
		start[offset] = 0;
}

void mapping_close(struct mapping *mapping)
{
	if (mapping->start)
		munmap(mapping->start, mapping->bytes);
	*mapping = (struct mapping){};
}
