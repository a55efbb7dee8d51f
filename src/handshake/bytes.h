#pragma once

#include <stddef.h>
#include <stdint.h>

/* A queue of bytes that grows as needed. Zeroed, it is empty. */
struct bytes {
	uint8_t *data; /* the oldest */
	size_t length;
	uint8_t *storage;
	size_t capacity;
};

int bytes_append(struct bytes *bytes, const void *data, size_t length);

/* Removes the oldest. What pointed to them stays valid until the next append. */
void bytes_drop(struct bytes *bytes, size_t length);

void bytes_release(struct bytes *bytes);
