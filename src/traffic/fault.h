#pragma once

#include <infiniband/verbs.h>
#include <stdint.h>

/* Why a loop gave up. Loops print nothing: the cause is named once peer and ports are heard too. */
struct fault {
	enum fault_kind {
		FAULT_NONE,
		FAULT_RECORDED, /* by a callee, with fail() */
		FAULT_CALL,
		FAULT_SEND,    /* a request completed with `status` */
		FAULT_RECEIVE, /* likewise */
		FAULT_LENGTH,
		FAULT_BYTE,
		FAULT_IMMEDIATE,
		FAULT_ATOMIC,
	} kind;
	const char *call;
	int error;
	enum ibv_wc_status status;
	uint32_t vendor_status;
	uint32_t connection; /* in its endpoint */
	uint64_t message;    /* on that connection, from 0 */
	uint64_t offset;
	uint64_t expected, found;
};

static inline int fault_set(struct fault *fault, struct fault cause)
{
	*fault = cause;
	return -1;
}

static inline int fault_in_call(struct fault *fault, const char *call, int error)
{
	return fault_set(fault, (struct fault){ .kind = FAULT_CALL, .call = call, .error = error });
}

/* A work request's id: its connection in the low half, and a number of the poster's in the high. */
static inline uint64_t request_id(uint32_t connection, uint32_t number)
{
	return (uint64_t)number << 32 | connection;
}

static inline uint32_t request_connection(uint64_t id)
{
	return (uint32_t)id;
}

static inline uint32_t request_number(uint64_t id)
{
	return (uint32_t)(id >> 32);
}

static inline int fault_in_completion(struct fault *fault, enum fault_kind kind,
				      const struct ibv_wc *completion)
{
	return fault_set(fault, (struct fault){
					.kind = kind,
					.status = completion->status,
					.vendor_status = completion->vendor_err,
					.connection = request_connection(completion->wr_id),
				});
}
