#include "tools/trace/ledger.h"

#include "base/allocate.h"
#include "base/failure.h"

#include <search.h>
#include <stdlib.h>

#define MAX_ENTRIES 4000000

static int compare_numbers(uint64_t one, uint64_t other)
{
	return (one > other) - (one < other);
}

static int compare_keys(const void *left, const void *right)
{
	const struct ledger_entry *one = left, *other = right;

	return one->id != other->id ? compare_numbers(one->id, other->id)
				    : compare_numbers(one->group, other->group);
}

static int compare_times(const void *left, const void *right)
{
	const struct ledger_entry *one = left, *other = right;

	return one->ns != other->ns ? compare_numbers(other->ns, one->ns)
				    : compare_keys(one, other);
}

static struct ledger_entry *look_up(struct ledger *ledger, const struct ledger_entry *key)
{
	if (ledger->last_found && !compare_keys(ledger->last_found, key))
		return ledger->last_found;

	struct ledger_entry **found = tfind(key, &ledger->root, compare_keys);

	return ledger->last_found = found ? *found : nullptr;
}

struct ledger_entry *ledger_find(struct ledger *ledger, uint64_t group, uint64_t id)
{
	const struct ledger_entry key = { .group = group, .id = id };
	struct ledger_entry *entry = look_up(ledger, &key);

	if (entry)
		return entry;
	if (ledger->count == MAX_ENTRIES) {
		fail(STATUS_SETUP, "the trace holds more than %d QPs or resources at once",
		     MAX_ENTRIES);
		return nullptr;
	}
	entry = malloc(sizeof(*entry));
	if (entry)
		*entry = key;
	if (!entry || !tsearch(entry, &ledger->root, compare_keys)) {
		free(entry);
		fail(STATUS_SETUP, "out of memory for the trace's QPs and resources");
		return nullptr;
	}
	ledger->count++;
	return entry;
}

void ledger_remove(struct ledger *ledger, uint64_t group, uint64_t id)
{
	struct ledger_entry *entry =
		look_up(ledger, &(struct ledger_entry){ .group = group, .id = id });

	if (!entry)
		return;
	tdelete(entry, &ledger->root, compare_keys);
	free(entry);
	ledger->last_found = nullptr;
	ledger->count--;
}

struct ledger_entry *ledger_take_all(struct ledger *ledger, size_t *count)
{
	struct ledger_entry *entries = allocate(ledger->count, sizeof(*entries), "the report");

	if (!entries)
		return nullptr;
	*count = ledger->count;
	for (size_t i = 0; i < *count; i++) {
		entries[i] = **(struct ledger_entry **)ledger->root;
		ledger_remove(ledger, entries[i].group, entries[i].id);
	}
	qsort(entries, *count, sizeof(*entries), compare_times);
	return entries;
}

void ledger_close(struct ledger *ledger)
{
	tdestroy(ledger->root, free);
	*ledger = (struct ledger){};
}
