#pragma once

#include <stddef.h>
#include <stdint.h>

/* A time and a count for each of many things, such as QPs. Zeroed, it is empty. */
struct ledger {
	void *root;
	size_t count;
	struct ledger_entry *last_found;
};

struct ledger_entry {
	uint64_t group, id;
	uint64_t ns, count;
};

/* Adds a zeroed entry if there is none. nullptr after a failure. */
struct ledger_entry *ledger_find(struct ledger *ledger, uint64_t group, uint64_t id);

void ledger_remove(struct ledger *ledger, uint64_t group, uint64_t id);

/* Empties the ledger into an array of `count`, the greatest time first, for free(); or fails. */
struct ledger_entry *ledger_take_all(struct ledger *ledger, size_t *count);

void ledger_close(struct ledger *ledger);
