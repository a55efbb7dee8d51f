#include "traffic/checker.h"

#include "base/allocate.h"
#include "traffic/pattern.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#define IMMEDIATE_MASK 0xa5c3e187U
#define SMALLEST_PACKET_BYTES 256

static const struct workload *workload_of(const struct checker *checker)
{
	return checker->endpoint->plan.workload;
}

int checker_open(struct checker *checker, const struct endpoint *endpoint,
		 const struct layout *layout, struct fault *fault)
{
	*checker = (struct checker){ .endpoint = endpoint, .layout = layout, .fault = fault };
	if (memory_is_host_visible(&endpoint->plan.config->memory))
		return 0;
	checker->copy = allocate(1, layout->slot_bytes, "checking data");
	return checker->copy ? 0 : -1;
}

void checker_close(struct checker *checker)
{
	free(checker->copy);
	*checker = (struct checker){};
}

static int store(struct checker *checker, const struct buffer *buffer, uint64_t offset,
		 struct pattern pattern, size_t bytes)
{
	pattern_fill(pattern, checker->copy ? checker->copy : buffer_bytes(buffer) + offset, bytes);
	if (checker->copy &&
	    region_write(buffer->region, buffer->address + offset, checker->copy, bytes))
		return fault_set(checker->fault, (struct fault){ .kind = FAULT_RECORDED });
	return 0;
}

static const uint8_t *load(struct checker *checker, const struct buffer *buffer, uint64_t offset)
{
	if (!checker->copy)
		return buffer_bytes(buffer) + offset;
	if (!region_read(buffer->region, buffer->address + offset, checker->copy,
			 checker->payload_bytes))
		return checker->copy;
	fault_set(checker->fault, (struct fault){ .kind = FAULT_RECORDED });
	return nullptr;
}

static uint64_t slot_offset(const struct checker *checker, uint64_t sequence)
{
	return (sequence & (checker->layout->slots - 1)) * checker->layout->slot_bytes;
}

/* Turns against the local slots, so that what an earlier read left there is never right. */
static uint64_t slot_to_read(const struct checker *checker, uint64_t sequence)
{
	uint32_t slots = checker->layout->slots;

	return (sequence + (sequence >> __builtin_ctz(slots))) & (slots - 1);
}

/* An atomic finds this, and leaves the next. No two QPs, and no fresh buffer, hold the same. */
static uint64_t atomic_value(uint32_t qp_number, uint64_t sequence)
{
	return ((uint64_t)qp_number << 40) + sequence + 1;
}

static int fill_target(struct checker *checker, const struct connection *connection)
{
	const struct workload *workload = workload_of(checker);
	const struct buffer *sink = &connection->sink;
	uint64_t first = atomic_value(connection->remote.qpn, 0);

	if (workload->verb == VERB_ATOMIC)
		return region_write(sink->region, sink->address, &first, sizeof(first));
	for (uint32_t slot = 0; workload->verb == VERB_READ && slot < checker->layout->slots;
	     slot++)
		if (store(checker, sink, slot_offset(checker, slot),
			  pattern_of(connection->remote.qpn, slot),
			  workload_largest_size(workload)))
			return -1;
	return 0;
}

int checker_fill_targets(struct checker *checker)
{
	const struct endpoint *endpoint = checker->endpoint;

	for (uint32_t i = 0; i < endpoint->plan.connection_count; i++)
		if (endpoint->connections[i].is_target &&
		    fill_target(checker, &endpoint->connections[i]))
			return fault_set(checker->fault, (struct fault){ .kind = FAULT_RECORDED });
	return 0;
}

int checker_stage(struct checker *checker, uint32_t index, uint64_t sequence,
		  struct request *request)
{
	const struct connection *connection = &checker->endpoint->connections[index];
	const struct workload *workload = workload_of(checker);
	uint64_t offset = slot_offset(checker, sequence);

	request->local = connection->source.address + offset;
	request->remote = connection->remote.address;
	request->immediate = htobe32((uint32_t)sequence ^ IMMEDIATE_MASK);
	if (workload->verb == VERB_READ) {
		request->remote += slot_offset(checker, slot_to_read(checker, sequence));
		return 0;
	}
	if (workload->verb == VERB_ATOMIC) {
		if (workload->atomic_kind == ATOMIC_COMPARE_SWAP) {
			request->compare_or_add = atomic_value(connection->local.qpn, sequence);
			request->swap = request->compare_or_add + 1;
		}
		return 0;
	}
	request->remote += offset;
	return store(checker, &connection->source, offset,
		     pattern_of(connection->local.qpn, sequence), checker->payload_bytes);
}

static int wrong_value(struct checker *checker, enum fault_kind kind, uint32_t index,
		       uint64_t sequence, uint64_t expected, uint64_t found)
{
	return fault_set(checker->fault, (struct fault){ .kind = kind,
							 .connection = index,
							 .message = sequence,
							 .expected = expected,
							 .found = found });
}

static int compare(struct checker *checker, uint32_t index, uint64_t sequence,
		   struct pattern pattern, const uint8_t *data, bool may_be_lost)
{
	size_t bytes = checker->payload_bytes;

	if (!data)
		return -1;

	size_t wrong = pattern_find_wrong(pattern, data, 0, bytes);

	if (LIKELY(wrong == bytes))
		return 0;
	if (may_be_lost && wrong % SMALLEST_PACKET_BYTES == 0 &&
	    pattern_find_wrong(pattern_complement(pattern), data, wrong, bytes) == bytes)
		return 1;
	wrong_value(checker, FAULT_BYTE, index, sequence, pattern_byte(pattern, wrong),
		    data[wrong]);
	checker->fault->offset = wrong;
	return -1;
}

int checker_returned(struct checker *checker, uint32_t index, uint64_t sequence)
{
	const struct connection *connection = &checker->endpoint->connections[index];
	enum verb verb = workload_of(checker)->verb;
	uint64_t expected = atomic_value(connection->local.qpn, sequence);
	uint64_t found;

	if (verb != VERB_READ && verb != VERB_ATOMIC)
		return 0;

	const uint8_t *data = load(checker, &connection->source, slot_offset(checker, sequence));

	if (verb == VERB_READ || !data)
		return compare(checker, index, sequence,
			       pattern_of(connection->local.qpn, slot_to_read(checker, sequence)),
			       data, false);
	memcpy(&found, data, sizeof(found));
	return found == expected
		       ? 0
		       : wrong_value(checker, FAULT_ATOMIC, index, sequence, expected, found);
}

uint64_t checker_sequence_in(const struct ibv_wc *completion, uint64_t expected)
{
	uint32_t low = be32toh(completion->imm_data) ^ IMMEDIATE_MASK;

	return expected + (uint64_t)(int32_t)(low - (uint32_t)expected);
}

int checker_immediate(struct checker *checker, uint32_t index, uint64_t sequence,
		      const struct ibv_wc *completion)
{
	uint32_t expected = (uint32_t)sequence ^ IMMEDIATE_MASK;
	uint32_t found = completion->wc_flags & IBV_WC_WITH_IMM ? be32toh(completion->imm_data) : 0;

	if (!workload_of(checker)->immediate || found == expected)
		return 0;
	return wrong_value(checker, FAULT_IMMEDIATE, index, sequence, expected, found);
}

int checker_received(struct checker *checker, uint32_t index, uint64_t sequence, uint64_t id)
{
	const struct connection *connections = checker->endpoint->connections;
	const struct layout *layout = checker->layout;
	const uint8_t *data =
		load(checker, &connections[request_connection(id)].sink,
		     request_number(id) * layout->slot_bytes + layout->payload_offset);

	return compare(checker, index, sequence,
		       pattern_of(connections[index].remote.qpn, sequence), data, false);
}

int checker_written(struct checker *checker, uint32_t index, uint64_t sequence, bool may_be_lost)
{
	const struct connection *connection = &checker->endpoint->connections[index];

	return compare(checker, index, sequence, pattern_of(connection->remote.qpn, sequence),
		       load(checker, &connection->sink, slot_offset(checker, sequence)),
		       may_be_lost);
}

int checker_await_write(struct checker *checker, uint32_t index, uint64_t sequence)
{
	const struct connection *connection = &checker->endpoint->connections[index];

	return store(checker, &connection->sink, slot_offset(checker, sequence),
		     pattern_complement(pattern_of(connection->remote.qpn, sequence)),
		     checker->payload_bytes);
}
