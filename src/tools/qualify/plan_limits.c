/* What becomes of a limit when a later key sets the same option. None may be lost unnoticed. */
#include "tools/qualify/plan.h"

#include "base/failure.h"
#include "base/log.h"
#include "options/table.h"

#include <string.h>

#define MAX_JOINED_LIMITS 100

static const char *const single_limits[] = { "limit_bw", "limit_msgrate", "limit-loss", nullptr };

static bool has_text(const struct plan_key *key, const char *text)
{
	for (size_t i = 0; i < key->choice_count; i++)
		if (key->choices[i].word && strstr(key->choices[i].text, text))
			return true;
	return false;
}

/* `text` is the limit that gives way. */
static void note_replaced(const struct plan *plan, struct plan_key *earlier, const char *text,
			  const struct plan_key *later)
{
	while (earlier->later)
		earlier = has_text(earlier->later, text) ? earlier->later : earlier->earlier;
	/* Within a plan that is the author's own doing. */
	if (later->line || earlier->said_replaced)
		return;
	plan_point_at(plan, earlier->line);
	log_note("warning: --%s on the command line replaces the limit %s", later->row->name, text);
}

static const struct limit_config *read_limits(const struct plan_key *key, const char *text,
					      struct draft *scratch)
{
	/* It has been checked already. */
	value_store(key->row, text, scratch);
	return &scratch->config.limits;
}

static bool has_statistic(const struct limit_config *limits, const struct latency_limit *wanted)
{
	for (uint32_t i = 0; i < limits->latency_count; i++)
		if (limits->latency[i].statistic == wanted->statistic &&
		    limits->latency[i].percent == wanted->percent)
			return true;
	return false;
}

/* The earlier list, less the statistics that the later one has, and then that. nullptr on failure.
 */
static const char *join_lists(struct plan *plan, struct plan_key *earlier, const char *old_list,
			      const struct plan_key *later, const char *new_list)
{
	struct draft old_scratch = {}, new_scratch = {};
	const struct limit_config *old = read_limits(earlier, old_list, &old_scratch);
	const struct limit_config *new = read_limits(later, new_list, &new_scratch);
	char *items = plan_format(plan, "%s", old_list);
	const char *kept = items ? "" : nullptr;

	for (uint32_t i = 0; kept && items && i < old->latency_count; i++) {
		const char *item = strsep(&items, ",");

		item += strspn(item, " \t");
		if (has_statistic(new, &old->latency[i]))
			note_replaced(plan, earlier, item, later);
		else
			kept = plan_format(plan, "%s%s,", kept, item);
	}
	return kept ? plan_format(plan, "%s%s", kept, new_list) : nullptr;
}

static int add_joined(struct plan *plan, struct plan_key *joined, const struct plan_choice *old,
		      const struct plan_choice *new)
{
	struct plan_choice choice = *new;

	if (old->word && new->word) {
		choice.text =
			join_lists(plan, joined->earlier, old->text, joined->later, new->text);
		choice.word = choice.text
				      ? plan_format(plan, "--%s=%s", joined->row->name, choice.text)
				      : nullptr;
		if (!choice.word)
			return -1;
	}
	for (size_t i = 0; i < joined->choice_count; i++)
		if (!strcmp(joined->choices[i].text, choice.text))
			return 0;
	joined->choices[joined->choice_count++] = choice;
	return 0;
}

static struct plan_key *join_keys(struct plan *plan, struct plan_key *earlier,
				  struct plan_key *later)
{
	size_t count = earlier->choice_count * later->choice_count;

	if (count > MAX_JOINED_LIMITS) {
		plan_point_at(plan, earlier->line);
		fail(STATUS_USAGE, "with the later %s, this one makes more than %d cases",
		     later->row->name, MAX_JOINED_LIMITS);
		return nullptr;
	}

	struct plan_key *joined = plan_allocate(plan, 1, sizeof(*joined));
	struct plan_choice *choices = plan_allocate(plan, count, sizeof(*choices));

	if (!joined || !choices)
		return nullptr;
	*joined = (struct plan_key){ .row = later->row,
				     .line = later->line,
				     .choices = choices,
				     .earlier = earlier,
				     .later = later };
	for (size_t i = 0; i < count; i++)
		if (add_joined(plan, joined, &earlier->choices[i / later->choice_count],
			       &later->choices[i % later->choice_count]))
			return nullptr;
	return joined;
}

struct plan_key *plan_override(struct plan *plan, struct plan_key *earlier, struct plan_key *later)
{
	struct plan_key *result = later;

	if (later->row->type == &value_latency_limits)
		result = join_keys(plan, earlier, later);
	else if (text_is_one_of(later->row->name, single_limits))
		for (size_t i = 0; i < earlier->choice_count; i++)
			if (earlier->choices[i].word)
				note_replaced(plan, earlier, earlier->choices[i].text, later);
	for (; earlier && !later->line; earlier = earlier->earlier)
		(earlier->later ? earlier->later : earlier)->said_replaced = true;
	return result;
}
