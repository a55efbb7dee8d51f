/* The first byte picks a type of frame; the rest is both its payload and a stream of frames. */
#include "fuzz.h"
#include "replay.h"

#include "handshake/native/link.h"

#include <assert.h>
#include <string.h>

static union content {
	struct hello hello;
	struct address_batch batch;
	struct measurement measurement;
	struct failure_notice failure;
} content;

/* Whatever is accepted must encode to something that is accepted, and then encodes the same. */
static void try_payload(enum frame_type type, const uint8_t *data, size_t size)
{
	static uint8_t first[FRAME_MAX_BYTES], second[FRAME_MAX_BYTES];
	struct frame frame = { .type = type, .payload = data, .payload_bytes = (uint32_t)size };
	size_t length;

	if (!frame_parse(&frame, &content))
		return;
	length = frame_encode(first, type, &content);
	assert(length <= FRAME_HEADER_BYTES + size);
	assert(frame_split(&frame, first, length - 1) == 0);
	assert(frame_split(&frame, first, length) == (int)length);
	assert(frame_parse(&frame, &content));
	assert(frame_encode(second, type, &content) == length && !memcmp(first, second, length));
}

static void try_stream(const uint8_t *data, size_t size)
{
	static const struct config config = { .workload.qps = 1 };
	struct replay replay = { data, size, size / 3 + 1 };
	struct native_session session = {};
	struct peer peer = { .channel = replay_channel(&replay),
			     .native = true,
			     .session = &session,
			     .config = &config };
	enum frame_type step = FRAME_HELLO;

	while (step <= FRAME_BYE && !native_expect(&peer, step, &content))
		step++;
	assert(step > FRAME_BYE || failure_status() == STATUS_SETUP ||
	       failure_status() == STATUS_DATA);
	bytes_release(&session.steps);
	channel_close(&peer.channel);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	failure_clear();
	try_payload((data[0] & 7) + (data[0] & 8 ? FRAME_FIRST_NOTICE : 0), data + 1, size - 1);
	try_stream(data + 1, size - 1);
	return 0;
}
