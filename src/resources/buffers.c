#include "resources/endpoint_parts.h"

#include "base/allocate.h"
#include "base/failure.h"

#include <stdlib.h>

unsigned int connection_remote_access(const struct endpoint *endpoint,
				      const struct connection *connection)
{
	static const unsigned int needed_by[] = {
		[VERB_WRITE] = IBV_ACCESS_REMOTE_WRITE,
		[VERB_READ] = IBV_ACCESS_REMOTE_READ,
		[VERB_SEND] = 0,
		[VERB_ATOMIC] = IBV_ACCESS_REMOTE_ATOMIC,
	};
	enum verb verb = endpoint->plan.workload->verb;
	unsigned int access = connection->is_target ? needed_by[verb] : 0;

	/* iWARP returns a read's data as a write to the reader. */
	if (verb == VERB_READ && connection->sends && endpoint->plan.device->iwarp)
		access |= IBV_ACCESS_REMOTE_WRITE;
	return access;
}

static struct buffer take_buffer(const struct region *region, uint64_t *offset, uint64_t bytes)
{
	struct buffer buffer = { region, region->address + *offset, region->lkey };

	*offset += bytes;
	return buffer;
}

static void share_out(const struct endpoint_plan *plan, const struct region *region,
		      struct connection *first, struct connection *end)
{
	uint64_t offset = 0;

	for (struct connection *connection = first; connection < end; connection++)
		if (connection->sends)
			connection->source = take_buffer(region, &offset, plan->source_bytes);
	for (struct connection *connection = first; connection < end; connection++) {
		if (connection->is_target)
			connection->sink = take_buffer(region, &offset, plan->sink_bytes);
		/* Every record holds an address, even where nobody will use it. */
		connection->local.rkey = region->rkey;
		connection->local.address = connection->is_target ? connection->sink.address
								  : connection->source.address;
	}
}

static int open_data_region(struct endpoint *endpoint, struct region *region,
			    struct connection *first, struct connection *end)
{
	const struct endpoint_plan *plan = &endpoint->plan;
	struct region_request request = {
		.alignment = plan->alignment,
		.access = IBV_ACCESS_LOCAL_WRITE,
	};

	for (const struct connection *connection = first; connection < end; connection++) {
		request.payload_bytes += connection->sends ? plan->source_bytes : 0;
		request.bytes += connection->is_target ? plan->sink_bytes : 0;
		request.access |= connection_remote_access(endpoint, connection);
	}
	request.bytes += request.payload_bytes;
	if (!request.bytes)
		return 0;
	/* What a read carries comes from the sinks. */
	if (plan->workload->verb == VERB_READ)
		request.payload_bytes = request.bytes;
	/*
	 * With relaxed ordering a message's last byte may land before the others. Immediate data
	 * would make it safe, but stock has it off there too, and the figures must compare.
	 */
	if (plan->workload->test != TEST_WRITE_LAT)
		request.access |= IBV_ACCESS_RELAXED_ORDERING;

	if (region_open(region, endpoint->pd, &plan->config->memory, &request))
		return -1;
	share_out(plan, region, first, end);
	return 0;
}

static int open_mailboxes(struct endpoint *endpoint)
{
	const struct memory_config host_memory = { .kind = MEMORY_HOST };
	const struct region_request request = {
		.bytes = endpoint->plan.connection_count * sizeof(struct mailbox),
		.alignment = endpoint->plan.alignment,
		.access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE,
	};
	struct region *region = &endpoint->mailbox_region;

	if (region_open(region, endpoint->pd, &host_memory, &request))
		return -1;
	for (uint32_t i = 0; i < endpoint->plan.connection_count; i++) {
		struct connection *connection = &endpoint->connections[i];

		connection->mailbox = (struct mailbox *)region->host + i;
		connection->mailbox_lkey = region->lkey;
		connection->local.mailbox_rkey = region->rkey;
		connection->local.mailbox_address = region->address + i * sizeof(struct mailbox);
	}
	return 0;
}

int buffers_open(struct endpoint *endpoint)
{
	const struct endpoint_plan *plan = &endpoint->plan;
	uint32_t per_region = plan->config->memory.mr_per_qp ? 1 : plan->connection_count;
	uint32_t count = plan->connection_count / per_region;

	endpoint->regions = allocate(count, sizeof(*endpoint->regions), "the memory regions");
	if (!endpoint->regions)
		return -1;
	endpoint->region_count = count;

	for (size_t i = 0; i < count; i++) {
		struct connection *first = &endpoint->connections[i * per_region];

		if (failure_status() ||
		    open_data_region(endpoint, &endpoint->regions[i], first, first + per_region))
			return -1;
	}
	return plan->mailboxes ? open_mailboxes(endpoint) : 0;
}

void buffers_close(struct endpoint *endpoint)
{
	region_close(&endpoint->mailbox_region);
	for (uint32_t i = 0; i < endpoint->region_count; i++)
		region_close(&endpoint->regions[i]);
	free(endpoint->regions);
}
