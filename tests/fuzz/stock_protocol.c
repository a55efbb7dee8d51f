/* The input is tried as each of stock's messages. */
#include "fuzz.h"
#include "replay.h"

#include "base/failure.h"
#include "base/wait.h"
#include "handshake/stock/session.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static void try_version(const uint8_t *data)
{
	struct version_field version, again;
	uint8_t field[VERSION_FIELD_BYTES];

	if (!version_field_parse(&version, data) || version.level > 999)
		return;
	version_field_encode(field, &version);
	assert(version_field_parse(&again, field) && !memcmp(&again, &version, sizeof(again)));
}

static void try_record(enum record_form form, const uint8_t *data)
{
	uint8_t first[RECORD_MAX_BYTES], second[RECORD_MAX_BYTES];
	struct record record;

	if (!record_parse(&record, form, data))
		return;
	assert(record.lid <= UINT16_MAX);
	record_encode(first, form, &record);
	assert(record_parse(&record, form, first));
	record_encode(second, form, &record);
	assert(!memcmp(first, second, record_bytes(form)));
}

static void try_block(const uint8_t *data, size_t length)
{
	const struct block zeros = {};
	uint8_t encoded[BLOCK_LONG_BYTES];
	struct block block, again;
	char text[200];

	block_parse(&block, data, length);
	assert(block_list_differences(text, sizeof(text), &zeros, &block) ==
	       (memcmp(zeros.fields, block.fields, sizeof(block.fields)) != 0));
	block_encode(encoded, &block);
	block_parse(&again, encoded, length);
	assert(!block_list_differences(text, sizeof(text), &again, &block));
	assert(again.max_reads == block.max_reads && again.reorders == block.reorders);
}

static void try_report(const uint8_t *data, size_t size)
{
	static const struct measurement ours;
	static struct measurement theirs;
	static struct config config;
	struct replay replay = { data, size, size };
	struct stock_session session = { .patience_ns = NO_DEADLINE };
	struct peer peer = { .channel = replay_channel(&replay),
			     .session = &session,
			     .config = &config };
	uint32_t size_bytes = 1;

	config.output.per_port = size & 1;
	if (stock_trade_report(&peer, &ours, &theirs, &size_bytes) == 1)
		assert(size_bytes && isfinite(theirs.sent.per_s * size_bytes) &&
		       isfinite(theirs.sent.peak_per_s * size_bytes) && theirs.sent.per_s >= 0);
	else
		assert(failure_status());
	channel_close(&peer.channel);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	failure_clear();
	if (size >= VERSION_FIELD_BYTES)
		try_version(data);
	for (enum record_form form = RECORD_TEXT; form <= RECORD_BINARY_LONG; form++)
		if (size >= record_bytes(form))
			try_record(form, data);
	if (size >= BLOCK_BYTES)
		try_block(data, size >= BLOCK_LONG_BYTES ? BLOCK_LONG_BYTES : BLOCK_BYTES);
	if (size)
		try_report(data, size);
	return 0;
}
