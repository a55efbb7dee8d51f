#include "base/failure.h"
#include "base/log.h"
#include "resources/multicast/membership.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool gid_is_group(const union ibv_gid *gid)
{
	return gid_is_ipv4(gid->raw) ? gid->raw[GID_IPV4_OFFSET] >> 4 == 0xe : gid->raw[0] == 0xff;
}

static void leave_ethernet(struct group *group)
{
	close(group->membership->socket);
}

/*
 * Attaching a QP only steers packets inside the adapter. A socket's membership makes the kernel
 * report the group to the switches (IGMP or MLD), and pass it up to Soft-RoCE. The socket has no
 * port, so it receives nothing itself.
 */
static int join_ip_group(struct group *group, uint32_t interface)
{
	struct ipv6_mreq ipv6 = { .ipv6mr_interface = interface };
	struct ip_mreqn ipv4 = { .imr_ifindex = (int)interface };
	bool is_ipv4 = gid_is_ipv4(group->mgid.raw);
	int fd = socket(is_ipv4 ? AF_INET : AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	memcpy(&ipv6.ipv6mr_multiaddr, group->mgid.raw, sizeof(ipv6.ipv6mr_multiaddr));
	memcpy(&ipv4.imr_multiaddr, &group->mgid.raw[GID_IPV4_OFFSET], sizeof(ipv4.imr_multiaddr));
	if (fd >= 0) {
		group->membership->socket = fd;
		group->membership->leave = leave_ethernet;
		if (!(is_ipv4 ? setsockopt(fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &ipv4, sizeof(ipv4))
			      : setsockopt(fd, IPPROTO_IPV6, IPV6_JOIN_GROUP, &ipv6, sizeof(ipv6))))
			return 0;
	}
	return fail(STATUS_SETUP, "cannot join multicast group %s on interface %u: %s",
		    gid_address_text(group->mgid.raw).text, interface, strerror(errno));
}

int group_join_ethernet(struct group *group, const struct group_request *request)
{
	const struct port *port = request->port;
	struct ibv_gid_entry entry;
	int error;

	if (!gid_is_group(&group->mgid))
		return fail(
			STATUS_SETUP,
			"%s is not a multicast GID: it must be in ff00::/8 or ::ffff:224.0.0.0/100",
			gid_address_text(group->mgid.raw).text);
	error = ibv_query_gid_ex(port->device->context, port->number, (uint32_t)port->gid_index,
				 &entry, 0);
	if (error)
		return fail(STATUS_SETUP, "multicast: cannot read GID %d of %s: %s",
			    port->gid_index, port->device->name, strerror(error));
	group->membership->flooded = entry.gid_type != IBV_GID_TYPE_ROCE_V2;
	if (group->membership->flooded)
		return 0;
	if (gid_is_ipv4(group->mgid.raw) != gid_is_ipv4(port->gid.raw)) {
		fail(STATUS_SETUP,
		     "multicast group %s and GID %d (%s) are of different IP versions",
		     gid_address_text(group->mgid.raw).text, port->gid_index,
		     gid_address_text(port->gid.raw).text);
		log_hint("choose another GID with -x, or another group with -M");
		return -1;
	}
	/* The interface is unknown from another network namespace. */
	if (request->role == GROUP_SENDER || !entry.ndev_ifindex)
		return 0;
	return join_ip_group(group, entry.ndev_ifindex);
}
