#include "traffic/arrival.h"

#include "traffic/pattern.h"

#include <sys/param.h>

#define MAX_MARK_BYTES 4096
#define END_BYTES 8

struct span {
	uint32_t offset, bytes;
};

/* Small messages cycle over a page. Of a large one only the end tells that all of it came. */
static struct span marked_span(const struct layout *layout, uint32_t size_bytes)
{
	struct cycle cycle = layout_cycle(layout, size_bytes);
	uint32_t end_bytes = MIN(size_bytes, END_BYTES);

	return cycle.end ? (struct span){ 0, MIN(cycle.end, MAX_MARK_BYTES) }
			 : (struct span){ size_bytes - end_bytes, end_bytes };
}

int arrival_mark(const struct endpoint *endpoint, const struct layout *layout, uint32_t size_bytes)
{
	struct span span = marked_span(layout, size_bytes);
	uint8_t mark[MAX_MARK_BYTES];

	pattern_fill(pattern_of(0, 0), mark, span.bytes);
	for (uint32_t i = 0; i < endpoint->plan.connection_count; i++) {
		const struct buffer *sink = &endpoint->connections[i].sink;

		if (endpoint->connections[i].is_target &&
		    region_write(sink->region, sink->address + span.offset, mark, span.bytes))
			return -1;
	}
	return 0;
}

int arrival_seen(const struct endpoint *endpoint, const struct layout *layout, uint32_t size_bytes)
{
	struct span span = marked_span(layout, size_bytes);
	uint8_t found[MAX_MARK_BYTES];

	for (uint32_t i = 0; i < endpoint->plan.connection_count; i++) {
		const struct buffer *sink = &endpoint->connections[i].sink;

		if (!endpoint->connections[i].is_target)
			continue;
		if (region_read(sink->region, sink->address + span.offset, found, span.bytes))
			return -1;
		if (pattern_find_wrong(pattern_of(0, 0), found, 0, span.bytes) != span.bytes)
			return 1;
	}
	return 0;
}
