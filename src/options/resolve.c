#include "options/table.h"

#include "base/failure.h"
#include "base/log.h"

#include <string.h>

static bool comes_from_client(const struct given_options *given, size_t index)
{
	const struct option_row *row = option_at(index);

	if (!given->adopted || row->scope == SCOPE_LOCAL)
		return false;
	if (row->scope == SCOPE_WORKLOAD)
		return true;
	return !given->options[row->follows ? option_index(row->follows) : index].own;
}

const char *option_in_force(const struct config *config, size_t index)
{
	const struct given_option *option = &config->given.options[index];

	if (option->dropped || (!option->own && !option->offered_at))
		return nullptr;
	if (!comes_from_client(&config->given, index))
		return option->own;
	return option->offered_at ? config->given.offer + option->offered_at : nullptr;
}

bool config_has(const struct config *config, const char *exact_name)
{
	return option_in_force(config, option_index(exact_name)) != nullptr;
}

/* A drop goes before a refusal, as it may take the refusal's cause away. */
static void judge(struct draft *draft, const char *name, enum verdict verdict, const char *reason)
{
	if (verdict <= draft->verdict)
		return;
	draft->verdict = verdict;
	draft->culprit = option_index(name);
	draft->reason = reason;
}

void refuse_if(struct draft *draft, const char *name, bool condition, const char *reason)
{
	if (condition && config_has(&draft->config, name))
		judge(draft, name, VERDICT_REFUSE, reason);
}

void yield_if(struct draft *draft, const char *name, bool condition, const char *reason)
{
	const struct config *config = &draft->config;

	if (condition && config->workload.test != TEST_ANY && config_has(config, name))
		judge(draft, name, config->given.adopted ? VERDICT_DROP : VERDICT_REFUSE, reason);
}

void drop_if(struct draft *draft, const char *name, bool condition, const char *reason)
{
	if (condition && config_has(&draft->config, name))
		judge(draft, name, VERDICT_DROP, reason);
}

void warn_if(struct draft *draft, const char *name, bool condition, const char *reason)
{
	if (condition && config_has(&draft->config, name))
		draft->config.given.options[option_index(name)].remark = reason;
}

void require(struct draft *draft, const char *name, bool condition, const char *reason)
{
	if (condition && !config_has(&draft->config, name))
		judge(draft, name, VERDICT_REFUSE, reason);
}

static int refuse_foreign(const struct option_row *row, enum test test)
{
	if (!row->tests)
		return fail(STATUS_USAGE, "--%s is not supported: %s", row->name, row->help);
	if (test == TEST_ANY && row->scope == SCOPE_WORKLOAD)
		return fail(STATUS_USAGE, "--%s is for each client to decide", row->name);
	return fail(STATUS_USAGE, "--%s does not apply to %s", row->name, test_program_name(test));
}

/* Drops or refuses the options that belong to other tests. */
static int set_aside_foreign(struct config *config, enum test test)
{
	for (size_t i = 0, count = option_count(); i < count; i++) {
		struct given_option *option = &config->given.options[i];
		const struct option_row *row = option_at(i);
		const char *text;

		option->dropped = false;
		option->remark = nullptr;
		text = option_in_force(config, i);
		if (!text || option_applies(row, test))
			continue;
		option->dropped = true;
		if (row->preset && option_values_match(row, text, row->preset))
			continue;
		if (config->given.adopted ? row->scope == SCOPE_WORKLOAD && row->strict
					  : row->strict || (test == TEST_ANY && row->tests))
			return refuse_foreign(row, test);
		option->remark = row->tests ? "has no effect on this test" : row->help;
	}
	return 0;
}

static int draft_fill(struct draft *draft, const struct config *config, enum test test)
{
	*draft = (struct draft){ .config = {
					 .workload.test = test,
					 .control.host = config->control.host,
					 .device.gid_index = UNSET,
					 .path = { .service_level = UNSET,
						   .traffic_class = UNSET,
						   .tos = UNSET,
						   .qp_timeout = UNSET },
					 .queue = { .inline_bytes = UNSET,
						    .outstanding_reads = UNSET },
					 .placement.numa_node = UNSET,
					 .given = config->given,
				 } };
	for (size_t i = 0, count = option_count(); i < count; i++) {
		const struct option_row *row = option_at(i);
		const char *text = option_in_force(config, i);

		if ((text || row->preset) && value_store(row, text ? text : row->preset, draft))
			return -1;
	}
	for (const struct option_group *const *group = option_groups; *group; group++)
		if ((*group)->resolve)
			(*group)->resolve(draft);
	return 0;
}

int config_resolve(struct config *config, enum test test)
{
	struct draft draft;

	if (set_aside_foreign(config, test))
		return -1;
	for (;;) {
		if (draft_fill(&draft, config, test))
			return -1;
		if (draft.verdict != VERDICT_DROP)
			break;
		config->given.options[draft.culprit].dropped = true;
		config->given.options[draft.culprit].remark = draft.reason;
	}
	if (draft.verdict == VERDICT_REFUSE)
		return fail(STATUS_USAGE, "--%s %s", option_at(draft.culprit)->name, draft.reason);
	*config = draft.config;
	return 0;
}

void config_warn(const struct config *config)
{
	for (size_t i = 0, count = option_count(); i < count; i++) {
		const struct given_option *option = &config->given.options[i];

		if (option->remark && !comes_from_client(&config->given, i))
			log_warning("--%s %s%s", option_at(i)->name, option->remark,
				    option->dropped ? "; going on without it" : "");
	}
}
