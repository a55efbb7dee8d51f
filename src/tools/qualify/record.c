#include "tools/qualify/record.h"

#include "base/failure.h"
#include "base/log.h"
#include "report/destination.h"
#include "report/json_document.h"
#include "tools/paths.h"

#include <errno.h>
#include <json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const case_outcome_names[CASE_OUTCOMES] = { "passed", "failed", "skipped", "not run" };

/* Prints the object's members, with no braces around them. */
static int print_members(FILE *to, const struct tree *tree)
{
	const int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;
	const char *text;

	errno = 0;
	text = tree->broken ? nullptr : json_object_to_json_string_ext(tree->root, flags);
	if (!text || errno == ENOMEM)
		return fail(STATUS_SETUP, "out of memory for the results");
	fwrite(text + 1, 1, strlen(text) - 2, to);
	return 0;
}

static void build_entry(struct tree *tree, const struct case_result *result)
{
	const struct plan_case *one = result->one;
	struct node entry = tree_open_object(tree);
	char *command = plan_case_command(one);

	tree->broken |= !command;
	node_text(entry, "name", one->name);
	if (one->repeats > 1)
		node_count(entry, "repeat", result->repeat);
	node_text(entry, "section", one->section->name);
	node_text(entry, "test", test_program_name(one->test));
	node_text(entry, "command", command ? command : "");
	node_text(entry, "outcome", case_outcome_names[result->outcome]);
	if (result->outcome != CASE_NOT_RUN)
		node_count(entry, "status", (uint64_t)result->status);
	node_text(entry, "reason", result->reason);
	node_formatted(entry, "seconds", result->seconds, "%.3f");
	if (*result->log)
		node_text(entry, "log", result->log);
	if (result->document.root)
		node_share(entry, "result", &result->document);
	free(command);
}

/* Until the end it is that of a run that was killed, as nothing else would leave it standing. */
static struct node build_ending(struct tree *tree, const struct record *record, bool final)
{
	static const char *const keys[] = { "passed", "failed", "skipped", "not_run" };
	struct node ending = tree_open_object(tree);
	struct node counts = node_object(ending, "counts");
	struct node verdict = node_object(ending, "verdict");
	char reason[100];

	for (size_t i = 0; i < CASE_OUTCOMES; i++)
		node_count(counts, keys[i], record->tally.counts[i]);
	if (final) {
		json_put_verdict(verdict);
		return verdict;
	}
	snprintf(reason, sizeof(reason), "the run did not get beyond %zu of its %zu cases",
		 record->tally.total, record->plan->run_count);
	node_flag(verdict, "passed", false);
	node_count(verdict, "status", STATUS_SETUP);
	node_text(verdict, "outcome", "unfinished");
	node_text(verdict, "reason", reason);
	return verdict;
}

static int update_json(struct record *record, const struct tree *entry, const struct tree *ending)
{
	FILE *draft = record->json.draft;

	if (entry) {
		fputs(record->tally.total > 1 ? ",\n{" : "\n{", draft);
		record->json.broken |= print_members(draft, entry) != 0;
		fputs("}", draft);
	}
	journal_end_entry(&record->json);
	fputs("\n],\n", draft);
	if (print_members(draft, ending)) {
		rewind(draft);
		return -1;
	}
	fputs("}\n", draft);
	return journal_commit(&record->json) || record->json.broken ? -1 : 0;
}

/* `result` is nullptr to write only the ending. */
static int update_files(struct record *record, const struct case_result *result, bool final)
{
	struct tree entry = {}, ending;
	struct node verdict = build_ending(&ending, record, final);
	int failed = 0;

	if (result)
		build_entry(&entry, result);
	if (entry.broken || ending.broken) {
		failed = fail(STATUS_SETUP, "out of memory for the results");
	} else {
		if (record->json.draft)
			failed |= update_json(record, result ? &entry : nullptr, &ending);
		if (record->junit.draft)
			failed |= junit_update(record, result, entry.root, verdict.object);
	}
	tree_close(&entry);
	tree_close(&ending);
	return failed;
}

static int start_document(struct record *record)
{
	const struct plan *plan = record->plan;
	struct config no_config = {};
	FILE *draft = record->json.draft;
	struct tree tree;
	struct node start = tree_open_object(&tree);
	int result = 0;

	node_text(start, "kind", "qualification");
	json_put_preamble(start, &no_config, time(nullptr));
	node_text(start, "plan", plan->name);
	if (!plan->loopback)
		node_text(start, "host", plan->host);
	if (!tree.broken)
		json_object_object_del(tree.root, "role");
	if (draft) {
		fputs("{", draft);
		result = print_members(draft, &tree);
		fputs(",\n\"cases\":[", draft);
	}
	tree_close(&tree);
	return result;
}

int record_open(struct record *record, const struct plan *plan, const char *json_path,
		const char *junit_path)
{
	if (paths_are_one_file(plan->path, json_path) || paths_are_one_file(plan->path, junit_path))
		return fail(STATUS_USAGE, "%s is the plan, so it cannot take the results",
			    plan->path);
	/* Neither file is emptied unless both can be written. */
	if ((json_path && destination_check(json_path)) ||
	    (junit_path && destination_check(junit_path)))
		return -1;
	record->plan = plan;
	if ((json_path && journal_open(&record->json, json_path)) ||
	    (junit_path && journal_open(&record->junit, junit_path)))
		return -1;
	/* Only now is each sure to exist. */
	if (paths_are_one_file(json_path, junit_path))
		return fail(STATUS_USAGE, "--json and --junit cannot both be %s", json_path);
	if (record->json.destination.fd == STDOUT_FILENO ||
	    record->junit.destination.fd == STDOUT_FILENO)
		sink_open(&record->console, STDERR_FILENO, "standard error");
	else
		sink_open(&record->console, STDOUT_FILENO, "standard output");
	return start_document(record) ? -1 : update_files(record, nullptr, false);
}

void record_refusal(struct record *record, const struct plan *plan, const char *json_path,
		    const char *junit_path)
{
	struct stat file;

	if (json_path && !stat(json_path, &file) && S_ISREG(file.st_mode) && file.st_size)
		log_note("nothing ran, so %s is still that of an earlier run", json_path);
	if (!junit_path || paths_are_one_file(plan->path, junit_path) ||
	    paths_are_one_file(json_path, junit_path))
		return;
	record->plan = plan;
	if (!journal_open(&record->junit, junit_path))
		update_files(record, nullptr, true);
}

int record_case(struct record *record, const struct case_result *result)
{
	record->tally.counts[result->outcome]++;
	record->tally.total++;
	record->tally.seconds += result->seconds;

	int saved = update_files(record, result, false);

	if (result->outcome != CASE_NOT_RUN)
		console_print_case(record, result);
	return sink_flush(&record->console) || saved ? -1 : 0;
}

int record_sync(struct record *record)
{
	return journal_sync(&record->json) || journal_sync(&record->junit) ? -1 : 0;
}

void record_close(struct record *record)
{
	if (record->console.name) {
		console_print_summary(record);
		sink_flush(&record->console);
		update_files(record, nullptr, true);
	}
	journal_close(&record->json);
	journal_close(&record->junit);
}
