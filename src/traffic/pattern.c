#include "traffic/pattern.h"

#include <endian.h>
#include <string.h>

/* Odd, so that no word repeats, and the lowest byte alone tells 256 messages apart. */
#define WORD_STEP UINT64_C(0x9e3779b97f4a7c15)
#define SEQUENCE_STEP UINT64_C(0xd1b54a32d192ed03)
#define QP_STEP UINT64_C(0x8cb92ba72f3d8dd7)

#define WORD_BYTES sizeof(uint64_t)
#define BLOCK_BYTES (4 * sizeof(word_pair))

typedef uint64_t word_pair __attribute__((vector_size(16), aligned(1), may_alias));

struct pattern pattern_of(uint32_t qp_number, uint64_t sequence)
{
	return (struct pattern){ qp_number * QP_STEP + (sequence + 1) * SEQUENCE_STEP, 0 };
}

static uint64_t word_at(struct pattern pattern, size_t offset)
{
	return (pattern.first_word + offset / WORD_BYTES * WORD_STEP) ^ pattern.flip;
}

uint8_t pattern_byte(struct pattern pattern, size_t offset)
{
	return (uint8_t)(word_at(pattern, offset) >> (offset % WORD_BYTES * 8));
}

/* Four independent sums, so that a block costs its loads or stores and little else. */
struct block {
	word_pair a, b, c, d;
};

static inline struct block block_at(struct pattern pattern, size_t offset)
{
	word_pair first = { word_at(pattern, offset), word_at(pattern, offset + WORD_BYTES) };
	uint64_t step = pattern.flip ? -2 * WORD_STEP : 2 * WORD_STEP;

	return (struct block){ first, first + step, first + 2 * step, first + 3 * step };
}

static inline struct block block_next(struct block block, struct pattern pattern)
{
	uint64_t step = pattern.flip ? -8 * WORD_STEP : 8 * WORD_STEP;

	return (struct block){ block.a + step, block.b + step, block.c + step, block.d + step };
}

static inline word_pair little_endian(word_pair words)
{
	return (word_pair){ htole64(words[0]), htole64(words[1]) };
}

void pattern_fill(struct pattern pattern, uint8_t *data, size_t bytes)
{
	struct block block = block_at(pattern, 0);
	size_t offset = 0;

	for (; bytes - offset >= BLOCK_BYTES; offset += BLOCK_BYTES) {
		word_pair *to = (word_pair *)(data + offset);

		to[0] = little_endian(block.a);
		to[1] = little_endian(block.b);
		to[2] = little_endian(block.c);
		to[3] = little_endian(block.d);
		block = block_next(block, pattern);
	}
	for (; bytes - offset >= WORD_BYTES; offset += WORD_BYTES) {
		uint64_t word = htole64(word_at(pattern, offset));

		memcpy(data + offset, &word, WORD_BYTES);
	}
	for (; offset < bytes; offset++)
		data[offset] = pattern_byte(pattern, offset);
}

size_t pattern_find_wrong(struct pattern pattern, const uint8_t *data, size_t start, size_t bytes)
{
	struct block block = block_at(pattern, start);
	size_t offset = start;

	for (; bytes - offset >= BLOCK_BYTES; offset += BLOCK_BYTES) {
		const word_pair *from = (const word_pair *)(data + offset);
		word_pair wrong =
			(from[0] ^ little_endian(block.a)) | (from[1] ^ little_endian(block.b)) |
			(from[2] ^ little_endian(block.c)) | (from[3] ^ little_endian(block.d));

		if (wrong[0] | wrong[1])
			break;
		block = block_next(block, pattern);
	}
	for (; bytes - offset >= WORD_BYTES; offset += WORD_BYTES) {
		uint64_t word = htole64(word_at(pattern, offset));

		if (memcmp(data + offset, &word, WORD_BYTES) != 0)
			break;
	}
	while (offset < bytes && data[offset] == pattern_byte(pattern, offset))
		offset++;
	return offset;
}
