#include "options/table.h"

#include <assert.h>
#include <string.h>

const struct option_group *const option_groups[] = {
	&workload_options,    &control_options, &device_options,    &queue_options,
	&pacing_options,      &memory_options,	&placement_options, &serving_options,
	&output_options,      &trace_options,	&limit_options,	    &raw_options,
	&unsupported_options, nullptr,
};

size_t option_count(void)
{
	size_t count = 0;

	for (const struct option_group *const *group = option_groups; *group; group++)
		count += (*group)->row_count;
	assert(count <= MAX_OPTIONS);
	return count;
}

const struct option_row *option_at(size_t index)
{
	const struct option_group *const *group = option_groups;

	for (; index >= (*group)->row_count; group++)
		index -= (*group)->row_count;
	return &(*group)->rows[index];
}

size_t option_index(const char *exact_name)
{
	size_t index = 0;

	for (const struct option_group *const *group = option_groups; *group; group++) {
		for (size_t i = 0; i < (*group)->row_count; i++, index++) {
			const char *name = (*group)->rows[i].name;

			if (*name == *exact_name && !strcmp(name, exact_name))
				return index;
		}
	}
	assert(!"the code names an option that the table lacks");
	return 0;
}

const struct option_row *option_find(const char *name)
{
	for (size_t i = 0, count = option_count(); i < count; i++) {
		const struct option_row *row = option_at(i);

		if (name_equals(row->name, name) || (row->alias && name_equals(row->alias, name)))
			return row;
	}
	return nullptr;
}

bool option_applies(const struct option_row *row, enum test test)
{
	if (test != TEST_ANY)
		return row->tests & TEST_BIT(test);
	if (row->served != SERVED_UNLESS_WORKLOAD)
		return row->served == SERVED_ALWAYS;
	return row->tests & IB_TESTS && row->scope != SCOPE_WORKLOAD;
}

bool option_values_match(const struct option_row *row, const char *first, const char *second)
{
	struct draft one, other;

	if (!row->type || row->type->verbatim)
		return !strcmp(first, second);
	memset(&one, 0, sizeof(one));
	memset(&other, 0, sizeof(other));
	return !value_store(row, first, &one) && !value_store(row, second, &other) &&
	       !memcmp((char *)&one + row->at, (char *)&other + row->at, row->bytes);
}
