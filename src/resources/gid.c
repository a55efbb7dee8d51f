#include "resources/gid.h"

#include "base/failure.h"
#include "base/log.h"
#include "resources/gid_pair.h"
#include "resources/gid_table.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

struct preference {
	bool ipv6;
	bool family_is_fixed;
	uint8_t route_source[16]; /* our end of the control connection, as a GID */
};

static bool port_needs_gid(const struct port *port, const struct config *config)
{
	/* EFA is neither InfiniBand nor Ethernet, and knows its peers by GID alone. */
	return port->ethernet || (port->attr.flags & IBV_QPF_GRH_REQUIRED) ||
	       port->device->context->device->transport_type == IBV_TRANSPORT_UNSPECIFIED ||
	       config->workload.multicast || config->device.gid_index != UNSET;
}

/* Both ::ffff:a.b.c.d and ff0e::ffff:a.b.c.d are in use. */
static bool group_is_ipv4(const uint8_t mgid[16])
{
	uint8_t unscoped[16] = {};

	memcpy(unscoped + 2, mgid + 2, sizeof(unscoped) - 2);
	return gid_is_ipv4(unscoped);
}

static struct preference preferred_family(const struct config *config, bool stock_peer)
{
	bool ipv6 = config->device.prefer_ipv6_gid;

	/* A packet's two addresses are of one family, and stock's default group is IPv6. */
	if (config->workload.multicast && config->path.has_mgid)
		return (struct preference){ .ipv6 = !group_is_ipv4(config->path.mgid),
					    .family_is_fixed = true };
	if (config->workload.multicast && stock_peer && config_sends(config))
		ipv6 = true;
	return (struct preference){ .ipv6 = ipv6, .family_is_fixed = ipv6 || stock_peer };
}

static void address_to_gid(uint8_t gid[16], const struct sockaddr *address)
{
	if (address->sa_family == AF_INET6) {
		memcpy(gid, &((const struct sockaddr_in6 *)address)->sin6_addr, 16);
	} else if (address->sa_family == AF_INET) {
		gid[10] = gid[11] = 0xff;
		memcpy(gid + GID_IPV4_OFFSET, &((const struct sockaddr_in *)address)->sin_addr, 4);
	}
}

static bool is_on_route(const struct gid_choice *entry, const struct preference *preference)
{
	return !memcmp(entry->gid, preference->route_source, sizeof(entry->gid));
}

/* Stock's order, but that the address which already reaches the peer comes before the others. */
static unsigned int merit(const struct gid_choice *entry, const struct preference *preference)
{
	bool right_family = gid_is_ipv4(entry->gid) != preference->ipv6;
	const bool tests[] = {
		right_family && preference->family_is_fixed,
		!gid_is_link_local(entry->gid),
		is_on_route(entry, preference),
		right_family,
		entry->type == IBV_GID_TYPE_ROCE_V2,
	};
	unsigned int total = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(tests); i++)
		total = total * 2 + tests[i];
	return total;
}

static int compare_entries(const void *first, const void *second, void *preference)
{
	const struct gid_choice *a = first, *b = second;
	int by_merit = (int)merit(b, preference) - (int)merit(a, preference);

	return by_merit ? by_merit : (int)a->index - (int)b->index;
}

static bool is_outdone(const struct gid_choice *entry, const struct gid_choices *better,
		       const struct preference *preference)
{
	if (better->count && preference->family_is_fixed &&
	    gid_is_ipv4(entry->gid) != gid_is_ipv4(better->items[0].gid))
		return true;
	/* One address that is known to reach the peer leaves no reason to guess at others. */
	for (uint32_t i = 0; i < better->count; i++)
		if (is_on_route(&better->items[i], preference) &&
		    gid_same_kind(&better->items[i], entry))
			return true;
	return false;
}

static int rank_table(struct gid_choices *choices, struct gid_table *table, const struct port *port,
		      const struct config *config, struct preference *preference)
{
	int asked = config->device.gid_index;
	const struct gid_choice *named = gid_table_find(table, asked);

	if (named) {
		choices->items[choices->count++] = *named;
		return 0;
	}
	/* rdma_cm has the last word on the GID, so a wrong -x does no harm there. */
	if (asked != UNSET && !config->control.rdma_cm_qps) {
		fail(STATUS_SETUP, "port %u of %s has no GID at index %d", port->number,
		     port->device->name, asked);
		gid_table_hint(table, asked);
		return -1;
	}
	if (!table->count) {
		fail(STATUS_SETUP, "port %u of %s has no GID", port->number, port->device->name);
		if (port->ethernet)
			log_hint(
				"give its network interface an IP address, in this network namespace");
		return -1;
	}
	/* Further InfiniBand GIDs are aliases, which the fabric need not route. */
	if (!port->ethernet)
		table->count = 1;
	qsort_r(table->entries, table->count, sizeof(*table->entries), compare_entries, preference);
	for (uint32_t i = 0; i < table->count && choices->count < MAX_GID_CHOICES; i++)
		if (!is_outdone(&table->entries[i], choices, preference))
			choices->items[choices->count++] = table->entries[i];
	return 0;
}

int gid_rank(struct gid_choices *choices, const struct port *port, const struct config *config,
	     const struct sockaddr *local, bool stock_peer)
{
	struct preference preference = preferred_family(config, stock_peer);
	struct gid_table table;
	int result;

	memset(choices, 0, sizeof(*choices));
	if (!port_needs_gid(port, config))
		return 0;
	if (local)
		address_to_gid(preference.route_source, local);
	result = gid_table_read(&table, port);
	if (result)
		return fail(STATUS_SETUP, "cannot read the GIDs of %s: %s", port->device->name,
			    strerror(result));
	result = rank_table(choices, &table, port, config, &preference);
	free(table.entries);
	return result;
}

static void take_choice(struct port *port, const struct gid_choice *choice)
{
	port->gid_index = (int)choice->index;
	memcpy(port->gid.raw, choice->gid, sizeof(port->gid.raw));
}

int gid_use(struct port *port, uint32_t index)
{
	struct ibv_gid_entry entry;
	int err = ibv_query_gid_ex(port->device->context, port->number, index, &entry, 0);

	if (err)
		return fail(STATUS_SETUP, "cannot read GID %u of port %u of %s: %s", index,
			    port->number, port->device->name, strerror(err));
	port->gid_index = (int)index;
	port->gid = entry.gid;
	return 0;
}

int gid_use_default(struct port *port, const struct config *config)
{
	struct gid_choices choices;

	if (gid_rank(&choices, port, config, nullptr, false))
		return -1;
	return gid_choose(port, &choices, nullptr, true);
}

static int fail_for_no_pair(const struct port *port, const struct gid_choices *ours,
			    const struct gid_choices *theirs)
{
	struct gid_table table;

	fail(STATUS_SETUP, "the two sides have no GIDs of one kind: ours is %s, the peer's %s",
	     gid_choice_text(&ours->items[0]).text, gid_choice_text(&theirs->items[0]).text);
	if (gid_table_read(&table, port))
		return -1;
	for (uint32_t i = 0; i < table.count; i++)
		if (gid_same_kind(&table.entries[i], &theirs->items[0]))
			log_hint("%s on this side would match",
				 gid_choice_text(&table.entries[i]).text);
	free(table.entries);
	return -1;
}

int gid_choose(struct port *port, const struct gid_choices *ours, const struct gid_choices *theirs,
	       bool we_are_client)
{
	bool peer_has_none = theirs && !theirs->count;
	struct gid_pair pair;

	if (theirs && theirs->count && !ours->count) {
		if (theirs->items[0].type != IBV_GID_TYPE_IB)
			return fail(STATUS_SETUP,
				    "port %u of %s is InfiniBand, and the peer's is Ethernet",
				    port->number, port->device->name);
		return gid_use(port, 0);
	}
	if (!ours->count) {
		port->gid_index = -1;
		return 0;
	}
	if (peer_has_none && ours->items[0].type != IBV_GID_TYPE_IB)
		return fail(STATUS_SETUP, "port %u of %s is Ethernet, and the peer's is InfiniBand",
			    port->number, port->device->name);
	if (!theirs || peer_has_none) {
		take_choice(port, &ours->items[0]);
		return 0;
	}

	pair = we_are_client ? gid_best_pair(ours, theirs) : gid_best_pair(theirs, ours);
	if (!pair.client)
		return fail_for_no_pair(port, ours, theirs);
	take_choice(port, we_are_client ? pair.client : pair.server);
	return 0;
}

void gid_explain(const struct port *port, const struct qp_address *remote)
{
	const struct gid_choice *ours;
	struct gid_table table;

	if (port->gid_index < 0 || !remote->has_gid) {
		log_hint(
			"we send from LID %#x on port %u of %s to LID %#x: both must be in one subnet and partition",
			port->attr.lid, port->number, port->device->name, remote->lid);
		return;
	}
	if (gid_table_read(&table, port))
		return;
	ours = gid_table_find(&table, port->gid_index);
	if (ours)
		log_hint(
			"we send from %s on %s to %s: the two need one RoCE version, one address family and a route between them",
			gid_choice_text(ours).text, port->device->name,
			gid_address_text(remote->gid).text);
	else
		log_hint("GID %d of %s is gone: its interface has lost the address",
			 port->gid_index, port->device->name);
	gid_table_hint(&table, port->gid_index);
	free(table.entries);
}
