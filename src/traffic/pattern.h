#pragma once

#include <stddef.h>
#include <stdint.h>

/* Payloads that depend on the QP, the message and the offset, whatever the host's byte order. */
struct pattern {
	uint64_t first_word;
	uint64_t flip; /* all ones for the complement, which differs in every bit */
};

struct pattern pattern_of(uint32_t qp_number, uint64_t sequence);

static inline struct pattern pattern_complement(struct pattern pattern)
{
	return (struct pattern){ pattern.first_word, ~pattern.flip };
}

uint8_t pattern_byte(struct pattern pattern, size_t offset);
void pattern_fill(struct pattern pattern, uint8_t *data, size_t bytes);

/* The first offset from `start`, a multiple of 8, that is wrong; `bytes` if there is none. */
size_t pattern_find_wrong(struct pattern pattern, const uint8_t *data, size_t start, size_t bytes);
