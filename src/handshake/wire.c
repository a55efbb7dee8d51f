#include "handshake/wire.h"

#include <endian.h>
#include <string.h>

/* Far above any real rate or time, and far enough below infinity to add and multiply. */
#define LARGEST_FIGURE 1e30

static bool has_room(struct wire *wire, size_t length)
{
	if (length > wire->length - wire->at)
		wire->bad = true;
	return !wire->bad;
}

void wire_bytes(struct wire *wire, void *value, size_t length)
{
	if (!has_room(wire, length)) {
		if (!wire->out)
			memset(value, 0, length);
		return;
	}
	if (wire->out)
		memcpy(wire->out + wire->at, value, length);
	else
		memcpy(value, wire->in + wire->at, length);
	wire->at += length;
}

void wire_padding(struct wire *wire, size_t length)
{
	if (!has_room(wire, length))
		return;
	if (wire->out)
		memset(wire->out + wire->at, 0, length);
	wire->at += length;
}

void wire_bool(struct wire *wire, bool *value)
{
	uint8_t byte = wire->out && *value;

	wire_bytes(wire, &byte, sizeof(byte));
	*value = byte;
}

#define DEFINE_INTEGER(bits)                                                                       \
	void wire_u##bits(struct wire *wire, uint##bits##_t *value)                                \
	{                                                                                          \
		uint##bits##_t big = wire->out ? htobe##bits(*value) : 0;                          \
		wire_bytes(wire, &big, sizeof(big));                                               \
		*value = be##bits##toh(big);                                                       \
	}

DEFINE_INTEGER(16)
DEFINE_INTEGER(32)
DEFINE_INTEGER(64)

void wire_u32_within(struct wire *wire, uint32_t *value, uint32_t least, uint32_t most)
{
	wire_u32(wire, value);
	if (*value < least || *value > most) {
		*value = least;
		wire->bad = true;
	}
}

void wire_figure(struct wire *wire, double *value)
{
	union {
		double figure;
		uint64_t bits;
	} both = { .figure = wire->out ? *value : 0 };

	wire_u64(wire, &both.bits);
	*value = both.figure > 0 && both.figure < LARGEST_FIGURE ? both.figure : 0;
}

void wire_text(struct wire *wire, char *text, size_t capacity)
{
	uint16_t length = wire->out ? (uint16_t)strnlen(text, capacity - 1) : 0;

	wire_u16(wire, &length);
	if (length >= capacity) {
		length = 0;
		wire->bad = true;
	}
	wire_bytes(wire, text, length);
	if (wire->out)
		return;
	text[length] = '\0';
	for (uint16_t i = 0; i < length; i++)
		if (text[i] & 0x80)
			text[i] = '?';
}
