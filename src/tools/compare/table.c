#include "tools/compare/output.h"

#include "base/failure.h"
#include "tools/results/words.h"

#include <math.h>
#include <stdio.h>

#define ROW "%10s %-9s %12s %12s %8s  %-18s %7s  %s\n"

static void print_change(const struct change *change)
{
	bool latency = change->current->latency;
	char interval[2 * sizeof(struct words) + 4] = "unknown", repeats[48];

	if (!isnan(change->low))
		snprintf(interval, sizeof(interval), "%s to %s", change_words(change->low).text,
			 change_words(change->high).text);
	snprintf(repeats, sizeof(repeats), "%zu, %zu", change->before.count, change->after.count);
	printf(ROW, size_words(change->current->size_bytes).text, figure_info[change->figure].name,
	       figure_words(change->before.typical, latency).text,
	       figure_words(change->after.typical, latency).text, change_words(change->share).text,
	       interval, repeats,
	       change->outcome == OUTCOME_REGRESSED ? "REGRESSED" : outcome_names[change->outcome]);
}

static void print_changes(const struct comparison *comparison)
{
	const struct test_case *last = nullptr;

	if (!comparison->changes.count)
		return;
	printf(ROW, "size", "figure", "baseline", "new", "change", "95% interval", "repeats",
	       "outcome");
	LIST_EACH (change, comparison->changes) {
		if (!last || last->curve != change->current->curve)
			puts(change->current->label);
		print_change(change);
		last = change->current;
	}
	putchar('\n');
}

/* A line for each curve. */
static void print_cases(const char *heading, const struct test_case *const *cases, size_t count)
{
	if (!count)
		return;
	fputs(heading, stdout);
	for (size_t i = 0; i < count; i++) {
		if (!i || cases[i]->curve != cases[i - 1]->curve)
			printf("\n  %s: ", cases[i]->label);
		else
			fputs(", ", stdout);
		fputs(size_words(cases[i]->size_bytes).text, stdout);
	}
	puts("\n");
}

static void print_findings(const char *heading, const struct results *results)
{
	if (!results->findings.count)
		return;
	puts(heading);
	LIST_EACH (finding, results->findings)
		printf("  %s: %s: %s\n", finding_names[finding->kind], finding->name,
		       finding->reason);
	putchar('\n');
}

static void print_differences(const struct comparison *comparison)
{
	if (!comparison->differences.count)
		return;
	puts("Changed in the set-up:");
	LIST_EACH (difference, comparison->differences) {
		printf("  %s: %s -> %s", difference->name,
		       difference->before ? difference->before : "not set",
		       difference->after ? difference->after : "not set");
		if (difference->case_count && difference->case_count < comparison->changes.count)
			printf(" (%s)", count_words(difference->case_count, "case").text);
		putchar('\n');
	}
	putchar('\n');
}

static void print_totals(const struct comparison *comparison)
{
	const char *caveat = comparison_caveat(comparison), *separator = ":";

	printf("%s compared, at a threshold of %g%%",
	       count_words(comparison->changes.count, "case").text,
	       100 * comparison->criteria.threshold);
	for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
		if (!comparison->outcomes[outcome])
			continue;
		printf("%s %zu %s%s", separator, comparison->outcomes[outcome],
		       outcome == OUTCOME_UNJUDGED ? "with " : "", outcome_names[outcome]);
		separator = ",";
	}
	puts(".");
	if (caveat)
		puts(caveat);
	if (comparison->status == STATUS_PASSED)
		puts(caveat ? "No regression found, as far as these repeats can show."
			    : "No regression found.");
}

void comparison_print(const struct comparison *comparison)
{
	print_changes(comparison);
	print_cases("Missing from the new results:", comparison->missing.items,
		    comparison->missing.count);
	print_cases("Not in the baseline:", comparison->added.items, comparison->added.count);
	print_findings("In the baseline:", comparison->baseline);
	print_findings("In the new results:", comparison->current);
	print_differences(comparison);
	print_totals(comparison);
}
