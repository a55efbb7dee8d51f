/* libibverbs builds ibv_create_ah_from_wc() on the calls that we replace, so it works as it is. */
#include "sim.h"

#include <endian.h>
#include <netinet/in.h>
#include <netinet/ip.h>

enum {
	NEXT_HEADER_IB = 0x1b,
	ROCE_V2_IPV4_INDEX = 3
};

static void handles_count(const struct ah *ah, int change)
{
	const struct device *device = device_of(ah->verbs.context);
	struct shared_port *port = &sim.node->ports[device->index][ah->attr.port_num - 1];

	for (unsigned to = 0; to < DEVICES; to++)
		for (unsigned number = 1; number <= PORTS; number++)
			if (path_names_gid_of(device->settings->link, &ah->attr, to, number))
				port->handles[to] += change;
}

EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	LOCKED;
	struct ah *ah;

	if (!path_is_valid(device_of(pd->context), attr))
		return fail_with(EINVAL);
	ah = call_fails(__func__) ? nullptr : object_new(OBJECT_AH, sizeof(*ah));
	if (!ah)
		return nullptr;
	*ah = (struct ah){ { .context = pd->context, .pd = pd }, *attr };
	((struct pd *)pd)->users++;
	handles_count(ah, 1);
	if (attr->is_global && gid_is_multicast(&attr->grh.dgid))
		listeners_discover();
	stats_note_ah(attr);
	return &ah->verbs;
}

EXPORT int ibv_destroy_ah(struct ibv_ah *ah)
{
	LOCKED;

	((struct pd *)ah->pd)->users--;
	handles_count((struct ah *)ah, -1);
	object_free(OBJECT_AH, ah);
	return call_fails(__func__);
}

/* RoCE v2 over IPv4 leaves the IP header in the second half of the GRH's space. */
static void ipv4_header_build(const union ibv_gid *source, const struct ibv_global_route *route,
			      uint32_t length, struct ibv_grh *grh)
{
	struct iphdr header = {
		.version = 4,
		.ihl = sizeof(header) / 4,
		.tos = route->traffic_class,
		.tot_len = htobe16(sizeof(header) + length),
		.ttl = route->hop_limit,
		.protocol = IPPROTO_UDP,
	};
	uint16_t words[sizeof(header) / 2];
	uint32_t sum = 0;

	memcpy(&header.saddr, source->raw + 12, sizeof(header.saddr));
	memcpy(&header.daddr, route->dgid.raw + 12, sizeof(header.daddr));
	memcpy(words, &header, sizeof(header));
	for (size_t i = 0; i < sizeof(header) / 2; i++)
		sum += words[i];
	sum = (sum & 0xffff) + (sum >> 16);
	header.check = ~(sum + (sum >> 16));
	memset(grh, 0, sizeof(*grh));
	memcpy((char *)(grh + 1) - sizeof(header), &header, sizeof(header));
}

void grh_build(const struct device *from, const struct ibv_ah_attr *path, uint32_t length,
	       struct ibv_grh *grh)
{
	const struct ibv_global_route *route = &path->grh;
	struct ibv_gid_entry source;

	port_gid(from->settings->link, from->index, path->port_num, route->sgid_index, &source);
	if (route->sgid_index == ROCE_V2_IPV4_INDEX) {
		ipv4_header_build(&source.gid, route, length, grh);
		return;
	}
	*grh = (struct ibv_grh){
		.version_tclass_flow =
			htobe32(6U << 28 | route->traffic_class << 20 | route->flow_label),
		.paylen = htobe16(length),
		.next_hdr = source.gid_type == IBV_GID_TYPE_ROCE_V2 ? IPPROTO_UDP : NEXT_HEADER_IB,
		.hop_limit = route->hop_limit,
		.sgid = source.gid,
		.dgid = route->dgid,
	};
}
