#include "resources/multicast/subnet.h"

#include "base/allocate.h"
#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "base/wait.h"

#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_WAIT_MS 250U
#define SIGNAL_CHECK_MS 50
#define GENERAL_SERVICES_QP 1
#define DEFAULT_PARTITION 0x7fff
#define ADMINISTRATOR_GUID UINT64_C(0x0200000000000002)

/* Management traffic uses the default partition, wherever it is in the table. */
static uint16_t default_partition_index(const struct port *port)
{
	uint16_t limited = 0;
	__be16 pkey;

	for (uint16_t i = 0; i < port->attr.pkey_tbl_len; i++) {
		if (ibv_query_pkey(port->device->context, port->number, i, &pkey))
			break;
		if (be16toh(pkey) == (PKEY_FULL_MEMBER | DEFAULT_PARTITION))
			return i;
		if (be16toh(pkey) == DEFAULT_PARTITION)
			limited = i;
	}
	return limited;
}

int subnet_open(struct subnet *subnet, const struct port *port)
{
	*subnet = (struct subnet){
		.fd = umad_open_port(port->device->name, port->number),
		.lid = port->attr.sm_lid,
		.pkey_index = default_partition_index(port),
		.service_level = port->attr.sm_sl,
		.needs_grh = port->attr.flags & IBV_QPF_GRH_REQUIRED,
		.prefix = port->gid.global.subnet_prefix,
	};
	if (subnet->fd < 0) {
		fail(STATUS_SETUP, "multicast: cannot open port %u of %s for management: %s",
		     port->number, port->device->name, strerror(-subnet->fd));
		log_hint("joining a group on InfiniBand needs the ib_umad module, and access to "
			 "/dev/infiniband/umad*");
		return -1;
	}
	subnet->agent =
		umad_register(subnet->fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, nullptr);
	if (subnet->agent < 0)
		fail(STATUS_SETUP, "multicast: cannot register for management on %s: %s",
		     port->device->name, strerror(-subnet->agent));
	else /* The header's size is settled only once a port is open. */
		subnet->packet = allocate(1, umad_size() + sizeof(struct umad_sa_packet), "a MAD");
	if (subnet->packet)
		return 0;
	umad_close_port(subnet->fd);
	return -1;
}

/* The kernel passes an answer on only for `lifetime_ms`. */
static int subnet_send(struct subnet *subnet, const struct subnet_query *query,
		       unsigned int lifetime_ms)
{
	struct umad_sa_packet *mad = umad_get_mad(subnet->packet);

	memset(subnet->packet, 0, umad_size() + sizeof(*mad));
	mad->mad_hdr = (struct umad_hdr){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_ADM,
		.class_version = UMAD_SA_CLASS_VERSION,
		.method = query->method,
		.tid = htobe64(subnet->next_transaction++),
		.attr_id = htobe16(UMAD_SA_ATTR_MCMEMBER_REC),
	};
	mad->comp_mask = htobe64(query->components);
	memcpy(mad->data, &query->record, sizeof(query->record));

	umad_set_addr(subnet->packet, subnet->lid, GENERAL_SERVICES_QP, subnet->service_level,
		      (int)UMAD_QKEY);
	umad_set_pkey(subnet->packet, subnet->pkey_index);
	if (subnet->needs_grh) {
		ib_mad_addr_t *address = umad_get_mad_addr(subnet->packet);

		address->grh_present = 1;
		address->ib_gid.global.subnet_prefix = subnet->prefix;
		address->ib_gid.global.interface_id = htobe64(ADMINISTRATOR_GUID);
	}
	return umad_send(subnet->fd, subnet->agent, subnet->packet, sizeof(*mad), (int)lifetime_ms,
			 0);
}

/* Waits briefly for an answer to any transaction from `first` on, and gives its status. */
static int subnet_receive(struct subnet *subnet, const struct subnet_query *query, uint32_t first)
{
	const struct umad_sa_packet *mad = umad_get_mad(subnet->packet);
	int length = sizeof(*mad);
	uint32_t transaction;

	/* A request that timed out comes back too, with a status in libibumad's header. */
	if (umad_recv(subnet->fd, subnet->packet, &length, SIGNAL_CHECK_MS) < 0 ||
	    umad_status(subnet->packet))
		return SUBNET_SILENT;
	/* The upper half of the id is the kernel's. */
	transaction = (uint32_t)be64toh(mad->mad_hdr.tid);
	if (transaction < first || transaction >= subnet->next_transaction ||
	    mad->mad_hdr.method != (query->method == UMAD_METHOD_SET ? UMAD_METHOD_GET_RESP
								     : UMAD_SA_METHOD_DELETE_RESP))
		return SUBNET_SILENT;
	return be16toh(mad->mad_hdr.status);
}

/*
 * We retry here, not in the kernel, so that "busy" gets a retry too. Each attempt has its own id,
 * as the kernel refuses one that is still outstanding, and a late answer to any of them counts.
 */
int subnet_ask(struct subnet *subnet, struct subnet_query *query)
{
	const struct umad_sa_packet *mad = umad_get_mad(subnet->packet);
	uint32_t first = subnet->next_transaction;
	int outcome = SUBNET_SILENT;

	for (unsigned int attempt = 0; attempt < query->attempts; attempt++) {
		uint64_t deadline_ns = monotonic_ns() + (FIRST_WAIT_MS << attempt) * NS_PER_MS;

		if (subnet_send(subnet, query, FIRST_WAIT_MS << query->attempts))
			return attempt ? outcome : SUBNET_UNSENT;
		do {
			int status = subnet_receive(subnet, query, first);

			if (!status)
				memcpy(&query->record, mad->data, sizeof(query->record));
			if (status != SUBNET_SILENT && !(status & UMAD_STATUS_BUSY))
				return status;
			if (status != SUBNET_SILENT)
				outcome = UMAD_STATUS_BUSY;
			if (query->interruptible && (failure_status() || wait_for(nullptr, 0, 0)))
				return SUBNET_INTERRUPTED;
		} while (monotonic_ns() < deadline_ns);
	}
	return outcome;
}

const char *subnet_describe(int outcome)
{
	switch (outcome) {
	case SUBNET_SILENT:
		return "does not answer";
	case SUBNET_UNSENT:
		return "cannot be sent to";
	case UMAD_STATUS_BUSY:
		return "stays busy";
	case UMAD_STATUS_REDIRECT:
		return "redirects the request, which we do not follow";
	case UMAD_STATUS_BAD_VERSION:
	case UMAD_STATUS_METHOD_NOT_SUPPORTED:
	case UMAD_STATUS_ATTR_NOT_SUPPORTED:
		return "does not support multicast";
	case UMAD_SA_STATUS_NO_RESOURCES << 8:
		return "has no room for the group";
	case UMAD_STATUS_INVALID_ATTR_VALUE:
	case UMAD_SA_STATUS_REQ_INVALID << 8:
		return "finds the request invalid";
	case UMAD_SA_STATUS_NO_RECORDS << 8:
		return "has no such group";
	case UMAD_SA_STATUS_INVALID_GID << 8:
		return "does not accept the GID";
	case UMAD_SA_STATUS_INSUF_COMPS << 8:
		return "lacks the values to create the group";
	case UMAD_SA_STATUS_REQ_DENIED << 8:
		return "denies the request";
	default:
		return "refuses";
	}
}

void subnet_close(struct subnet *subnet)
{
	umad_unregister(subnet->fd, subnet->agent);
	umad_close_port(subnet->fd);
	free(subnet->packet);
}
