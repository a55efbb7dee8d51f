#include "base/compiler.h"
#include "base/units.h"
#include "handshake/stock/format.h"
#include "handshake/stock/sequence.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Within the raw struct ibv_device_attr, and so in host byte order. */
#define MAX_READS_AT 224
#define MASK_AT BLOCK_BYTES
#define MASK_REORDERS UINT64_C(0x10000)

#define DEFAULT_DURATION_S 5

static const struct field {
	uint8_t at, bytes;
	const char *name;
	const char *values[7]; /* none for a number */
} layout[BLOCK_FIELDS] = {
	[BLOCK_MODE] = { 0, 4, "the mode", { "one size", "-a", "--run_infinitely" } },
	[BLOCK_TRANSPORT] = { 4, 4, "-c", { "RC", "UC", "UD", "raw", "XRC", "DC", "SRD" } },
	[BLOCK_OPERATION] = { 8,
			      4,
			      "the operation",
			      { "send", "send with immediate", "write", "write with immediate",
				"read", "atomic" } },
	[BLOCK_KIND] = { 12, 4, "the test", { "latency", "bandwidth" } },
	[BLOCK_ATOMIC] = { 16, 4, "-A", { "CMP_AND_SWAP", "FETCH_AND_ADD" } },
	[BLOCK_END] = { 20, 4, "the run", { "counted", "timed" } },
	[BLOCK_UNIT] = { 24, 4, "--report_gbits", { "on", "off" } },
	[BLOCK_SIZE] = { 32, 8, "-s", {} },
	[BLOCK_ITERATIONS] = { 40, 8, "-n", {} },
	[BLOCK_AES] = { 48, 4, "--aes_xts", { "off", "on" } },
	[BLOCK_QPS] = { 52, 4, "the number of QPs", {} },
	[BLOCK_DURATION] = { 56, 4, "-D", {} },
	[BLOCK_RDMA_CM] = { 60, 4, "rdma_cm", { "off", "on" } },
	[BLOCK_NO_REORDER] = { 68, 4, "--no_enhanced_reorder", { "off", "on" } },
	[BLOCK_SIGNATURES] = { 72, 4, "--sig_offload", { "off", "on" } },
	[BLOCK_VALIDATION] = { 76, 4, "--data_validation", { "off", "on" } },
};

static uint64_t operation_of(const struct workload *workload)
{
	static const uint64_t plain[] = {
		[VERB_SEND] = 0, [VERB_WRITE] = 2, [VERB_READ] = 4, [VERB_ATOMIC] = 5
	};

	return plain[workload->verb] + workload->immediate;
}

void block_describe(struct block *block, const struct config *config)
{
	const struct workload *workload = &config->workload;
	uint64_t *fields = block->fields;

	*block = (struct block){};
	fields[BLOCK_MODE] = workload->end == END_NEVER ? 2 : workload->sweep;
	fields[BLOCK_TRANSPORT] = workload->transport; /* our order is stock's */
	fields[BLOCK_OPERATION] = operation_of(workload);
	fields[BLOCK_KIND] = !workload->latency;
	fields[BLOCK_ATOMIC] =
		workload->verb == VERB_ATOMIC && workload->atomic_kind == ATOMIC_FETCH_ADD;
	fields[BLOCK_END] = workload->end != END_BY_COUNT;
	fields[BLOCK_UNIT] = !config->output.gbits;
	fields[BLOCK_SIZE] = workload_largest_size(workload);
	fields[BLOCK_ITERATIONS] = workload->end == END_BY_TIME ? 0 : workload->iterations;
	fields[BLOCK_QPS] = (uint64_t)workload->qps << stock_doubles_records(workload);
	fields[BLOCK_DURATION] = workload->end == END_BY_COUNT ? DEFAULT_DURATION_S
							       : workload->duration_ns / NS_PER_S;
	fields[BLOCK_RDMA_CM] = config->control.over_rdma_cm;
	fields[BLOCK_NO_REORDER] = config->queue.no_enhanced_reorder;
}

static void put_integer(uint8_t *data, size_t bytes, uint64_t value)
{
	for (; bytes--; value >>= 8)
		data[bytes] = (uint8_t)value;
}

static uint64_t get_integer(const uint8_t *data, size_t bytes)
{
	uint64_t value = 0;

	while (bytes--)
		value = value << 8 | *data++;
	return value;
}

void block_encode(uint8_t data[BLOCK_LONG_BYTES], const struct block *block)
{
	memset(data, 0, BLOCK_LONG_BYTES);
	for (size_t i = 0; i < BLOCK_FIELDS; i++)
		put_integer(data + layout[i].at, layout[i].bytes, block->fields[i]);
	memcpy(data + MAX_READS_AT, &block->max_reads, sizeof(block->max_reads));
	put_integer(data + MASK_AT, 8, block->reorders ? MASK_REORDERS : 0);
}

void block_parse(struct block *block, const uint8_t *data, size_t length)
{
	for (size_t i = 0; i < BLOCK_FIELDS; i++)
		block->fields[i] = get_integer(data + layout[i].at, layout[i].bytes);
	memcpy(&block->max_reads, data + MAX_READS_AT, sizeof(block->max_reads));
	/* As from a host of the other byte order. */
	if (block->max_reads > UINT16_MAX)
		block->max_reads = 0;
	block->reorders =
		length == BLOCK_LONG_BYTES && get_integer(data + MASK_AT, 8) & MASK_REORDERS;
}

struct value_text {
	char text[24];
};

static struct value_text value_text(const struct field *field, uint64_t value)
{
	struct value_text result;

	if (value < ARRAY_LENGTH(field->values) && field->values[value])
		snprintf(result.text, sizeof(result.text), "%s", field->values[value]);
	else
		snprintf(result.text, sizeof(result.text), "%" PRIu64, value);
	return result;
}

bool block_list_differences(char *text, size_t capacity, const struct block *ours,
			    const struct block *theirs)
{
	text[0] = '\0';
	for (size_t i = 0; i < BLOCK_FIELDS; i++) {
		size_t used = strlen(text);

		if (ours->fields[i] != theirs->fields[i])
			snprintf(text + used, capacity - used, "%s%s is %s here and %s there",
				 used ? "; " : "", layout[i].name,
				 value_text(&layout[i], ours->fields[i]).text,
				 value_text(&layout[i], theirs->fields[i]).text);
	}
	return text[0];
}
