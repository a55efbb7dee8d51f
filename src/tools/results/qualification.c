#include "tools/results/readers.h"

#include "base/failure.h"

#include <string.h>

/* "write size=64 qp=4" is a point on the curve "write qp=4". */
static const char *name_without_size(struct texts *texts, const char *name)
{
	const char *word = strstr(name, " size=");

	if (!word)
		return name;
	return texts_format(texts, "%.*s%s", (int)(word - name), name, strchrnul(word + 1, ' '));
}

int qualification_read_case(struct source *source)
{
	struct json_object *entry = source->document, *result = field(entry, "result");
	struct texts *texts = source->results->texts;
	const char *outcome = field_text(entry, "outcome"), *reason = field_text(entry, "reason");
	enum finding_kind kind = FINDING_FAILED;

	if (!*outcome || !field(entry, "name"))
		return fail(STATUS_SETUP, "%s has a case without its name or outcome",
			    source->path);
	source->name = texts_keep(texts, field_text(entry, "name"));
	source->curve_name = name_without_size(texts, source->name);
	collect_name(source->results, source->curve_name);
	source->command = texts_keep(texts, field_text(entry, "command"));
	if (!strcmp(outcome, "skipped"))
		return collect_finding(source, FINDING_SKIPPED, source->name, reason);
	if (!strcmp(outcome, "not run"))
		kind = FINDING_UNFINISHED;

	bool passed = !strcmp(outcome, "passed");

	if (passed && result && !field_is_true(field(result, "verdict"), "passed")) {
		passed = false;
		reason = field_text(field(result, "verdict"), "reason");
	}
	if (!passed && collect_finding(source, kind, source->name, *reason ? reason : outcome))
		return -1;
	source->document = json_object_get(result);
	json_object_put(entry);
	return result ? document_read(source) : 0;
}

int qualification_read(struct source *source, size_t findings_before)
{
	struct results *results = source->results;
	struct json_object *verdict = field(source->document, "verdict");

	if (document_check_schema(source))
		return -1;
	collect_value(results, &results->plans, field_text(source->document, "plan"));
	if (field_is_true(verdict, "passed"))
		return 0;
	for (size_t i = findings_before; i < results->findings.count; i++)
		if (results->findings.items[i].kind != FINDING_SKIPPED)
			return 0;
	return collect_finding(source, FINDING_FAILED, source->path,
			       verdict ? field_text(verdict, "reason") : "it has no verdict");
}
