#include "base/allocate.h"

#include "base/failure.h"

#include <stdckdint.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void *allocate(size_t count, size_t element_bytes, const char *what)
{
	void *array = nullptr;
	size_t bytes;

	if (!ckd_mul(&bytes, count, element_bytes) && bytes < PTRDIFF_MAX)
		array = aligned_alloc(UNSHARED_BYTES,
				      (bytes / UNSHARED_BYTES + 1) * UNSHARED_BYTES);
	if (!array) {
		fail(STATUS_SETUP, "out of memory for %s (%zu x %zu bytes)", what, count,
		     element_bytes);
		return nullptr;
	}
	return memset(array, 0, bytes);
}
