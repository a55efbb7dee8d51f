#include "traffic/layout.h"

#include "base/units.h"
#include "resources/endpoint.h"

#include <sys/param.h>

#define VALIDATION_BYTES (32 * MIB)
#define MAX_VALIDATION_SLOTS 128

static void plan_validation(struct layout *layout, const struct workload *workload,
			    uint32_t rx_depth, uint64_t largest)
{
	layout->slot_bytes = roundup(layout->payload_offset + largest, layout->line_bytes);

	uint64_t affordable = MAX(VALIDATION_BYTES / layout->slot_bytes / workload->qps, 2);

	layout->slots = workload->latency ? 2 : MAX_VALIDATION_SLOTS;
	while (layout->slots > affordable)
		layout->slots /= 2;
	if (workload_is_ping_pong(workload))
		layout->slots = 1;
	if (workload->verb == VERB_SEND)
		layout->receive_slots = (uint32_t)MIN(affordable, rx_depth);
	layout->source_bytes = layout->slots * layout->slot_bytes;
	layout->sink_bytes = workload->verb == VERB_SEND
				     ? layout->receive_slots * layout->slot_bytes
				     : layout->source_bytes;
}

struct layout layout_plan(const struct workload *workload, uint32_t rx_depth, uint32_t cycle_bytes,
			  uint32_t line_bytes)
{
	uint64_t largest = workload_largest_size(workload);
	struct layout layout = {
		.cycle_bytes = cycle_bytes,
		.line_bytes = line_bytes,
		.header_bytes = workload->transport == TRANSPORT_UD ? GRH_BYTES : 0,
		.cycles = !workload->latency && !workload->validate,
		.source_bytes = largest,
		.sink_bytes = largest,
	};

	layout.payload_offset = roundup(layout.header_bytes, line_bytes);
	if (workload->verb == VERB_SEND) {
		layout.receive_bytes = (uint32_t)largest + layout.header_bytes;
		layout.sink_bytes += layout.payload_offset + cycle_bytes;
	}
	if (workload->validate)
		plan_validation(&layout, workload, rx_depth, largest);
	layout.source_bytes = roundup(layout.source_bytes, cycle_bytes);
	layout.sink_bytes = roundup(layout.sink_bytes, cycle_bytes);
	return layout;
}

struct cycle layout_cycle(const struct layout *layout, uint32_t size_bytes)
{
	if (!layout->cycles || size_bytes > layout->cycle_bytes / 2)
		return (struct cycle){};

	uint32_t stride = roundup(size_bytes, layout->line_bytes);

	return (struct cycle){ stride, layout->cycle_bytes / stride * stride };
}
