#include "resources/port.h"

#include "base/failure.h"
#include "base/log.h"
#include "resources/gid.h"
#include "resources/sysfs.h"
#include "resources/vendor.h"

#include <string.h>

#define PHYSICAL_STATE_DISABLED 3
#define SPEED_EDR 32

static void hint_at_other_port(const struct port *port)
{
	for (uint32_t other = 1; other <= port->device->attr.orig_attr.phys_port_cnt; other++) {
		struct ibv_port_attr attr;

		if (!ibv_query_port(port->device->context, (uint8_t)other, &attr) &&
		    attr.state == IBV_PORT_ACTIVE) {
			log_hint("port %u is active: try -i %u", other, other);
			return;
		}
	}
}

static int fail_as_inactive(const struct port *port, const struct config *config)
{
	fail(STATUS_SETUP, "port %u of %s is not active: its state is %s", port->number,
	     port->device->name, ibv_port_state_str(port->attr.state));
	if (port->ethernet)
		log_hint(
			"check that its network interface is up and has a carrier: see 'rdma link'");
	else if (port->attr.state == IBV_PORT_INIT || port->attr.state == IBV_PORT_ARMED)
		log_hint(
			"the link is up, but no subnet manager has set it up: start one, such as opensm");
	else if (port->attr.phys_state == PHYSICAL_STATE_DISABLED)
		log_hint("the port is disabled: enable it with ibportstate");
	else
		log_hint("there is no link: check the cable and the port at its other end");
	if (!config->workload.dual_port)
		hint_at_other_port(port);
	return -1;
}

static enum ibv_mtu mtu_to_offer(const struct port *port, uint32_t asked_bytes)
{
	if (!asked_bytes)
		return port_default_mtu(port);
	for (enum ibv_mtu mtu = IBV_MTU_256; mtu <= port->attr.active_mtu; mtu++)
		if (mtu_to_bytes(mtu) == asked_bytes)
			return mtu;
	log_warning("port %u of %s cannot use an MTU of %u; using its own, %u", port->number,
		    port->device->name, asked_bytes, mtu_to_bytes(port->attr.active_mtu));
	return port->attr.active_mtu;
}

static uint16_t pkey_index_to_use(const struct port *port, uint16_t asked)
{
	if (!asked || asked < port->attr.pkey_tbl_len)
		return asked;
	log_warning("--pkey_index %u is beyond the %u entries of %s; using 0", asked,
		    port->attr.pkey_tbl_len, port->device->name);
	return 0;
}

int port_open(struct port *port, struct device *device, uint8_t number, const struct config *config)
{
	uint8_t port_count = device->attr.orig_attr.phys_port_cnt;
	int err;

	*port = (struct port){ .device = device, .number = number, .gid_index = -1 };
	if (number > port_count)
		return fail(config->workload.dual_port ? STATUS_UNSUPPORTED : STATUS_SETUP,
			    "%s needs port %u, and %s has only %u",
			    config->workload.dual_port ? "--dualport" : "--ib-port", number,
			    device->name, port_count);
	err = ibv_query_port(device->context, number, &port->attr);
	if (err)
		return fail(STATUS_SETUP, "cannot query port %u of %s: %s", number, device->name,
			    strerror(err));

	port->ethernet = config->device.forced_link == LINK_AS_REPORTED
				 ? port->attr.link_layer == IBV_LINK_LAYER_ETHERNET
				 : config->device.forced_link == LINK_ETHERNET;
	if (port->attr.state != IBV_PORT_ACTIVE)
		return fail_as_inactive(port, config);

	/* Raw packets have no path: there, -m bounds the frame. */
	if (config->workload.transport == TRANSPORT_RAW) {
		port->mtu = port->attr.active_mtu;
		return 0;
	}
	port->mtu = mtu_to_offer(port, device->iwarp ? 0 : config->device.mtu_bytes);
	port->pkey_index = pkey_index_to_use(port, config->path.pkey_index);
	return gid_use_default(port, config);
}

static uint64_t coded_bits_per_s(const struct port *port)
{
	/* Each code is one bit, from SDR to NDR. Ethernet ports borrow them for nominal rates. */
	static const uint32_t infiniband_lane_mbps[] = { 2000,	4000,  8000,  10000,
							 13636, 25000, 50000, 100000 };
	static const uint32_t ethernet_lane_mbps[] = { 2500,  5000,  10000, 10000,
						       14000, 25000, 50000, 100000 };
	static const uint8_t lanes[] = { 1, 4, 8, 12, 2 };
	size_t speed = (size_t)ffs(port->attr.active_speed) - 1;
	size_t width = (size_t)ffs(port->attr.active_width) - 1;

	if (speed >= ARRAY_LENGTH(ethernet_lane_mbps) || width >= ARRAY_LENGTH(lanes))
		return 0;
	return UINT64_C(1000000) * lanes[width] *
	       (port->ethernet ? ethernet_lane_mbps : infiniband_lane_mbps)[speed];
}

uint64_t port_bits_per_s(const struct port *port)
{
	/* The code stops at NDR, and sysfs does not. From EDR on, it gives the rate for data. */
	double gbits_per_s =
		port->attr.active_speed >= SPEED_EDR
			? sysfs_number(0, "%s/ports/%u/rate",
				       port->device->context->device->ibdev_path, port->number)
			: 0;

	return gbits_per_s > 0 ? (uint64_t)(gbits_per_s * 1e9) : coded_bits_per_s(port);
}
