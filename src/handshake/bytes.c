#include "handshake/bytes.h"

#include "base/allocate.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_CAPACITY 4096

static int make_room(struct bytes *bytes, size_t length)
{
	size_t capacity = 2 * (bytes->length + length) + LEAST_CAPACITY;
	uint8_t *storage = allocate(capacity, 1, "the control connection's messages");

	if (!storage)
		return -1;
	if (bytes->length)
		memcpy(storage, bytes->data, bytes->length);
	free(bytes->storage);
	bytes->data = bytes->storage = storage;
	bytes->capacity = capacity;
	return 0;
}

int bytes_append(struct bytes *bytes, const void *data, size_t length)
{
	size_t used = bytes->storage ? (size_t)(bytes->data - bytes->storage) + bytes->length : 0;

	if (!length)
		return 0;
	if ((!bytes->storage || length > bytes->capacity - used) && make_room(bytes, length))
		return -1;
	memcpy(bytes->data + bytes->length, data, length);
	bytes->length += length;
	return 0;
}

void bytes_drop(struct bytes *bytes, size_t length)
{
	bytes->length -= length;
	bytes->data = bytes->length ? bytes->data + length : bytes->storage;
}

void bytes_release(struct bytes *bytes)
{
	free(bytes->storage);
	*bytes = (struct bytes){};
}
