#include "tools/compare/comparison.h"

#include "base/allocate.h"
#include "base/failure.h"
#include "tools/results/words.h"

#include <math.h>
#include <stdlib.h>

const char *const outcome_names[OUTCOME_COUNT] = {
	[OUTCOME_REGRESSED] = "regressed", [OUTCOME_UNJUDGED] = "too few repeats",
	[OUTCOME_NOISY] = "within noise",  [OUTCOME_IMPROVED] = "improved",
	[OUTCOME_UNCHANGED] = "unchanged",
};

/* A case of either side. The baseline's come first by `position`. */
struct entry {
	const struct test_case *test_case, *partner;
	size_t position;
	bool current;
};

#define ORDER(a, b) (((uintptr_t)(a) > (uintptr_t)(b)) - ((uintptr_t)(a) < (uintptr_t)(b)))

/* Nearly any interval has room for the threshold itself, so only room for more is worth a word. */
#define NOTABLE_LOSS(threshold) fmax(3 * (threshold), 0.03)

static int workload_order(const struct test_case *a, const struct test_case *b)
{
	int order = ORDER(a->workload, b->workload);

	order = order ? order : ORDER(a->latency, b->latency);
	return order ? order : ORDER(a->size_bytes, b->size_bytes);
}

static int by_identity(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;
	int order = workload_order(a->test_case, b->test_case);

	return order ? order : ORDER(a->test_case->variant, b->test_case->variant);
}

static int by_position(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;

	return ORDER(a->position, b->position);
}

/* Whether the other side knows the case by its name, though it may have no figure for it. */
static bool has_namesake(const struct comparison *comparison, const struct entry *entry)
{
	return entry->test_case->name &&
	       results_have_name(entry->current ? comparison->baseline : comparison->current,
				 entry->test_case->name);
}

static bool are_partners(const struct comparison *comparison, const struct entry *a,
			 const struct entry *b, bool alone)
{
	if (a->current == b->current)
		return false;
	if (!alone)
		return !by_identity(a, b);
	return a->test_case->name == b->test_case->name ||
	       !(has_namesake(comparison, a) || has_namesake(comparison, b));
}

/* Among the cases of one workload and size: those of the same variant, or else the only two. */
static void pair_group(const struct comparison *comparison, struct entry *group, size_t count)
{
	for (struct entry *a = group, *b = group + 1; b < group + count; a++, b++) {
		if (!are_partners(comparison, a, b, count == 2))
			continue;
		a->partner = b->test_case;
		b->partner = a->test_case;
	}
}

static void pair_entries(const struct comparison *comparison, struct entry *entries, size_t count)
{
	qsort(entries, count, sizeof(*entries), by_identity);
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count &&
		       !workload_order(entries[start].test_case, entries[end].test_case))
			end++;
		pair_group(comparison, entries + start, end - start);
	}
	qsort(entries, count, sizeof(*entries), by_position);
}

static int add_entry(struct comparison *comparison, const struct entry *entry)
{
	struct change change = { .baseline = entry->partner, .current = entry->test_case };

	if (!entry->current)
		return entry->partner ? 0 : LIST_ADD(comparison->missing, entry->test_case);
	if (!entry->partner)
		return LIST_ADD(comparison->added, entry->test_case);
	change.figure = change.current->latency ? comparison->criteria.latency : FIGURE_BANDWIDTH;

	/* Stock's timed runs have only the mean. It can stand in for the median, but not for a
	 * tail. */
	if (!case_summary(change.baseline, change.figure).count ||
	    !case_summary(change.current, change.figure).count) {
		comparison->without_tail += change.figure != FIGURE_MEDIAN;
		change.figure = FIGURE_MEAN;
	}
	change.before = case_summary(change.baseline, change.figure);
	change.after = case_summary(change.current, change.figure);
	return LIST_ADD(comparison->changes, change);
}

static int match(struct comparison *comparison)
{
	const struct results *sides[] = { comparison->baseline, comparison->current };
	struct entry *entries = allocate(sides[0]->cases.count + sides[1]->cases.count,
					 sizeof(*entries), "the comparison");
	size_t count = 0;
	int result = 0;

	if (!entries)
		return -1;
	for (int side = 0; side < 2; side++) {
		LIST_EACH (test_case, sides[side]->cases) {
			entries[count] = (struct entry){ *test_case, nullptr, count, side };
			count += (*test_case)->samples.count > 0;
		}
	}
	pair_entries(comparison, entries, count);
	for (size_t i = 0; i < count && !result; i++)
		result = add_entry(comparison, &entries[i]);
	free(entries);
	return result;
}

static void object_if(struct comparison *comparison, size_t count, const char *noun,
		      const char *what)
{
	if (!count)
		return;
	comparison->status = STATUS_SETUP;
	comparison->reason =
		texts_format(comparison->current->texts, "%s%s%s %s", comparison->reason,
			     *comparison->reason ? "; " : "", count_words(count, noun).text, what);
}

static void conclude(struct comparison *comparison)
{
	const struct results *current = comparison->current;
	size_t regressed = comparison->outcomes[OUTCOME_REGRESSED];

	comparison->reason = "";
	if (!comparison->changes.count) {
		comparison->status = STATUS_SETUP;
		comparison->reason = "no case is in both the baseline and the new results";
	}
	object_if(comparison, regressed, "case", "regressed");
	object_if(comparison, results_count_findings(current, FINDING_FAILED), "new case",
		  "failed");
	object_if(comparison, results_count_findings(current, FINDING_UNFINISHED), "new case",
		  "did not finish");
	if (!comparison->criteria.allow_missing && comparison->changes.count)
		object_if(comparison, comparison->missing.count, "case",
			  "of the baseline went missing");
	object_if(comparison, comparison->worse_without_repeats, "case",
		  "got worse, with too few repeats to tell that from noise");
	object_if(comparison, comparison->without_tail, "case",
		  texts_format(current->texts, "had no %s to judge, or too few samples for one",
			       figure_info[comparison->criteria.latency].name));
	if (regressed)
		comparison->status = STATUS_LIMIT;
}

int comparison_open(struct comparison *comparison)
{
	double threshold = comparison->criteria.threshold;

	if (match(comparison) || comparison_find_differences(comparison) ||
	    intervals_judge(comparison->changes.items, comparison->changes.count, threshold))
		return -1;
	LIST_EACH (change, comparison->changes) {
		comparison->outcomes[change->outcome]++;
		comparison->without_repeats += isnan(change->low) != 0;
		comparison->worse_without_repeats +=
			change->outcome == OUTCOME_UNJUDGED && change->worse;
		comparison->too_noisy += change->outcome != OUTCOME_REGRESSED &&
					 change_could_hide(change, NOTABLE_LOSS(threshold));
	}
	conclude(comparison);
	return failure_status() ? -1 : 0;
}

const char *comparison_caveat(const struct comparison *comparison)
{
	struct texts *texts = comparison->current->texts;
	const char *single = "", *noisy = "";

	if (comparison->without_repeats)
		single = texts_format(texts, "%s ran once on each side, so the noise is unknown. ",
				      count_words(comparison->without_repeats, "case").text);
	if (comparison->too_noisy)
		noisy = texts_format(texts, "In %s, the noise could hide a regression of %g%%. ",
				     count_words(comparison->too_noisy, "case").text,
				     100 * NOTABLE_LOSS(comparison->criteria.threshold));
	if (!*single && !*noisy)
		return nullptr;
	return texts_format(texts, "Too few repeats to know. %s%sRun more repeats.", single, noisy);
}

void comparison_close(struct comparison *comparison)
{
	free(comparison->changes.items);
	free(comparison->missing.items);
	free(comparison->added.items);
	free(comparison->differences.items);
	*comparison = (struct comparison){};
}
