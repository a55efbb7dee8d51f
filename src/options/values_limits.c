#include "options/values.h"

#include "base/compiler.h"
#include "base/units.h"

#include <string.h>
#include <strings.h>

static bool parse_per_second(const struct option_row *, const char *text, void *field)
{
	double *rate = field;
	const char *suffix = read_decimal(text, rate);

	if (!suffix)
		return false;
	if (*suffix == 'k' || *suffix == 'K')
		*rate *= 1e3, suffix++;
	else if (*suffix == 'm' || *suffix == 'M')
		*rate *= 1e6, suffix++;
	return (!*suffix || !strcasecmp(suffix, "/s")) && *rate >= 1e-3 && *rate <= 1e9;
}

const struct value_type value_per_second = {
	.parse = parse_per_second,
	.expects = "a rate from 0.001 to 1000M a second, where k is 1000 and M is 1000000",
};

static bool is_stray_letter(const char *suffix)
{
	return text_is_one_of(suffix, (const char *[]){ "k", "m", "g", nullptr });
}

static bool parse_bandwidth_limit(const struct option_row *, const char *text, void *field)
{
	static const char *const gbits[] = { "Gb/s", "Gb/sec", "Gbps", "Gbit", "Gbit/s", nullptr };
	static const char *const mib[] = { "MiB", "MiB/s", "MiB/sec", nullptr };
	struct rate_threshold *limit = field;
	const char *suffix = read_decimal(text, &limit->number);

	if (!suffix || limit->number > 1e12)
		return false;
	if (!*suffix)
		limit->unit = THRESHOLD_AS_REPORTED;
	else if (is_stray_letter(suffix))
		limit->unit = THRESHOLD_STRAY_LETTER;
	else if (text_is_one_of(suffix, gbits) &&
		 suffix[1] == 'b') /* GB/s would be eight times more */
		limit->unit = THRESHOLD_GBITS;
	else if (text_is_one_of(suffix, mib))
		limit->unit = THRESHOLD_MIB;
	else if (!strcmp(suffix, "%") && limit->number <= 100)
		limit->unit = THRESHOLD_PERCENT;
	else
		return false;
	return true;
}

const struct value_type value_bandwidth_limit = {
	.parse = parse_bandwidth_limit,
	.expects =
		"a number of 0 or more, in the reported unit unless Gb/s or MiB/s follows, or a share of the link's rate up to 100%",
};

static bool parse_rate_limit(const struct option_row *, const char *text, void *field)
{
	struct rate_threshold *limit = field;
	const char *suffix = read_decimal(text, &limit->number);

	if (!suffix || limit->number > 1e12)
		return false;
	limit->unit = is_stray_letter(suffix) ? THRESHOLD_STRAY_LETTER : THRESHOLD_AS_REPORTED;
	return !*suffix || is_stray_letter(suffix) || !strcasecmp(suffix, "Mpps");
}

const struct value_type value_rate_limit = {
	.parse = parse_rate_limit,
	.expects = "a number of 0 or more, in millions of messages a second",
};

static bool read_statistic(const char *name, struct latency_limit *limit)
{
	static const struct {
		const char *name;
		struct latency_limit limit;
	} statistics[] = {
		{ "min", { .statistic = LIMIT_MIN } },
		{ "max", { .statistic = LIMIT_MAX } },
		{ "avg", { .statistic = LIMIT_MEAN } },
		{ "mean", { .statistic = LIMIT_MEAN } },
		{ "stdev", { .statistic = LIMIT_DEVIATION } },
		{ "stddev", { .statistic = LIMIT_DEVIATION } },
		{ "median", { .statistic = LIMIT_PERCENTILE, .percent = 50 } },
		{ "typical", { .statistic = LIMIT_PERCENTILE, .percent = 50 } },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(statistics); i++) {
		if (!strcasecmp(name, statistics[i].name)) {
			*limit = statistics[i].limit;
			return true;
		}
	}
	limit->statistic = LIMIT_PERCENTILE;
	return read_percentile(name, &limit->percent);
}

static bool take_latency_limit(char *item, void *field)
{
	struct limit_config *limits = field;
	struct latency_limit limit = {};
	const char *equals = strchr(item, '=');
	char name[VALUE_BYTES], time[VALUE_BYTES];

	if (!equals || limits->latency_count == MAX_PERCENTILES ||
	    !value_trim(item, (size_t)(equals - item), name) ||
	    !value_trim(equals + 1, strlen(equals + 1), time) || !read_statistic(name, &limit) ||
	    !read_time(time, NS_PER_US, &limit.ns) || limit.ns <= 0)
		return false;
	limits->latency[limits->latency_count++] = limit;
	return true;
}

static bool parse_latency_limits(const struct option_row *, const char *text, void *field)
{
	((struct limit_config *)field)->latency_count = 0;
	return read_list(text, ',', take_latency_limit, field);
}

const struct value_type value_latency_limits = {
	.parse = parse_latency_limits,
	.expects = "up to " NUMBER(
		MAX_PERCENTILES) " limits such as p99=5us,max=1ms, each on min, max, avg, median, stdev or a percentile, and above 0",
};

static bool parse_loss_limit(const struct option_row *, const char *text, void *field)
{
	struct limit_config *limits = field;
	double percent;
	const char *suffix = read_decimal(text, &percent);

	/* A bare 1 could be one message, 1% or all of them. */
	if (!suffix || percent > 100 || (*suffix ? strcmp(suffix, "%") != 0 : percent != 0))
		return false;
	limits->has_loss = true;
	limits->loss_share = percent / 100;
	return true;
}

const struct value_type value_loss_limit = {
	.parse = parse_loss_limit,
	.expects = "0, or a share from 0% to 100% with its percent sign",
};
