#include "options/table.h"

#include "base/failure.h"
#include "base/units.h"

#include <stdio.h>
#include <string.h>

int config_fit_sizes(struct config *config, uint32_t largest_bytes, const char *limit_name)
{
	struct workload *workload = &config->workload;
	uint32_t asked_bytes = workload_largest_size(workload);

	if (asked_bytes <= largest_bytes)
		return 0;
	if (config_has(config, "size"))
		return fail(STATUS_USAGE | MARK_UNSUPPORTED,
			    "--size %u is above %s, which is %u bytes", asked_bytes, limit_name,
			    largest_bytes);
	while (workload->size_count > 1 &&
	       workload->sizes[workload->size_count - 1] > largest_bytes)
		workload->size_count--;
	if (workload->sizes[0] > largest_bytes)
		workload->sizes[0] = largest_bytes;
	return 0;
}

static const char *beyond_stock(const struct config *config)
{
	const struct workload *workload = &config->workload;

	if (workload->test == TEST_ANY)
		return "a server for every test";
	if (workload->validate)
		return "--data_validation";
	if (workload->size_count > 1 && !workload->sweep)
		return "a list or range for --size";
	if (workload->repeats > 1)
		return "--repeat";
	if (workload->schedule_per_s > 0)
		return "--rate";
	if (workload->load_size_bytes)
		return "--load";
	if (workload->end == END_BY_TIME && workload->duration_ns % NS_PER_S)
		return "a --duration that is not whole seconds";
	if (workload->end == END_BY_TIME && workload->sweep)
		return "--all with --duration";
	if (workload->end == END_NEVER && workload->bidirectional &&
	    workload_is_two_sided(workload))
		return "--run_infinitely with --bidirectional, where messages use up receives,";
	if (config->limits.has_loss && transport_is_lossy(workload->transport))
		return "--limit-loss";
	return nullptr;
}

int config_check_for_stock(const struct config *config)
{
	const char *feature = beyond_stock(config);

	if (feature)
		return fail(STATUS_USAGE,
			    "%s needs rdmaperf at both ends, and the peer is stock perftest",
			    feature);
	if (!config->control.host)
		config_warn(config);
	return 0;
}

bool option_format(const struct config *config, size_t index, char text[VALUE_BYTES])
{
	const struct option_row *row = option_at(index);
	const char *typed = option_in_force(config, index);

	if (!typed && !row->preset && !row->default_words)
		return false;
	if (!strcmp(row->name, "qp")) {
		snprintf(text, VALUE_BYTES, "%u",
			 config->workload.qps / (config->workload.dual_port ? 2 : 1));
		return true;
	}
	if (row->type && row->type->format && row->at < sizeof(*config))
		return row->type->format(row, (const char *)config + row->at, text);
	if (!typed)
		typed = row->preset;
	return typed && value_trim(typed, strlen(typed), text);
}

void config_each_option(const struct config *config,
			void (*visit)(void *context, const char *name, const char *value,
				      bool given),
			void *context)
{
	for (size_t i = 0, count = option_count(); i < count; i++) {
		const struct option_row *row = option_at(i);
		const char *typed = option_in_force(config, i);
		char value[VALUE_BYTES];

		if (typed && row->type && row->type->verbatim)
			visit(context, row->name, typed, true);
		else if (option_applies(row, config->workload.test) &&
			 option_format(config, i, value))
			visit(context, row->name, value, typed != nullptr);
	}
}
