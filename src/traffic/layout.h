#pragma once

#include "options/workload.h"

struct cycle {
	uint32_t stride;
	uint32_t end;
};

/* Where in a connection's buffers each message lies. Both ends work out the same slots. */
struct layout {
	uint32_t cycle_bytes, line_bytes;
	uint32_t header_bytes;	 /* that a receive takes before the payload: UD's GRH */
	uint32_t payload_offset; /* of a received payload in its slot, so that it is aligned */
	uint32_t receive_bytes;	 /* the same for every size, so that receives outlive a run */
	uint64_t source_bytes, sink_bytes;
	bool cycles; /* small messages take turns over the cache lines of a page, as stock's do */

	uint32_t trailer_bytes; /* of a size, that the adapter adds: an Ethernet frame's CRC */
	struct cycle rotation;	/* over messages that differ, all of which must be sent in turn */

	/* With validation, each message in flight and each posted receive has a slot of its own. */
	uint64_t slot_bytes;
	uint32_t slots;
	uint32_t receive_slots; /* 0 where receives share theirs */
};

struct layout layout_plan(const struct workload *workload, uint32_t rx_depth, uint32_t cycle_bytes,
			  uint32_t line_bytes);

struct cycle layout_cycle(const struct layout *layout, uint32_t size_bytes);

static inline struct cycle layout_send_cycle(const struct layout *layout, uint32_t size_bytes)
{
	return layout->rotation.end ? layout->rotation : layout_cycle(layout, size_bytes);
}

static inline uint64_t cycle_next(struct cycle cycle, uint64_t offset)
{
	offset += cycle.stride;
	return offset >= cycle.end ? 0 : offset;
}
