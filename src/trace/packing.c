#include "trace/packing.h"

static uint64_t packed_field(uint64_t word, unsigned int index)
{
	return word >> index * PACKED_BITS & ((1U << PACKED_BITS) - 1);
}

/* The event's last request is at the producer's position or the consumer's. Returns the former. */
static uint64_t unpack_positions(uint64_t *values, uint64_t sequence, bool at_producer)
{
	uint64_t count = packed_field(*values, 0), in_flight = packed_field(*values, 1);
	uint64_t depth = packed_field(*values, 2);
	uint64_t producer = sequence + count - 1 + (at_producer ? 0 : in_flight);

	values[0] = count;
	values[1] = producer;
	values[2] = producer - in_flight;
	values[3] = depth - in_flight;
	return producer;
}

bool trace_unpack(struct trace_event *event, struct trace_event *next)
{
	uint64_t *values = event->values;
	bool follows;

	next->time = event->time;
	next->qp = event->qp;
	switch (event->type) {
	case TRACE_POST:
	case TRACE_RECEIVE_POST:
		follows = packed_field(*values, 3);
		next->type = TRACE_STOP;
		next->sequence = unpack_positions(values, event->sequence, true) + 1;
		return follows;
	case TRACE_RECEIVE:
		unpack_positions(values, event->sequence, false);
		return false;
	case TRACE_COMPLETE:
	case TRACE_UNFINISHED:
		follows = values[PACKED_STOPPED_SINCE];
		next->type = TRACE_WAKE;
		next->values[TRACE_SPAN] = event->time - values[PACKED_STOPPED_SINCE];
		next->sequence = unpack_positions(values + PACKED_POSITIONS, event->sequence,
						  event->type == TRACE_UNFINISHED) +
				 1;
		return follows;
	default:
		return false;
	}
}
