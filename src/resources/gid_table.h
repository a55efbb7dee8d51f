#pragma once

#include "resources/gid.h"

/* The entries of one port's GID table that are in use, by index. */
struct gid_table {
	uint32_t count;
	struct gid_choice *entries; /* release with free() */
};

/* Returns an errno value, and records no failure. */
int gid_table_read(struct gid_table *table, const struct port *port);

/* nullptr for an entry that is empty or beyond the table. */
const struct gid_choice *gid_table_find(const struct gid_table *table, int index);

/* Names each entry but `except_index` as an option to try. */
void gid_table_hint(const struct gid_table *table, int except_index);

struct gid_text {
	char text[96];
};

struct gid_text gid_address_text(const uint8_t gid[16]);

/* Such as "-x 3 (192.0.2.1, RoCE v2)". */
struct gid_text gid_choice_text(const struct gid_choice *choice);

#define GID_IPV4_OFFSET 12

bool gid_is_ipv4(const uint8_t gid[16]);
bool gid_is_link_local(const uint8_t gid[16]);
