#include "traffic/pattern.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define LONGEST 200

static void test_every_wrong_byte_is_found(void **)
{
	uint8_t space[LONGEST + 1], *unaligned = space + 1;

	for (size_t bytes = 0; bytes <= LONGEST; bytes++) {
		struct pattern pattern = pattern_of(17, bytes);

		if (bytes % 2)
			pattern = pattern_complement(pattern);
		pattern_fill(pattern, unaligned, bytes);
		assert_int_equal(pattern_find_wrong(pattern, unaligned, 0, bytes), bytes);
		for (size_t wrong = 0; wrong < bytes; wrong++) {
			assert_int_equal(unaligned[wrong], pattern_byte(pattern, wrong));
			unaligned[wrong] ^= 0x10;
			assert_int_equal(pattern_find_wrong(pattern, unaligned, 0, bytes), wrong);
			unaligned[wrong] ^= 0x10;
		}
	}
}

static void test_one_byte_tells_neighbouring_messages_and_qps_apart(void **)
{
	uint8_t first = pattern_byte(pattern_of(1000, 5000), 0);

	for (uint32_t step = 1; step < 256; step++) {
		assert_int_not_equal(pattern_byte(pattern_of(1000, 5000 + step), 0), first);
		assert_int_not_equal(pattern_byte(pattern_of(1000 + step, 5000), 0), first);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_wrong_byte_is_found),
		cmocka_unit_test(test_one_byte_tells_neighbouring_messages_and_qps_apart),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
