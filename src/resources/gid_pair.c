#include "resources/gid_pair.h"

#include "resources/gid_table.h"

bool gid_same_kind(const struct gid_choice *a, const struct gid_choice *b)
{
	return a->type == b->type && gid_is_ipv4(a->gid) == gid_is_ipv4(b->gid);
}

static bool same_scope(const struct gid_choice *a, const struct gid_choice *b)
{
	return gid_is_link_local(a->gid) == gid_is_link_local(b->gid);
}

static struct gid_pair highest_ranked_pair(const struct gid_choices *client,
					   const struct gid_choices *server)
{
	struct gid_pair best = {};
	uint32_t best_cost = UINT32_MAX;

	for (uint32_t i = 0; i < client->count; i++) {
		for (uint32_t j = 0; j < server->count; j++) {
			struct gid_pair pair = { &client->items[i], &server->items[j] };
			uint32_t cost = i + j;

			if (!same_scope(pair.client, pair.server))
				cost += 2 * MAX_GID_CHOICES;
			if (gid_same_kind(pair.client, pair.server) && cost < best_cost) {
				best = pair;
				best_cost = cost;
			}
		}
	}
	return best;
}

static int common_prefix_bits(struct gid_pair pair)
{
	int bits = 0;

	while (bits < 128 &&
	       !((pair.client->gid[bits / 8] ^ pair.server->gid[bits / 8]) & (0x80 >> bits % 8)))
		bits++;
	return bits;
}

static bool may_stand_in(const struct gid_choice *other, const struct gid_choice *ranked)
{
	return gid_same_kind(other, ranked) && same_scope(other, ranked);
}

struct gid_pair gid_best_pair(const struct gid_choices *client, const struct gid_choices *server)
{
	struct gid_pair best = highest_ranked_pair(client, server);

	for (uint32_t i = 0; best.client && i < client->count; i++) {
		for (uint32_t j = 0; j < server->count; j++) {
			struct gid_pair pair = { &client->items[i], &server->items[j] };

			if (may_stand_in(pair.client, best.client) &&
			    may_stand_in(pair.server, best.server) &&
			    common_prefix_bits(pair) > common_prefix_bits(best))
				best = pair;
		}
	}
	return best;
}
