#include "tools/compare/comparison.h"

/* Past this many, the two sides have too little in common for a list to help. */
#define MAX_DIFFERENCES 200

static int add(struct comparison *comparison, struct difference difference)
{
	if (difference.before == difference.after)
		return 0;
	LIST_EACH (known, comparison->differences) {
		if (known->name == difference.name && known->before == difference.before &&
		    known->after == difference.after) {
			known->case_count += difference.case_count;
			return 0;
		}
	}
	if (comparison->differences.count == MAX_DIFFERENCES)
		return 0;
	return LIST_ADD(comparison->differences, difference);
}

static int compare_hosts(struct comparison *comparison, enum host_side side)
{
	struct texts *texts = comparison->current->texts;

	for (size_t i = 0; i < HOST_FACT_COUNT; i++) {
		struct difference difference = {
			.name = texts_format(texts, "%s %s", host_side_names[side],
					     host_fact_names[i]),
			.before = value_set_text(&comparison->baseline->hosts[side][i], texts),
			.after = value_set_text(&comparison->current->hosts[side][i], texts),
		};

		/* A fact that is left out is unknown, which is no change. */
		if (difference.before && difference.after && add(comparison, difference))
			return -1;
	}
	return 0;
}

static int compare_setups(struct comparison *comparison, const struct setup *before,
			  const struct setup *after)
{
	bool same_names = before->stock == after->stock;

	LIST_EACH (old, before->settings) {
		const char *value = setup_value(after, old->name);

		if ((value || same_names) &&
		    add(comparison, (struct difference){ old->name, old->value, value, 1 }))
			return -1;
	}
	LIST_EACH (new, after->settings)
		if (same_names && !setup_value(before, new->name) &&
		    add(comparison, (struct difference){ new->name, nullptr, new->value, 1 }))
			return -1;
	return 0;
}

int comparison_find_differences(struct comparison *comparison)
{
	for (enum host_side side = 0; side < HOST_SIDES; side++)
		if (compare_hosts(comparison, side))
			return -1;
	LIST_EACH (change, comparison->changes)
		if (compare_setups(comparison, change->baseline->setup, change->current->setup))
			return -1;
	return 0;
}
