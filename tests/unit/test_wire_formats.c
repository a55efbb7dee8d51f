#include "handshake/native/format.h"
#include "handshake/stock/format.h"
#include "handshake/version_field.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#undef fail
#include <cmocka.h>

static const struct record sample = {
	.lid = 7,
	.outstanding_reads = 16,
	.qpn = 0x11,
	.psn = 0x781533,
	.rkey = 0x1234,
	.address = 0x7f76cf24e000,
	.srqn = 0xab,
	.gid = { [10] = 0xff, 0xff, 192, 0, 2, 1 },
	.gid_index = 3,
};

static void check_record(enum record_form form, const void *expected, size_t length)
{
	uint8_t data[RECORD_MAX_BYTES];
	struct record parsed;

	assert_int_equal(record_bytes(form), length);
	record_encode(data, form, &sample);
	assert_memory_equal(data, expected, length);
	assert_true(record_parse(&parsed, form, data));
	assert_int_equal(parsed.address, sample.address);
	assert_int_equal(parsed.srqn, sample.srqn);
}

static void text_records_have_stocks_widths(void **)
{
	struct record parsed;
	uint8_t text[] = "0007:0010:000011:781533:00001234:00007f76cf24e000:000000ab";

	check_record(RECORD_TEXT, text, 59);
	check_record(RECORD_TEXT_WITH_GID,
		     "0007:0010:000011:781533:00001234:00007f76cf24e000:"
		     "00:00:00:00:00:00:00:00:00:00:ff:ff:c0:00:02:01:000000ab:",
		     108);
	for (size_t i = 0; i < sizeof(text); i++) {
		text[i] ^= 0x80;
		assert_false(record_parse(&parsed, RECORD_TEXT, text));
		text[i] ^= 0x80;
	}
}

static void the_long_binary_record_moves_the_gid(void **)
{
	const uint8_t head[32] = { 0,	 0, 0,	  7,	0,    0,    0,	  16,	0,    0, 0,
				   0x11, 0, 0x78, 0x15, 0x33, 0,    0,	  0x12, 0x34, 0, 0,
				   0,	 0, 0,	  0,	0x7f, 0x76, 0xcf, 0x24, 0xe0, 0 };
	const uint8_t tail[24] = { [10] = 0xff, 0xff, 192, 0, 2, 1, 0, 0, 0, 0xab, 0, 0, 0, 3 };
	uint8_t expected[64] = {};

	memcpy(expected, head, sizeof(head));
	memcpy(expected + 40, tail, sizeof(tail));
	check_record(RECORD_BINARY_LONG, expected, 64);
	memcpy(expected + 32, tail, sizeof(tail));
	check_record(RECORD_BINARY, expected, 56);
}

static void versions_are_decimal_fractions(void **)
{
	static const struct {
		uint8_t field[VERSION_FIELD_BYTES];
		uint32_t level; /* 0 for none */
	} cases[] = { { "6.06", 606 },	 { "5.6", 560 },
		      { "6.3", 630 },	 { "6.100", 610 },
		      { "10.01", 1001 }, { "", 0 },
		      { "6", 0 },	 { "6.", 0 },
		      { "6.06x", 0 },	 { "GET / HTTP/1.1", 0 } };
	struct version_field version;

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		bool parsed = version_field_parse(&version, cases[i].field);

		assert_int_equal(parsed ? version.level : 0, cases[i].level);
		assert_int_equal(version.native_revision, 0);
	}
}

static void the_fullest_hello_fits_a_frame(void **)
{
	static struct hello hello = { .terms.mtu = IBV_MTU_4096,
				      .device_count = MAX_DEVICES,
				      .port_count = 2 },
			    parsed;
	static uint8_t data[FRAME_MAX_BYTES];
	struct frame frame;
	size_t length;

	memset(hello.offer, 'x', sizeof(hello.offer) - 1);
	for (size_t d = 0; d < MAX_DEVICES; d++)
		hello.gids[d][0].count = hello.gids[d][1].count = MAX_GID_CHOICES;
	length = frame_encode(data, FRAME_HELLO, &hello);
	assert_int_equal(frame_split(&frame, data, length), length);
	assert_true(frame_parse(&frame, &parsed));
	assert_memory_equal(&parsed, &hello, sizeof(hello));
}

static void a_frame_may_grow_but_not_shrink(void **)
{
	static struct address_batch batch = { .total = 1, .count = 1 };
	static uint8_t data[FRAME_MAX_BYTES];
	size_t length = frame_encode(data, FRAME_ADDRESSES, &batch);
	struct frame frame;

	assert_int_equal(frame_split(&frame, data, length), length);
	assert_int_equal(frame.payload_bytes, 8 + ADDRESS_WIRE_BYTES);
	frame.payload_bytes += 10;
	assert_true(frame_parse(&frame, &batch));
	frame.payload_bytes -= 11;
	assert_false(frame_parse(&frame, &batch));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_records_have_stocks_widths),
		cmocka_unit_test(the_long_binary_record_moves_the_gid),
		cmocka_unit_test(versions_are_decimal_fractions),
		cmocka_unit_test(the_fullest_hello_fits_a_frame),
		cmocka_unit_test(a_frame_may_grow_but_not_shrink),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
