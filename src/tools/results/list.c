#include "tools/results/list.h"

#include "base/failure.h"

#include <stdlib.h>

int fail_for_room(void)
{
	return failure_status() ? -1 : fail(STATUS_SETUP, "out of memory for the results");
}

void *list_make_room(void *items, size_t count, size_t item_bytes)
{
	/* The room is the count, rounded up to a power of two. */
	if (count & (count - 1))
		return items;
	items = reallocarray(items, count ? 2 * count : 1, item_bytes);
	if (!items)
		fail_for_room();
	return items;
}
