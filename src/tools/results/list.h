#pragma once

#include <stddef.h>

/* A growing array. Zeroed, it is empty; release it with free(list.items). */
#define LIST(type)                                                                                 \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count;                                                                      \
	}

/* Yields 0, or -1 with the failure recorded. Earlier items may move. */
#define LIST_ADD(list, item)                                                                       \
	({                                                                                         \
		void *room = list_make_room((list).items, (list).count, sizeof(*(list).items));    \
		if (room) {                                                                        \
			(list).items = room;                                                       \
			(list).items[(list).count++] = (item);                                     \
		}                                                                                  \
		room ? 0 : -1;                                                                     \
	})

#define LIST_EACH(item, list)                                                                      \
	for (typeof(*(list).items) *item = (list).items;                                           \
	     item && item < (list).items + (list).count; item++)

void *list_make_room(void *items, size_t count, size_t item_bytes);

/* Records that memory ran out, unless something has failed already. Returns -1. */
int fail_for_room(void);
