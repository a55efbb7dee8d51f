#pragma once

#include <stddef.h>
#include <stdint.h>

/* Pages from mmap(). Zeroed is closed. */
struct mapping {
	uint8_t *start;
	size_t bytes;
};

/* Maps for reading and writing. Gives 0 or the error number, and records no failure. */
int mapping_try(struct mapping *mapping, size_t bytes, int flags, int fd, uint64_t offset);

/* Maps private zeros, which take no memory until they are used. */
int mapping_open(struct mapping *mapping, size_t bytes);

/* Makes private zeros present, so that the run takes no page fault on them. */
void mapping_populate(const struct mapping *mapping);

void mapping_close(struct mapping *mapping);
