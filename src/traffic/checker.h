#pragma once

#include "resources/endpoint.h"
#include "traffic/fault.h"
#include "traffic/layout.h"
#include "traffic/request.h"

/*
 * Data validation: writes what each message should carry, and checks what came. Sequences count
 * a connection's messages from 0. `index` is the connection's.
 * Each function returns -1 with the fault set.
 */
struct checker {
	const struct endpoint *endpoint;
	const struct layout *layout;
	struct fault *fault;
	uint32_t payload_bytes; /* the size, less the tag of a polled ping */
	uint8_t *copy;		/* of one message, for memory that the CPU must not touch */
};

/* For memory that the CPU may touch. */
static inline uint8_t *buffer_bytes(const struct buffer *buffer)
{
	return buffer->region->host + (buffer->address - buffer->region->address);
}

int checker_open(struct checker *checker, const struct endpoint *endpoint,
		 const struct layout *layout, struct fault *fault);
void checker_close(struct checker *checker);

/* Lays out what the peer's reads and atomics will find. The addresses must have been exchanged. */
int checker_fill_targets(struct checker *checker);

int checker_stage(struct checker *checker, uint32_t index, uint64_t sequence,
		  struct request *request);

/* For a request of ours that has completed: what a read or an atomic brought back. */
int checker_returned(struct checker *checker, uint32_t index, uint64_t sequence);

/* The sequence that a completion's immediate data names: the one nearest to `expected`. */
uint64_t checker_sequence_in(const struct ibv_wc *completion, uint64_t expected);

int checker_immediate(struct checker *checker, uint32_t index, uint64_t sequence,
		      const struct ibv_wc *completion);

/* For a send, in the receive with this id. */
int checker_received(struct checker *checker, uint32_t index, uint64_t sequence, uint64_t id);

/* For a write. With `may_be_lost`, returns 1 if it, or its later packets, never came. */
int checker_written(struct checker *checker, uint32_t index, uint64_t sequence, bool may_be_lost);

/* Marks the slot of a write to come, so that checker_written() can tell loss from damage. */
int checker_await_write(struct checker *checker, uint32_t index, uint64_t sequence);
