/* Every process sees the same four ports. A QP number, not an address, picks the process. */
#include "sim.h"

#include <endian.h>
#include <netinet/in.h>

enum {
	WIDTH_4X = 2,
	SPEED_EDR = 32,
	PHYS_POLLING = 2,
	PHYS_LINK_UP = 5,
	LOOPBACK_IFINDEX = 1
};

static bool port_exists(unsigned port)
{
	return port >= 1 && port <= PORTS;
}

uint16_t port_lid(unsigned device, unsigned port)
{
	return device * PORTS + port;
}

/* Full and limited members of the default partition, and two partitions more. */
uint16_t port_pkey(unsigned index)
{
	static const uint16_t pkeys[PKEY_TABLE_SIZE] = { 0xffff, 0x8001, 0x8002, 0x7fff };

	return pkeys[index];
}

/* RoCE has a link-local and an IPv4 address, each as v1 and then v2. */
bool port_gid(enum link_kind link, unsigned device, unsigned port, unsigned index,
	      struct ibv_gid_entry *entry)
{
	uint16_t lid = port_lid(device, port);

	*entry = (struct ibv_gid_entry){ .gid_index = index, .port_num = port };
	if (index >= (link == LINK_ROCE ? 4 : 1))
		return false;
	if (index < 2) {
		entry->gid.global.subnet_prefix = htobe64(0xfe80ULL << 48);
		entry->gid.global.interface_id = htobe64(GUID_BASE + lid);
	} else {
		entry->gid.global.interface_id =
			htobe64(0xffffULL << 32 | (INADDR_LOOPBACK + lid - 1));
	}
	if (link == LINK_ROCE)
		entry->gid_type = index % 2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
	if (link != LINK_IB)
		entry->ndev_ifindex = LOOPBACK_IFINDEX;
	return true;
}

int port_query(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size)
{
	const struct device *device = device_of(context);
	bool ib = device->settings->link == LINK_IB;
	bool by_gid = model_has(device->settings, ROUTES_BY_GID);
	bool down = port_exists(port) && sim.node->ports[device->index][port - 1].down;
	struct ibv_port_attr full = {
		.state = down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = __builtin_ctzll(device->settings->mtu_bytes / 128),
		.gid_tbl_len = GID_TABLE_SIZE,
		.max_msg_sz = model_of(device->settings)->max_send_bytes,
		.pkey_tbl_len = PKEY_TABLE_SIZE,
		.lid = ib && !by_gid ? port_lid(device->index, port) : 0,
		.sm_lid = ib && !by_gid,
		.max_vl_num = 1,
		.active_width = WIDTH_4X,
		.active_speed = SPEED_EDR,
		.phys_state = down ? PHYS_POLLING : PHYS_LINK_UP,
		.link_layer = by_gid ? IBV_LINK_LAYER_UNSPECIFIED
			      : ib   ? IBV_LINK_LAYER_INFINIBAND
				     : IBV_LINK_LAYER_ETHERNET,
		.flags = device->settings->require_grh ? IBV_QPF_GRH_REQUIRED : 0,
	};

	if (call_fails("ibv_query_port"))
		return errno;
	if (!port_exists(port))
		return errno = EINVAL;
	answer_copy(attr, size, &full, sizeof(full));
	return 0;
}

EXPORT int(ibv_query_port)(struct ibv_context *context, uint8_t port,
			   struct _compat_ibv_port_attr *attr)
{
	return port_query(context, port, (struct ibv_port_attr *)attr,
			  offsetof(struct ibv_port_attr, flags));
}

static int gid_query(struct ibv_context *context, unsigned port, unsigned index,
		     struct ibv_gid_entry *entry)
{
	const struct device *device = device_of(context);

	if (!port_exists(port) || index >= GID_TABLE_SIZE)
		return errno = EINVAL;
	return port_gid(device->settings->link, device->index, port, index, entry) ? 0 : ENODATA;
}

EXPORT int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	struct ibv_gid_entry entry;

	if (call_fails(__func__) || gid_query(context, port, index, &entry) == EINVAL)
		return -1;
	*gid = entry.gid;
	return 0;
}

EXPORT int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
			     struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
	if (flags || entry_size < sizeof(*entry))
		return EINVAL;
	return call_fails("ibv_query_gid_ex") ?: gid_query(context, port, index, entry);
}

EXPORT ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
				    size_t max_entries, uint32_t flags, size_t entry_size)
{
	struct ibv_gid_entry entry;
	size_t count = 0;

	if (call_fails("ibv_query_gid_table"))
		return -errno;
	if (flags || entry_size != sizeof(entry))
		return -EINVAL;
	for (unsigned port = 1; port <= PORTS; port++) {
		for (unsigned index = 0; !gid_query(context, port, index, &entry); index++) {
			if (count == max_entries)
				return -EINVAL;
			entries[count++] = entry;
		}
	}
	return count;
}

/* Private to rdma-core, whose ibv_devinfo calls it. The type is 1 for RoCE v2, and else 0. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index, int *type);

EXPORT int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index, int *type)
{
	struct ibv_gid_entry entry;

	if (gid_query(context, port, index, &entry) == EINVAL)
		return -1;
	*type = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
	return 0;
}

EXPORT int ibv_query_pkey(struct ibv_context *, uint8_t port, int index, __be16 *pkey)
{
	if (call_fails(__func__))
		return -1;
	if (!port_exists(port) || index < 0 || index >= PKEY_TABLE_SIZE) {
		errno = EINVAL;
		return -1;
	}
	*pkey = htobe16(port_pkey(index));
	return 0;
}

bool path_is_valid(const struct device *device, const struct ibv_ah_attr *path)
{
	enum link_kind link = device->settings->link;
	struct ibv_gid_entry source;

	if (!port_exists(path->port_num) || path->sl > 15)
		return false;
	if (!path->is_global)
		return !device->settings->require_grh &&
		       !model_has(device->settings, ROUTES_BY_GID);
	return path->grh.flow_label < BIT(20) &&
	       port_gid(link, device->index, path->port_num, path->grh.sgid_index, &source);
}

bool path_names_gid_of(enum link_kind link, const struct ibv_ah_attr *path, unsigned device,
		       unsigned port)
{
	struct ibv_gid_entry destination;

	return path->is_global &&
	       port_gid(link, device, port, path->grh.sgid_index, &destination) &&
	       !memcmp(&destination.gid, &path->grh.dgid, sizeof(union ibv_gid));
}

bool path_reaches(const struct device *from, const struct ibv_ah_attr *path,
		  const struct node *node, const struct shared_qp *target)
{
	enum link_kind link = from->settings->link;
	unsigned port = target->attr.port_num;

	if (node->devices[target->device].link != link)
		return false;
	if (link == LINK_IB && !model_has(from->settings, ROUTES_BY_GID) &&
	    path->dlid != port_lid(target->device, port))
		return false;
	if (!path->is_global)
		return true;
	/* Ports have like tables, so an index stands for an address family and a RoCE version. */
	if (transport_is_connected(target->transport) && link == LINK_ROCE &&
	    target->attr.ah_attr.grh.sgid_index != path->grh.sgid_index)
		return false;
	return path_names_gid_of(link, path, target->device, port);
}

void link_take_down(struct device *device)
{
	struct context *context;

	for (int port = 1; port <= PORTS; port++) {
		if (atomic_exchange(&sim.node->ports[device->index][port - 1].down, true))
			continue;
		for (context = LIST_FIRST(&sim.contexts); context;
		     context = LIST_NEXT(context, link))
			if (context->verbs.context.device == &device->verbs)
				event_raise_port(context, IBV_EVENT_PORT_ERR, port);
	}
}
