#include "resources/gid_table.h"

#include "base/log.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* InfiniBand fills unused entries with the subnet's prefix alone. */
static bool is_in_use(const struct ibv_gid_entry *entry)
{
	return entry->gid.global.interface_id ||
	       (entry->gid_type != IBV_GID_TYPE_IB && entry->gid.global.subnet_prefix);
}

static int keep_port_entries(struct gid_table *table, const struct port *port,
			     const struct ibv_gid_entry *all, size_t count)
{
	table->entries = calloc(count + 1, sizeof(*table->entries));
	if (!table->entries)
		return ENOMEM;
	for (const struct ibv_gid_entry *entry = all; entry < all + count; entry++) {
		struct gid_choice *kept = &table->entries[table->count];

		/* An iWARP port's GID is its MAC address, followed by zeros. */
		if (entry->port_num != port->number || !(port->device->iwarp || is_in_use(entry)))
			continue;
		*kept = (struct gid_choice){ .index = entry->gid_index, .type = entry->gid_type };
		memcpy(kept->gid, entry->gid.raw, sizeof(kept->gid));
		table->count++;
	}
	return 0;
}

int gid_table_read(struct gid_table *table, const struct port *port)
{
	const struct device *device = port->device;
	size_t room = 1;
	struct ibv_gid_entry *all;
	ssize_t count;
	int err;

	/* One call gives every port's entries, and fails unless all of them fit. */
	*table = (struct gid_table){};
	for (uint32_t number = 1; number <= device->attr.orig_attr.phys_port_cnt; number++) {
		struct ibv_port_attr attr = port->attr;

		err = number == port->number
			      ? 0
			      : ibv_query_port(device->context, (uint8_t)number, &attr);
		if (err)
			return err;
		room += (size_t)attr.gid_tbl_len;
	}
	/* The kernel takes the buffer's length in 16 bits. */
	if (room > UINT16_MAX / sizeof(*all))
		room = UINT16_MAX / sizeof(*all);
	all = calloc(room, sizeof(*all));
	if (!all)
		return ENOMEM;
	count = ibv_query_gid_table(device->context, all, room, 0);
	err = count < 0 ? (int)-count : keep_port_entries(table, port, all, (size_t)count);
	free(all);
	return err;
}

const struct gid_choice *gid_table_find(const struct gid_table *table, int index)
{
	for (uint32_t i = 0; i < table->count; i++)
		if ((int)table->entries[i].index == index)
			return &table->entries[i];
	return nullptr;
}

void gid_table_hint(const struct gid_table *table, int except_index)
{
	for (uint32_t i = 0; i < table->count && i < MAX_GID_CHOICES; i++)
		if ((int)table->entries[i].index != except_index)
			log_hint("this port also has %s", gid_choice_text(&table->entries[i]).text);
}

bool gid_is_ipv4(const uint8_t gid[16])
{
	static const uint8_t mapped[GID_IPV4_OFFSET] = { [10] = 0xff, [11] = 0xff };

	return !memcmp(gid, mapped, sizeof(mapped));
}

bool gid_is_link_local(const uint8_t gid[16])
{
	if (gid_is_ipv4(gid))
		return gid[GID_IPV4_OFFSET] == 169 && gid[GID_IPV4_OFFSET + 1] == 254;
	return gid[0] == 0xfe && (gid[1] & 0xc0) == 0x80;
}

struct gid_text gid_address_text(const uint8_t gid[16])
{
	struct gid_text address = { "" };
	bool ipv4 = gid_is_ipv4(gid);

	inet_ntop(ipv4 ? AF_INET : AF_INET6, ipv4 ? gid + GID_IPV4_OFFSET : gid, address.text,
		  sizeof(address.text));
	return address;
}

struct gid_text gid_choice_text(const struct gid_choice *choice)
{
	static const char *const types[] = {
		[IBV_GID_TYPE_IB] = "InfiniBand",
		[IBV_GID_TYPE_ROCE_V1] = "RoCE v1",
		[IBV_GID_TYPE_ROCE_V2] = "RoCE v2",
	};
	struct gid_text whole;

	snprintf(whole.text, sizeof(whole.text), "-x %u (%.*s, %s)", choice->index,
		 INET6_ADDRSTRLEN, gid_address_text(choice->gid).text,
		 choice->type < ARRAY_LENGTH(types) ? types[choice->type] : "unknown type");
	return whole;
}
