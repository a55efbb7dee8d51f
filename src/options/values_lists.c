#include "options/values.h"

#include <stdio.h>
#include <string.h>

/* Cuts `item` at the separator. Without one, both ends are the item. */
static bool split_range(const char *item, char separator, char low[VALUE_BYTES],
			char high[VALUE_BYTES])
{
	const char *middle = strchrnul(item, separator);
	const char *second = *middle ? middle + 1 : item;

	return value_trim(item, (size_t)(middle - item), low) &&
	       value_trim(second, strlen(second), high);
}

static bool take_size_range(char *item, void *field)
{
	struct workload *workload = field;
	char low[VALUE_BYTES], high[VALUE_BYTES];
	int64_t size, last;

	if (!split_range(item, ':', low, high) || !read_size(low, 1, MAX_MESSAGE_BYTES, &size) ||
	    !read_size(high, (double)size, MAX_MESSAGE_BYTES, &last))
		return false;
	for (; size <= last; size *= 2) {
		if (workload->size_count == MAX_SIZES)
			return false;
		workload->sizes[workload->size_count++] = (uint32_t)size;
	}
	return true;
}

static bool parse_sizes(const struct option_row *, const char *text, void *field)
{
	((struct workload *)field)->size_count = 0;
	return read_list(text, ',', take_size_range, field);
}

static bool format_sizes(const struct option_row *, const void *field, char text[VALUE_BYTES])
{
	const struct workload *workload = field;
	int length = 0;

	for (uint32_t i = 0; i < workload->size_count; i++)
		length += snprintf(text + length, (size_t)(VALUE_BYTES - length), "%s%u",
				   i ? "," : "", workload->sizes[i]);
	return !workload->sweep;
}

const struct value_type value_sizes = {
	.parse = parse_sizes,
	.format = format_sizes,
	.expects =
		"a size from 1 to 2147483647 bytes, with an optional K, M or G, or up to " NUMBER(
			MAX_SIZES) " of them as a list (64,4k,1M) or a range that doubles (64:1M)",
};

static bool take_device(char *item, void *field)
{
	struct device_config *device = field;

	if (device->count == MAX_DEVICES || strlen(item) >= sizeof(device->names[0]))
		return false;
	memcpy(device->names[device->count++], item, strlen(item) + 1);
	return true;
}

static bool parse_devices(const struct option_row *, const char *text, void *field)
{
	((struct device_config *)field)->count = 0;
	return read_list(text, ',', take_device, field);
}

const struct value_type value_devices = {
	.parse = parse_devices,
	.expects = "a device name of at most 63 characters, or up to " NUMBER(
		MAX_DEVICES) " of them joined by commas",
};

static bool take_flow_label(char *item, void *field)
{
	struct path_config *path = field;
	int64_t label;

	if (path->flow_label_count == MAX_FLOW_LABELS || !read_integer(item, 0, 0xfffff, &label))
		return false;
	path->flow_labels[path->flow_label_count++] = (uint32_t)label;
	return true;
}

static bool parse_flow_labels(const struct option_row *, const char *text, void *field)
{
	((struct path_config *)field)->flow_label_count = 0;
	return read_list(text, ',', take_flow_label, field);
}

const struct value_type value_flow_labels = {
	.parse = parse_flow_labels,
	.expects = "up to " NUMBER(MAX_FLOW_LABELS) " numbers from 0 to 1048575, joined by commas",
};

static bool take_cpu_range(char *item, void *field)
{
	char low[VALUE_BYTES], high[VALUE_BYTES];
	int64_t cpu, last;

	if (!split_range(item, '-', low, high) || !read_integer(low, 0, CPU_SETSIZE - 1, &cpu) ||
	    !read_integer(high, (double)cpu, CPU_SETSIZE - 1, &last))
		return false;
	for (; cpu <= last; cpu++)
		CPU_SET((size_t)cpu, (cpu_set_t *)field);
	return true;
}

static bool parse_cpus(const struct option_row *, const char *text, void *field)
{
	CPU_ZERO((cpu_set_t *)field);
	return read_list(text, ',', take_cpu_range, field);
}

const struct value_type value_cpus = {
	.parse = parse_cpus,
	.expects = "a list of CPUs below " NUMBER(CPU_SETSIZE) ", such as 0-3,8",
};

bool read_percentile(const char *text, double *percent)
{
	const char *suffix = read_decimal(text + (*text == 'p' || *text == 'P'), percent);

	return suffix && (!*suffix || !strcmp(suffix, "%")) && *percent > 0 && *percent <= 100;
}

static bool take_percentile(char *item, void *field)
{
	struct output_config *output = field;

	return output->percentile_count < MAX_PERCENTILES &&
	       read_percentile(item, &output->percentiles[output->percentile_count++]);
}

static bool parse_percentiles(const struct option_row *, const char *text, void *field)
{
	((struct output_config *)field)->percentile_count = 0;
	return read_list(text, ',', take_percentile, field);
}

const struct value_type value_percentiles = {
	.parse = parse_percentiles,
	.expects = "up to " NUMBER(
		MAX_PERCENTILES) " numbers above 0 and at most 100, joined by commas",
};
