#include "raw/raw.h"

#include "base/allocate.h"
#include "base/failure.h"
#include "base/units.h"
#include "raw/frame.h"

#include <stdlib.h>

/* Anyone may send us a frame, and one that does not fit its receive would end the QP. */
#define RECEIVE_BYTES 10240
#define MAX_FRAMES_BYTES GIB

static bool reflects(const struct config *config)
{
	return config->raw.forward ||
	       (config->workload.test == TEST_RAW_BURST_LAT && !config_is_active(config));
}

static int check_options(const struct config *config, uint64_t frames_bytes)
{
	uint32_t needed = frame_header_bytes(config) + FRAME_CRC_BYTES;

	if (config->workload.sizes[0] < needed)
		return fail(STATUS_USAGE, "these headers need a --size of at least %u", needed);
	if (frames_bytes > MAX_FRAMES_BYTES)
		return fail(STATUS_USAGE, "--flows times --flows_burst frames must fit in 1 GiB");
	if (config->placement.threads > 1 && config_is_target(config))
		return fail(STATUS_USAGE, "--threads is only for a side that receives no frames");
	if (reflects(config) && !memory_is_host_visible(&config->memory))
		return fail(STATUS_USAGE, "frames that are sent back must be in host memory");
	return 0;
}

int raw_plan(struct layout *layout, const struct config *config)
{
	uint32_t stride = roundup(config->workload.sizes[0], layout->line_bytes);
	uint64_t variety = frame_variety(&config->raw);

	if (check_options(config, variety * stride))
		return -1;
	layout->trailer_bytes = FRAME_CRC_BYTES;
	layout->receive_bytes = RECEIVE_BYTES;
	layout->sink_bytes = RECEIVE_BYTES + layout->cycle_bytes;
	/* Without a rotation, a latency test posts one ready-made request, and never a list. */
	if (variety > 1 || (config->workload.latency && config->queue.post_list > 1)) {
		layout->rotation = (struct cycle){ stride, (uint32_t)(variety * stride) };
		layout->source_bytes = roundup(layout->rotation.end, layout->cycle_bytes);
	}
	if (reflects(config)) {
		layout->cycles = false;
		layout->slot_bytes = RECEIVE_BYTES;
		layout->receive_slots = config->queue.rx_depth;
		layout->sink_bytes = layout->receive_slots * layout->slot_bytes;
	}
	layout->sink_bytes = roundup(layout->sink_bytes, layout->cycle_bytes);
	return 0;
}

static int lay_out_frames(const struct lane *lane, const struct buffer *source, uint8_t *frames,
			  size_t frames_bytes)
{
	const struct config *config = lane->endpoint->plan.config;
	uint32_t size_bytes = config->workload.sizes[0];
	struct cycle cycle = layout_send_cycle(lane->layout, size_bytes);
	uint64_t offset = 0, index = 0;

	if (region_read(source->region, source->address, frames, frames_bytes))
		return -1;
	do
		frame_build(frames + offset, size_bytes - FRAME_CRC_BYTES, config, index++);
	while ((offset = cycle_next(cycle, offset)));
	return region_write(source->region, source->address, frames, frames_bytes);
}

static int write_frames(const struct lane *lane)
{
	const struct endpoint *endpoint = lane->endpoint;
	uint8_t *frames = allocate(1, lane->layout->source_bytes, "the frames");
	int result = frames ? 0 : -1;

	for (uint32_t i = 0; !result && i < endpoint->plan.sender_count; i++)
		result = lay_out_frames(lane, &endpoint->connections[i].source, frames,
					lane->layout->source_bytes);
	free(frames);
	return result;
}

int raw_open(struct lane *lane, struct rules *rules)
{
	const struct config *config = lane->endpoint->plan.config;

	if (config->workload.test == TEST_RAW_FS_RATE) {
		lane->loop = rule_rate_run;
		lane->context = rules;
		return 0;
	}
	if (reflects(config))
		lane->loop = reflector_run;
	else if (config->workload.test == TEST_RAW_BURST_LAT)
		lane->loop = bursts_run;
	if (write_frames(lane))
		return -1;
	/* A rule on several QPs would give each a copy, so the first takes all. */
	return config_is_target(config)
		       ? rules_open(rules, lane->endpoint->connections, &config->raw)
		       : 0;
}
