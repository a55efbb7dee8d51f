/* The dialect that Jenkins, GitLab and GitHub's reporters read: one suite, and a test a case. */
#include "tools/qualify/record.h"

#include "base/failure.h"
#include "tools/results/fields.h"

#include <ctype.h>
#include <string.h>

/* The totals are rewritten in place, so they always take this much. */
#define TOTALS_WIDTH 120

/* The text is valid UTF-8, having been through the JSON. */
static void print_escaped(FILE *to, const char *text)
{
	for (; *text; text++) {
		if (!strncmp(text, "\xef\xbf\xbe", 3) || !strncmp(text, "\xef\xbf\xbf", 3)) {
			fputc('?', to);
			text += 2;
		} else if (strchr("<>&\"\t\n", *text)) {
			fprintf(to, "&#%d;", *text);
		} else {
			fputc(iscntrl((unsigned char)*text) ? '?' : *text, to);
		}
	}
}

static void print_member(FILE *to, const char *before, struct json_object *object, const char *key,
			 const char *after)
{
	struct json_object *member = field(object, key);

	if (!member)
		return;
	fputs(before, to);
	print_escaped(to, json_object_get_string(member));
	fputs(after, to);
}

/* A case that did not run counts as skipped; the verdict's own test then says why. */
static void print_case(FILE *to, const struct case_result *result, struct json_object *entry)
{
	static const char *const openings[] = {
		[CASE_FAILED] = "<failure message=\"",
		[CASE_SKIPPED] = "<skipped message=\"",
		[CASE_NOT_RUN] = "<skipped message=\"not run: ",
	};

	print_member(to, "<testcase classname=\"", entry, "section", "\"");
	print_member(to, " name=\"", entry, "name", "");
	print_member(to, " (repeat ", entry, "repeat", ")");
	fprintf(to, "\" time=\"%.3f\">", result->seconds);
	if (result->outcome != CASE_PASSED)
		print_member(to, openings[result->outcome], entry, "reason", "\"/>");
	print_member(to, "<system-out>", entry, "command", "</system-out>");
	print_member(to, "<system-err>", entry, "log", "</system-err>");
	fputs("</testcase>\n", to);
}

static void print_start(FILE *to, const struct tally *tally, bool has_error)
{
	char totals[TOTALS_WIDTH + 1];

	snprintf(totals, sizeof(totals),
		 "tests=\"%zu\" failures=\"%zu\" errors=\"%d\" skipped=\"%zu\" time=\"%.3f\"",
		 tally->total + has_error, tally->counts[CASE_FAILED], has_error,
		 tally->counts[CASE_SKIPPED] + tally->counts[CASE_NOT_RUN], tally->seconds);
	fprintf(to, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite %-*s",
		TOTALS_WIDTH, totals);
}

static void print_suite_name(FILE *to, const char *name)
{
	struct tree tree;

	node_text(tree_open_object(&tree), "name", name);
	print_member(to, " name=\"", tree.root, "name", "\"");
	fputs(">\n", to);
	tree_close(&tree);
}

int junit_update(struct record *record, const struct case_result *result, struct json_object *entry,
		 struct json_object *verdict)
{
	const struct tally *tally = &record->tally;
	struct journal *journal = &record->junit;
	FILE *draft = journal->draft;
	/* A reader judges by the tests alone, so a verdict that none of them shows needs its own.
	 */
	bool has_error = !field_is_true(verdict, "passed") &&
			 (!tally->counts[CASE_FAILED] || tally->counts[CASE_NOT_RUN] ||
			  tally->total < record->plan->run_count);

	if (!journal->ending_at) {
		print_start(draft, tally, has_error);
		print_suite_name(draft, record->plan->name ? record->plan->name : PACKAGE);
	}
	if (entry)
		print_case(draft, result, entry);
	journal_end_entry(journal);
	if (has_error)
		print_member(draft,
			     "<testcase classname=\"rdmaperf\" name=\"the plan as a whole\">"
			     "<error message=\"",
			     verdict, "reason", "\"/></testcase>\n");
	fputs("</testsuite>\n</testsuites>\n", draft);
	if (journal_commit(journal))
		return -1;
	print_start(draft, tally, has_error);
	return journal_commit_start(journal);
}
