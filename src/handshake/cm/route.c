#include "handshake/cm/route.h"

#include "base/log.h"
#include "handshake/channel/address.h"
#include "resources/gid.h"

#include <stdio.h>
#include <string.h>

int route_replace_loopback(struct sockaddr_storage *address, const struct config *config)
{
	struct sockaddr_in6 own = { .sin6_family = AF_INET6,
				    .sin6_port = htons(address_port(address)) };
	struct adapters adapters = {};
	const struct port *port = &adapters.devices[0].ports[0];
	int result;

	if (!address_is_loopback(address))
		return 0;
	result = adapters_open(&adapters, config);
	memcpy(&own.sin6_addr, port->gid.raw, sizeof(own.sin6_addr));
	if (!result && port->ethernet && !port->device->iwarp &&
	    !IN6_IS_ADDR_LINKLOCAL(&own.sin6_addr)) {
		memcpy(address, &own, sizeof(own));
		address_unmap(address);
	}
	adapters_close(&adapters);
	return result;
}

static bool is_open(const struct adapters *adapters, const struct channel *channel)
{
	return adapters->count == 1 && !strcmp(adapters->devices[0].name, channel->device_name) &&
	       adapters->devices[0].ports[0].number == channel->device_port;
}

static void warn_of_overrides(const struct channel *channel, const struct config *config,
			      int gid_index)
{
	const struct device_config *device = &config->device;

	if (device->count > 1 ||
	    (device->count && (strcmp(device->names[0], channel->device_name) != 0 ||
			       device->port != channel->device_port)))
		log_warning(
			"with -R the IP route picks the device: using port %u of %s in place of -d and -i; --bind_source_ip can steer it",
			channel->device_port, channel->device_name);
	else if (device->port > 1 && device->port != channel->device_port)
		log_warning("with -R the IP route picks the port: using %u in place of -i %u",
			    channel->device_port, device->port);
	if (device->gid_index != UNSET && device->gid_index != gid_index)
		log_warning("with -R the IP route picks the GID: -x %d has no effect",
			    device->gid_index);
	if (config->path.pkey_index)
		log_warning(
			"with -R the IP interface picks the partition: --pkey_index has no effect");
}

int route_follow(const struct channel *channel, struct config *config, struct adapters *adapters)
{
	int gid_index = channel->path.is_global ? channel->path.grh.sgid_index : UNSET;
	struct device_config *device = &config->device;
	struct port *port = &adapters->devices[0].ports[0];

	warn_of_overrides(channel, config, gid_index);
	device->count = 1;
	snprintf(device->names[0], sizeof(device->names[0]), "%s", channel->device_name);
	device->port = channel->device_port;
	device->gid_index = gid_index;
	config->path.pkey_index = 0;
	if (!is_open(adapters, channel)) {
		adapters_close(adapters);
		if (adapters_open(adapters, config))
			return -1;
	}
	if (gid_index != UNSET)
		return gid_use(port, (uint32_t)gid_index);
	if (!port->ethernet)
		port->gid_index = -1;
	return 0;
}
