#include "resources/gid_pair.h"

#include <arpa/inet.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define V1 IBV_GID_TYPE_ROCE_V1
#define V2 IBV_GID_TYPE_ROCE_V2

static void add(struct gid_choices *choices, uint32_t type, const char *address)
{
	struct gid_choice *choice = &choices->items[choices->count];

	*choice = (struct gid_choice){ .index = choices->count++, .type = type };
	assert_int_equal(inet_pton(AF_INET6, address, choice->gid), 1);
}

static void expect_pair(const struct gid_choices *client, const struct gid_choices *server,
			uint32_t client_index, uint32_t server_index)
{
	struct port client_port = {}, server_port = {};

	assert_int_equal(gid_choose(&client_port, client, server, true), 0);
	assert_int_equal(gid_choose(&server_port, server, client, false), 0);
	assert_int_equal(client_port.gid_index, client_index);
	assert_int_equal(server_port.gid_index, server_index);
}

static void takes_the_shared_subnet(void **)
{
	struct gid_choices client = {}, server = {};

	add(&client, V2, "::ffff:10.1.0.1");
	add(&client, V2, "::ffff:10.2.0.1");
	add(&server, V2, "::ffff:10.3.0.2");
	add(&server, V2, "::ffff:10.2.0.2");
	expect_pair(&client, &server, 1, 1);
}

static void keeps_a_routed_pair_over_link_local_ones(void **)
{
	struct gid_choices client = {}, server = {};

	add(&client, V2, "2001:db8:1::1");
	add(&client, V2, "fe80::1");
	add(&server, V2, "2001:db8:2::1");
	add(&server, V2, "fe80::2");
	expect_pair(&client, &server, 0, 0);
}

static void follows_a_side_that_has_one_choice(void **)
{
	struct gid_choices client = {}, server = {};

	add(&client, V1, "fe80::1");
	add(&server, V2, "::ffff:10.0.0.2");
	add(&server, V1, "2001:db8::2");
	add(&server, V2, "fe80::2");
	add(&server, V1, "fe80::2");
	expect_pair(&client, &server, 0, 3);
}

static struct gid_choices random_choices(unsigned short seed[3])
{
	static const char *const addresses[] = { "::ffff:10.1.0.1", "::ffff:10.2.0.1",
						 "::ffff:169.254.0.1", "2001:db8::1", "fe80::1" };
	struct gid_choices choices = {};

	for (long count = 1 + nrand48(seed) % 4; count; count--) {
		uint32_t type = nrand48(seed) % 2 ? V1 : V2;

		add(&choices, type, addresses[nrand48(seed) % 5]);
	}
	return choices;
}

static void finds_a_pair_whenever_there_is_one(void **)
{
	unsigned short seed[3] = { 1, 2, 3 };

	for (int round = 0; round < 5000; round++) {
		struct gid_choices client = random_choices(seed), server = random_choices(seed);
		struct gid_pair pair = gid_best_pair(&client, &server);
		bool exists = false;

		for (uint32_t i = 0; i < client.count; i++)
			for (uint32_t j = 0; j < server.count; j++)
				exists |= gid_same_kind(&client.items[i], &server.items[j]);
		assert_int_equal(pair.client != nullptr, exists);
		if (!pair.client)
			continue;
		assert_true(gid_same_kind(pair.client, pair.server));
		expect_pair(&client, &server, pair.client->index, pair.server->index);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(takes_the_shared_subnet),
		cmocka_unit_test(keeps_a_routed_pair_over_link_local_ones),
		cmocka_unit_test(follows_a_side_that_has_one_choice),
		cmocka_unit_test(finds_a_pair_whenever_there_is_one),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
