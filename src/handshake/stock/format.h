#pragma once

#include "options/config.h"
#include "stats/facts.h"

/* Stock perftest's messages, with no I/O. */

/* Releases at which the protocol changed, in hundredths. */
#define LEVEL_OLDEST 570
#define LEVEL_BLOCK 628	      /* sends the parameter block, whatever its peer announced */
#define LEVEL_LONG_RECORD 629 /* adds a field to the binary record */

/* What stock knows of one QP. */
struct record {
	uint32_t lid, outstanding_reads, qpn, psn, rkey, srqn;
	uint64_t address;
	uint8_t gid[16];
	uint32_t gid_index; /* binary forms only; UINT32_MAX for none */
};

enum record_form {
	RECORD_TEXT,
	RECORD_TEXT_WITH_GID,
	RECORD_BINARY,
	RECORD_BINARY_LONG,
};

#define RECORD_MAX_BYTES 108

size_t record_bytes(enum record_form form);
void record_encode(uint8_t data[RECORD_MAX_BYTES], enum record_form form,
		   const struct record *record);

/* Reads record_bytes(form), and returns whether they were a record. */
bool record_parse(struct record *record, enum record_form form, const uint8_t *data);

/* The parameter block. Builds with mlx5 support send the long one. */
#define BLOCK_BYTES 312
#define BLOCK_LONG_BYTES 320

enum block_field {
	BLOCK_MODE,
	BLOCK_TRANSPORT,
	BLOCK_OPERATION,
	BLOCK_KIND,
	BLOCK_ATOMIC,
	BLOCK_END,
	BLOCK_UNIT,
	BLOCK_SIZE,
	BLOCK_ITERATIONS,
	BLOCK_AES,
	BLOCK_QPS,
	BLOCK_DURATION,
	BLOCK_RDMA_CM,
	BLOCK_NO_REORDER,
	BLOCK_SIGNATURES,
	BLOCK_VALIDATION,
	BLOCK_FIELDS
};

#define BLOCK_UNIT_GBITS 0

struct block {
	uint64_t fields[BLOCK_FIELDS];
	uint32_t max_reads; /* 0 when it makes no sense */
	bool reorders;
};

/* Fills the fields as stock would with our options. */
void block_describe(struct block *block, const struct config *config);

void block_encode(uint8_t data[BLOCK_LONG_BYTES], const struct block *block);

/* `length` is one of the two. */
void block_parse(struct block *block, const uint8_t *data, size_t length);

/* Returns whether stock would refuse the pair, and then lists each field with both values. */
bool block_list_differences(char *text, size_t capacity, const struct block *ours,
			    const struct block *theirs);
