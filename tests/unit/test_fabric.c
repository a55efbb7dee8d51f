#include "tools/fabric/schedule.h"
#include "tools/fabric/spread.h"
#include "tools/fabric/summary.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define RANKS 4096
#define RANKS_PER_HOST 8
#define RANKS_PER_DEVICE 2
#define SOUND 1e10F

static void check_all_pairs(uint32_t members)
{
	const struct schedule schedule = { PATTERN_ALL_PAIRS, members, false, false };
	uint32_t rounds = schedule_rounds(&schedule);
	bool met[RANKS];

	assert_int_equal(rounds, members % 2 ? members : members - 1);
	for (uint32_t member = 0; member < members; member++) {
		uint32_t partners = 0;

		memset(met, 0, members);
		met[member] = true;
		for (uint32_t round = 0; round < rounds; round++) {
			uint32_t partner = schedule_partner(members, round, member);

			if (partner == NO_PARTNER)
				continue;
			if (partner >= members || met[partner] ||
			    schedule_partner(members, round, partner) != member)
				fail_msg("%u of %u meets %u in round %u", member, members, partner,
					 round);
			met[partner] = true;
			partners++;
		}
		assert_int_equal(partners, members - 1);
	}
}

static void test_all_pairs_meet_once_in_disjoint_rounds(void **)
{
	for (uint32_t members = 2; members < 40; members++)
		check_all_pairs(members);
	check_all_pairs(RANKS - 1);
	check_all_pairs(RANKS);
}

static uint32_t count_turns(uint32_t members, uint32_t round, uint32_t ranks_per_device)
{
	uint32_t devices[64], turns[64], count = 0;

	for (uint32_t member = 0; member < members; member++)
		devices[member] = member - member % ranks_per_device;
	for (uint32_t member = 0; member < members; member++) {
		struct seat seats[64] = {};
		uint32_t partner = schedule_partner(members, round, member);

		turns[member] = schedule_turn(members, round, member, devices, seats);
		count = turns[member] < count ? count : turns[member] + 1;
		for (uint32_t other = 0; partner != NO_PARTNER && other < member; other++) {
			if (other == partner)
				assert_int_equal(turns[other], turns[member]);
			else if (devices[other] == devices[member] &&
				 schedule_partner(members, round, other) != NO_PARTNER)
				assert_int_not_equal(turns[other], turns[member]);
		}
	}
	return count;
}

static void test_pairs_that_share_a_device_take_turns(void **)
{
	for (uint32_t members = 63; members <= 64; members++)
		for (uint32_t sharing = 1; sharing <= 8; sharing++)
			for (uint32_t round = 0; round < 63; round++)
				assert_in_range(count_turns(members, round, sharing), 1,
						2 * sharing - 1);
}

static void test_the_busiest_member_is_within_the_bound(void **)
{
	static const uint32_t sizes[] = { 2, 3, 4, 7, RANKS - 1, RANKS };

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		for (int kind = 0; kind < 3 * (PATTERN_ALL_PAIRS + 1); kind++) {
			const struct schedule schedule = { kind / 3, sizes[i], kind % 3 == 1,
							   kind % 3 == 2 };
			uint32_t flows = 0, first = schedule.pattern == PATTERN_ALL_PAIRS;

			for (uint32_t other = 0; other < sizes[i]; other++)
				flows += schedule_sends(&schedule, 0, first, other) +
					 schedule_sends(&schedule, 0, other, first);
			assert_in_range(flows, 1, schedule_most_flows(&schedule));
		}
	}
}

static struct matrix made_up(uint32_t ranks, uint32_t ranks_per_host, uint32_t ranks_per_device)
{
	static struct rank_place places[RANKS];
	static float values[RANKS * RANKS];
	uint32_t noise = 1;

	for (uint32_t from = 0; from < ranks; from++) {
		sprintf(places[from].host, "node%u", from / ranks_per_host);
		sprintf(places[from].device, "mlx5_%u", from % ranks_per_host / ranks_per_device);
		places[from].first_on_host = from - from % ranks_per_host;
		places[from].first_on_device = from - from % ranks_per_device;
		for (uint32_t to = 0; to < ranks; to++) {
			noise = noise * 1664525 + 1013904223;
			values[from * ranks + to] =
				from == to ? FLOW_UNMEASURED
					   : SOUND * (0.9F + 0.2F * (float)(noise >> 16) / 65536);
		}
	}
	return (struct matrix){ ranks, places, false, false, values };
}

static void spoil(struct matrix *matrix, uint32_t first, uint32_t count, float value, bool inbound)
{
	for (uint32_t rank = first; rank < first + count; rank++)
		for (uint32_t other = 0; other < matrix->ranks; other++)
			if (other != rank)
				matrix->values[inbound ? other * matrix->ranks + rank
						       : rank * matrix->ranks + other] = value;
}

static struct summary summarised(const struct matrix *matrix)
{
	struct summary summary;

	summarise_flows(&summary, matrix);
	assert_int_equal(find_suspects(&summary, matrix, 1.5), 0);
	return summary;
}

static void expect_suspect(const struct summary *summary, uint32_t index, unsigned int kind,
			   uint32_t rank)
{
	assert_in_range(index, 0, summary->suspect_count - 1);
	assert_int_equal(summary->suspects[index].kind, kind);
	assert_int_equal(summary->suspects[index].rank, rank);
}

static void test_each_kind_of_fault_is_found_among_4096_ranks(void **)
{
	struct matrix matrix = made_up(RANKS, RANKS_PER_HOST, RANKS_PER_DEVICE);
	struct summary summary;

	spoil(&matrix, 800, RANKS_PER_HOST, FLOW_FAILED, false);
	spoil(&matrix, 1234, RANKS_PER_DEVICE, SOUND / 2, true);
	spoil(&matrix, 2001, 1, SOUND / 4, false);
	matrix.values[3000 * RANKS + 4095] = SOUND / 10;
	summary = summarised(&matrix);
	assert_int_equal(summary.suspect_count, 4);
	expect_suspect(&summary, 0, SUSPECT_HOST, 800);
	expect_suspect(&summary, 1, SUSPECT_DEVICE, 1234);
	expect_suspect(&summary, 2, SUSPECT_RANK, 2001);
	expect_suspect(&summary, 3, SUSPECT_LINK, 3000);
	assert_int_equal(summary.suspects[3].other, 4095);
	assert_int_equal(summary.slowest[0].from, 3000);
	assert_true(summarise_cell(&matrix, 2976, 4064, 32) == SOUND / 10);
	assert_true(summarise_cell(&matrix, 800, 0, 32) == FLOW_FAILED);
}

static void test_one_slow_device_is_found_among_few(void **)
{
	for (uint32_t ranks = 3; ranks < 12; ranks++) {
		for (uint32_t slow = 0; slow < ranks; slow++) {
			struct matrix matrix = made_up(ranks, 1, 1);
			struct summary summary = summarised(&matrix);

			assert_int_equal(summary.suspect_count, 0);
			spoil(&matrix, slow, 1, SOUND / 2, true);
			spoil(&matrix, slow, 1, SOUND / 2, false);
			summary = summarised(&matrix);
			assert_int_equal(summary.suspect_count, 1);
			expect_suspect(&summary, 0, SUSPECT_DEVICE, slow);
		}
	}
}

static void slow_between(struct matrix *matrix, uint32_t ranks_each, uint32_t one, uint32_t other)
{
	for (uint32_t i = one * ranks_each; i < (one + 1) * ranks_each; i++)
		for (uint32_t j = other * ranks_each; j < (other + 1) * ranks_each; j++)
			if (i != j)
				matrix->values[i * matrix->ranks + j] =
					matrix->values[j * matrix->ranks + i] = SOUND / 2;
}

static void test_a_slow_host_is_found_among_three(void **)
{
	struct matrix matrix = made_up(24, 8, 1);
	struct summary summary;

	slow_between(&matrix, 8, 1, 0);
	slow_between(&matrix, 8, 1, 2);
	summary = summarised(&matrix);
	assert_int_equal(summary.suspect_count, 1);
	expect_suspect(&summary, 0, SUSPECT_HOST, 8);
}

static void test_a_device_that_talks_to_itself_is_not_slow(void **)
{
	struct matrix matrix = made_up(12, 4, 4);

	for (uint32_t device = 0; device < 3; device++)
		slow_between(&matrix, 4, device, device);
	assert_int_equal(summarised(&matrix).suspect_count, 0);
}

static void test_neither_of_two_hosts_is_blamed_for_their_path(void **)
{
	struct matrix matrix = made_up(8, 4, 4);
	struct summary summary;

	for (uint32_t from = 0; from < 4; from++)
		for (uint32_t to = 4; to < 8; to++)
			matrix.values[from * 8 + to] = FLOW_FAILED;
	summary = summarised(&matrix);
	assert_int_equal(summary.suspect_count, 1);
	expect_suspect(&summary, 0, SUSPECT_LINK, 0);
	assert_int_equal(summary.suspects[0].other, 4);
}

static void test_totals_and_fairness(void **)
{
	float values[] = { NAN, NAN, NAN, 30, NAN, NAN, 10, FLOW_FAILED, NAN };
	struct matrix matrix = { 3, nullptr, false, false, values };
	struct summary summary;

	summarise_flows(&summary, &matrix);
	assert_int_equal(summary.flows, 2);
	assert_int_equal(summary.failed_flows, 1);
	assert_true(summary.fairness == 0.8);
	assert_true(summary.slowest[0].value == 10 && summary.slowest[1].value == 30);
	assert_true(summarise_rank(&matrix, 0, false).inbound == 40);
	assert_true(summarise_rank(&matrix, 0, true).inbound == 20);
	assert_true(isnan(summarise_rank(&matrix, 0, false).outbound));
	matrix.counted = true;
	assert_true(summarise_rank(&matrix, 0, false).inbound == 20);
}

/* Each text has a digit for each rank or device, or a dash for a node that is unknown. */
static void check_spread(const char *rank_nodes, const char *device_nodes, const char *expected)
{
	struct spread_rank ranks[8];
	int nodes[8];
	char taken[9] = "";

	for (size_t i = 0; rank_nodes[i]; i++)
		ranks[i].node = rank_nodes[i] == '-' ? -1 : rank_nodes[i] - '0';
	for (size_t i = 0; device_nodes[i]; i++)
		nodes[i] = device_nodes[i] == '-' ? -1 : device_nodes[i] - '0';
	spread_ranks(ranks, (uint32_t)strlen(rank_nodes), nodes, (uint32_t)strlen(device_nodes));
	for (size_t i = 0; rank_nodes[i]; i++)
		taken[i] = (char)('0' + ranks[i].device);
	assert_string_equal(taken, expected);
}

static void test_no_device_is_shared_while_one_is_idle(void **)
{
	check_spread("-----", "01", "01010");
	check_spread("0101", "--", "0101");
	check_spread("0101", "1100", "2031");
	check_spread("0000", "0011", "0123");
	check_spread("0001", "0011", "0132");
	check_spread("-0", "01", "10");
	check_spread("001100", "01", "001100");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_all_pairs_meet_once_in_disjoint_rounds),
		cmocka_unit_test(test_the_busiest_member_is_within_the_bound),
		cmocka_unit_test(test_each_kind_of_fault_is_found_among_4096_ranks),
		cmocka_unit_test(test_one_slow_device_is_found_among_few),
		cmocka_unit_test(test_pairs_that_share_a_device_take_turns),
		cmocka_unit_test(test_a_slow_host_is_found_among_three),
		cmocka_unit_test(test_a_device_that_talks_to_itself_is_not_slow),
		cmocka_unit_test(test_neither_of_two_hosts_is_blamed_for_their_path),
		cmocka_unit_test(test_totals_and_fairness),
		cmocka_unit_test(test_no_device_is_shared_while_one_is_idle),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
