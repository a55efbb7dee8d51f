#include "trace/packing.h"

static uint64_t packed_field(uint64_t word, unsigned int index)
{
	return word >> index * PACKED_BITS & ((1U << PACKED_BITS) - 1);
}

/* The event's last request is at the producer's position or the consumer's. */
static void unpack_positions(uint64_t *values, uint64_t sequence, bool at_producer)
{
	uint64_t count = packed_field(*values, 0), in_flight = packed_field(*values, 1);
	uint64_t depth = packed_field(*values, 2);
	uint64_t producer = sequence + count - 1 + (at_producer ? 0 : in_flight);

	values[0] = count;
	values[1] = producer;
	values[2] = producer - in_flight;
	values[3] = depth - in_flight;
}

bool trace_unpack(struct trace_event *event, uint64_t *stopped_ticks)
{
	uint64_t *values = event->values;
	bool follows = false;

	switch (event->type) {
	case TRACE_POST:
	case TRACE_RECEIVE_POST:
		follows = packed_field(*values, 3);
		unpack_positions(values, event->sequence, true);
		break;
	case TRACE_RECEIVE:
		unpack_positions(values, event->sequence, false);
		break;
	case TRACE_COMPLETE:
	case TRACE_UNFINISHED:
		follows = values[PACKED_STOPPED_SINCE];
		*stopped_ticks = event->time - values[PACKED_STOPPED_SINCE];
		unpack_positions(values + PACKED_POSITIONS, event->sequence,
				 event->type == TRACE_UNFINISHED);
		break;
	default:
		break;
	}
	return follows;
}
