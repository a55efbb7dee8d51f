#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * A cursor that either writes values into a message or reads them out of one, so that a layout is
 * described once, for both directions. Integers are big-endian. Past the end, or on a value out of
 * range, it turns `bad`, and reads zeros from then on.
 */
struct wire {
	const uint8_t *in;
	uint8_t *out; /* nullptr when reading */
	size_t length, at;
	bool bad;
};

static inline struct wire wire_reader(const uint8_t *data, size_t length)
{
	return (struct wire){ .in = data, .length = length };
}

static inline struct wire wire_writer(uint8_t *data, size_t capacity)
{
	return (struct wire){ .out = data, .length = capacity };
}

void wire_bytes(struct wire *wire, void *value, size_t length);
void wire_padding(struct wire *wire, size_t length);
void wire_bool(struct wire *wire, bool *value);
void wire_u16(struct wire *wire, uint16_t *value);
void wire_u32(struct wire *wire, uint32_t *value);
void wire_u64(struct wire *wire, uint64_t *value);

/* What is read is never out of range, even when the wire is bad. */
void wire_u32_within(struct wire *wire, uint32_t *value, uint32_t least, uint32_t most);

/* An IEEE 754 double. What is negative, absurdly large or not a number becomes 0. */
void wire_figure(struct wire *wire, double *value);

/* A 16-bit length, then text. What is read is terminated, and only ASCII. */
void wire_text(struct wire *wire, char *text, size_t capacity);
