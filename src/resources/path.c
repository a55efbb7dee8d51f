#include "resources/path.h"

#include "base/log.h"
#include "resources/endpoint_parts.h"
#include "resources/rate_limit.h"

#include <string.h>
#include <sys/param.h>

#define HOP_LIMIT 255

void path_overlay_address(struct ibv_ah_attr *attr, const struct endpoint *endpoint,
			  const struct connection *connection)
{
	const struct path_config *path = &endpoint->plan.config->path;
	size_t index = endpoint->plan.first_index + connection_index(endpoint, connection);

	if (path->service_level != UNSET)
		attr->sl = (uint8_t)path->service_level;
	if (path->dlid)
		attr->dlid = path->dlid;
	if (!attr->is_global)
		return;
	if (path->traffic_class != UNSET)
		attr->grh.traffic_class = (uint8_t)path->traffic_class;
	if (path->flow_label_count)
		attr->grh.flow_label = path->flow_labels[index % path->flow_label_count];
}

void path_address(struct ibv_ah_attr *attr, const struct endpoint *endpoint,
		  const struct connection *connection, const struct qp_address *remote)
{
	const struct port *port = connection->port;

	memset(attr, 0, sizeof(*attr));
	attr->dlid = remote->lid;
	attr->port_num = port->number;
	attr->static_rate = (uint8_t)rate_limit_static_rate(port->device, endpoint->plan.config);
	if (port->gid_index >= 0) {
		attr->is_global = 1;
		attr->grh.sgid_index = (uint8_t)port->gid_index;
		attr->grh.hop_limit = HOP_LIMIT;
		memcpy(attr->grh.dgid.raw, remote->gid, sizeof(remote->gid));
	}
	path_overlay_address(attr, endpoint, connection);
}

/* Each side advertises how many reads it will serve, and starts no more than either said. */
static uint8_t reads_to_start(const struct connection *connection)
{
	uint32_t reads = connection->local.outstanding_reads;

	if (connection->remote.outstanding_reads)
		reads = MIN(reads, connection->remote.outstanding_reads);
	return (uint8_t)reads;
}

void path_overlay(struct ibv_qp_attr *attr, const struct endpoint *endpoint,
		  const struct connection *connection)
{
	const struct path_config *path = &endpoint->plan.config->path;

	/* irdma takes local write as leave to place the answers to reads. */
	attr->qp_access_flags =
		IBV_ACCESS_LOCAL_WRITE | connection_remote_access(endpoint, connection);
	if (endpoint->plan.mailboxes)
		attr->qp_access_flags |= IBV_ACCESS_REMOTE_WRITE;
	if (!attr->path_mtu || attr->path_mtu > connection->port->mtu)
		attr->path_mtu = connection->port->mtu;
	if (path->qp_timeout != UNSET)
		attr->timeout = (uint8_t)path->qp_timeout;
	attr->retry_cnt = path->retry_count;
	attr->max_dest_rd_atomic = (uint8_t)connection->local.outstanding_reads;
	attr->max_rd_atomic = reads_to_start(connection);
	path_overlay_address(&attr->ah_attr, endpoint, connection);
}

void path_warn_of_unused(const struct port *port, const struct config *config)
{
	const struct path_config *path = &config->path;
	const char *over_tcp = port->device->iwarp ? "on iWARP, which runs over TCP" : nullptr;
	const char *no_header =
		port->gid_index < 0 ? "without a routing header, which -x turns on" : over_tcp;
	const struct {
		const char *option;
		bool given;
		const char *unused;
	} options[] = {
		{ "tclass", path->traffic_class > 0, no_header },
		{ "flow_label", path->flow_label_count, no_header },
		{ "dlid", path->dlid, port->ethernet ? "on Ethernet, which has no LIDs" : nullptr },
		{ "mtu", config->device.mtu_bytes, over_tcp },
		{ "sl", path->service_level > 0, over_tcp },
		{ "qp-timeout", path->qp_timeout != UNSET, over_tcp },
	};

	/* Raw Ethernet writes its own headers. */
	if (config->workload.transport == TRANSPORT_RAW)
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(options); i++)
		if (options[i].given && options[i].unused)
			log_warning("--%s has no effect %s", options[i].option, options[i].unused);
}
