#include "handshake/native/format.h"

#include <assert.h>

#define LARGEST_24_BITS 0xffffff

static void wire_terms(struct wire *wire, struct terms *terms)
{
	wire_u32(wire, &terms->cycle_bytes);
	wire_u32(wire, &terms->cache_line_bytes);
	wire_u32_within(wire, &terms->mtu, IBV_MTU_256, IBV_MTU_4096);
	wire_u32(wire, &terms->largest_message_bytes);
	wire_u32(wire, &terms->max_reads);
	wire_bool(wire, &terms->reorders);
}

static void wire_facts(struct wire *wire, struct host_facts *facts)
{
	char *texts[] = { facts->host,	 facts->version, facts->kernel,
			  facts->device, facts->driver,	 facts->firmware };

	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		wire_text(wire, texts[i], FACT_BYTES);
	wire_u32(wire, &facts->vendor_id);
	wire_u32(wire, &facts->part_id);
	wire_u32(wire, &facts->port);
	wire_u64(wire, &facts->link_bits_per_s);
	wire_u64(wire, &facts->pcie_bits_per_s);
	wire_u32(wire, &facts->pcie_lanes);
	wire_u32(wire, &facts->pcie_max_lanes);
	wire_u32(wire, (uint32_t *)&facts->device_numa_node);
	wire_u32(wire, (uint32_t *)&facts->cpu_numa_node);
}

static void wire_gids(struct wire *wire, struct gid_choices *choices)
{
	wire_u32_within(wire, &choices->count, 0, MAX_GID_CHOICES);
	for (uint32_t i = 0; i < choices->count; i++) {
		wire_u32(wire, &choices->items[i].index);
		wire_u32_within(wire, &choices->items[i].type, IBV_GID_TYPE_IB,
				IBV_GID_TYPE_ROCE_V2);
		wire_bytes(wire, choices->items[i].gid, sizeof(choices->items[i].gid));
	}
}

static void wire_hello(struct wire *wire, struct hello *hello)
{
	wire_text(wire, hello->offer, sizeof(hello->offer));
	wire_terms(wire, &hello->terms);
	wire_bool(wire, &hello->wants_details);
	wire_facts(wire, &hello->facts);
	wire_u32_within(wire, &hello->device_count, 1, ARRAY_LENGTH(hello->gids));
	wire_u32_within(wire, &hello->port_count, 1, ARRAY_LENGTH(hello->gids[0]));
	for (uint32_t d = 0; d < hello->device_count; d++)
		for (uint32_t p = 0; p < hello->port_count; p++)
			wire_gids(wire, &hello->gids[d][p]);
}

static void wire_address(struct wire *wire, struct qp_address *address)
{
	uint32_t *numbers[] = { &address->qpn, &address->psn, &address->target_qpn,
				&address->target_psn, &address->srqn };

	wire_u16(wire, &address->lid);
	wire_bool(wire, &address->has_gid);
	wire_bytes(wire, address->gid, sizeof(address->gid));
	wire_u32_within(wire, &address->outstanding_reads, 0, UINT16_MAX);
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		wire_u32_within(wire, numbers[i], 0, LARGEST_24_BITS);
	wire_u32(wire, &address->receives);
	wire_u32(wire, &address->rkey);
	wire_u64(wire, &address->address);
	wire_u32(wire, &address->mailbox_rkey);
	wire_u64(wire, &address->mailbox_address);
}

static void wire_batch(struct wire *wire, struct address_batch *batch)
{
	wire_u32(wire, &batch->total);
	wire_u32_within(wire, &batch->count, 1, ADDRESSES_PER_BATCH);
	for (uint32_t i = 0; i < batch->count; i++)
		wire_address(wire, &batch->addresses[i]);
}

static void wire_rate(struct wire *wire, struct rate *rate)
{
	wire_u64(wire, &rate->messages);
	wire_figure(wire, &rate->per_s);
	wire_figure(wire, &rate->peak_per_s);
}

static void wire_track(struct wire *wire, struct track *track)
{
	wire_u32_within(wire, &track->count, 0, TRACK_POINTS);
	for (uint32_t i = 0; i < track->count; i++) {
		wire_u64(wire, &track->points[i].time);
		wire_u64(wire, &track->points[i].posted);
		wire_u64(wire, &track->points[i].completed);
	}
}

static void wire_latency(struct wire *wire, struct latency *latency)
{
	double *figures[] = { &latency->min_ns,	 &latency->max_ns,	   &latency->median_ns,
			      &latency->mean_ns, &latency->deviation_ns,   &latency->p99_ns,
			      &latency->p999_ns, &latency->exchanges_per_s };

	wire_u64(wire, &latency->samples);
	for (size_t i = 0; i < ARRAY_LENGTH(figures); i++)
		wire_figure(wire, figures[i]);
}

static void wire_counters(struct wire *wire, struct counter_changes *counters)
{
	wire_u32_within(wire, &counters->count, 0, MAX_COUNTERS);
	for (uint32_t i = 0; i < counters->count; i++) {
		wire_text(wire, counters->items[i].name, sizeof(counters->items[i].name));
		wire_u64(wire, &counters->items[i].change);
	}
}

static void wire_measurement(struct wire *wire, struct measurement *measurement)
{
	wire_rate(wire, &measurement->sent);
	for (size_t i = 0; i < ARRAY_LENGTH(measurement->ports); i++)
		wire_rate(wire, &measurement->ports[i]);
	wire_track(wire, &measurement->track);
	wire_u64(wire, &measurement->total_sent);
	wire_u64(wire, &measurement->total_received);
	wire_u64(wire, &measurement->lost_pings);
	wire_latency(wire, &measurement->latency);
	wire_figure(wire, &measurement->queue_full_share);
	wire_counters(wire, &measurement->counters);
}

static void wire_period(struct wire *wire, struct period *period)
{
	wire_u64(wire, &period->messages);
	wire_u64(wire, &period->ns);
}

static void wire_clock(struct wire *wire, struct clock_reading *reading)
{
	wire_u64(wire, &reading->elapsed_ns);
	wire_u64(wire, (uint64_t *)&reading->least_lag_ns);
}

static void wire_failure(struct wire *wire, struct failure_notice *failure)
{
	wire_u32(wire, &failure->status);
	wire_text(wire, failure->reason, sizeof(failure->reason));
}

static void wire_content(struct wire *wire, uint32_t type, void *content)
{
	switch (type) {
	case FRAME_HELLO:
		wire_hello(wire, content);
		break;
	case FRAME_ADDRESSES:
		wire_batch(wire, content);
		break;
	case FRAME_BEGIN:
		wire_u32(wire, content);
		break;
	case FRAME_END:
		wire_measurement(wire, content);
		break;
	case FRAME_CLOCK:
		wire_clock(wire, content);
		break;
	case FRAME_FAILURE:
		wire_failure(wire, content);
		break;
	case FRAME_SENT_ALL:
		wire_u64(wire, content);
		break;
	case FRAME_INTERVAL:
		wire_period(wire, content);
		break;
	default:
		break;
	}
}

static void wire_header(struct wire *wire, struct frame *frame)
{
	wire_u32(wire, &frame->type);
	wire_u32_within(wire, &frame->payload_bytes, 0, FRAME_MAX_BYTES - FRAME_HEADER_BYTES);
}

size_t frame_encode(uint8_t data[FRAME_MAX_BYTES], enum frame_type type, void *content)
{
	struct wire header = wire_writer(data, FRAME_HEADER_BYTES);
	struct wire payload =
		wire_writer(data + FRAME_HEADER_BYTES, FRAME_MAX_BYTES - FRAME_HEADER_BYTES);

	wire_content(&payload, type, content);
	assert(!payload.bad);
	wire_header(&header,
		    &(struct frame){ .type = type, .payload_bytes = (uint32_t)payload.at });
	return header.at + payload.at;
}

int frame_split(struct frame *frame, const uint8_t *data, size_t length)
{
	struct wire header = wire_reader(data, length);

	if (length < FRAME_HEADER_BYTES)
		return 0;
	wire_header(&header, frame);
	if (header.bad)
		return -1;
	frame->payload = data + FRAME_HEADER_BYTES;
	if (frame->payload_bytes > length - FRAME_HEADER_BYTES)
		return 0;
	return (int)(FRAME_HEADER_BYTES + frame->payload_bytes);
}

bool frame_parse(const struct frame *frame, void *content)
{
	struct wire payload = wire_reader(frame->payload, frame->payload_bytes);

	wire_content(&payload, frame->type, content);
	return !payload.bad;
}
