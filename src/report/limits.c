#include "report/limits.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define SIZES_TEXT_BYTES (MAX_SIZES * 12 + 8)

static const char *const base_units[] = {
	[JUDGE_BANDWIDTH] = "bytes_per_s",
	[JUDGE_MESSAGE_RATE] = "messages_per_s",
	[JUDGE_LATENCY] = "ns",
	[JUDGE_LOSS] = "share",
};

static struct limit *add_limit(struct limits *limits, int kind, const char *name, double bound)
{
	struct limit *limit = &limits->items[limits->count++];

	*limit = (struct limit){ .kind = kind, .bound = bound, .worst = NAN, .run_worst = NAN };
	snprintf(limit->name, sizeof(limit->name), "%s", name);
	return limit;
}

static void add_latency_limit(struct limits *limits, const struct latency_limit *latency)
{
	static const char *const names[] = {
		[LIMIT_MIN] = "--limit-lat min",   [LIMIT_MAX] = "--limit-lat max",
		[LIMIT_MEAN] = "--limit-lat mean", [LIMIT_DEVIATION] = "--limit-lat stdev",
		[LIMIT_PERCENTILE] = "",
	};
	struct limit *limit =
		add_limit(limits, JUDGE_LATENCY, names[latency->statistic], latency->ns);

	limit->latency = latency;
	if (latency->statistic == LIMIT_PERCENTILE)
		snprintf(limit->name, sizeof(limit->name), "--limit-lat p%.10g", latency->percent);
}

/* Scripts read the client's status, even where --reversed makes it the passive side. */
static bool must_judge(const struct config *config)
{
	return config_is_active(config) || config_is_client(config);
}

int limits_open(struct limits *limits, const struct config *config, const struct setting *setting)
{
	const struct limit_config *asked = &config->limits;
	double link = link_bytes_per_s(&config->workload, setting);

	limits->config = config;
	limits->count = limits->seen.count = 0;
	if (asked->bytes_per_s > 0)
		add_limit(limits, JUDGE_BANDWIDTH, "--limit_bw", asked->bytes_per_s);
	if (asked->link_share > 0)
		add_limit(limits, JUDGE_BANDWIDTH, "--limit_bw",
			  link > 0 ? asked->link_share * link : NAN);
	if (asked->messages_per_s > 0)
		add_limit(limits, JUDGE_MESSAGE_RATE, "--limit_msgrate", asked->messages_per_s);
	for (uint32_t i = 0; i < asked->latency_count; i++)
		add_latency_limit(limits, &asked->latency[i]);
	if (asked->has_loss)
		add_limit(limits, JUDGE_LOSS, "--limit-loss", asked->loss_share);
	if (asked->link_share > 0 && link == 0 && must_judge(config))
		return fail(STATUS_LIMIT, "--limit_bw cannot be judged as a share: neither port "
					  "reports its rate; give the limit as a bandwidth");
	return 0;
}

static double measure_latency(const struct latency_limit *limit, const struct run *run)
{
	switch (limit->statistic) {
	case LIMIT_MIN:
		return run->latency.min_ns;
	case LIMIT_MAX:
		return run->latency.max_ns;
	case LIMIT_MEAN:
		return run->latency.mean_ns;
	case LIMIT_DEVIATION:
		return run->latency.deviation_ns;
	default:
		return run_percentile_ns(run, limit->percent);
	}
}

static double measure_loss(const struct workload *workload, const struct run *run)
{
	struct delivery delivery;

	if (run_delivery(run, &delivery) && delivery.counted)
		return delivery_loss_share(&delivery);
	return transport_is_lossy(workload->transport) ? NAN : 0;
}

/* NAN if the run does not have that figure. */
static double measure(const struct limit *limit, const struct workload *workload,
		      const struct run *run)
{
	if (limit->kind == JUDGE_LOSS)
		return measure_loss(workload, run);
	if (!run_has_figures(run, workload) || workload->latency != (limit->kind == JUDGE_LATENCY))
		return NAN;
	if (limit->kind == JUDGE_LATENCY)
		return measure_latency(limit->latency, run);
	return run->total.per_s * (limit->kind == JUDGE_BANDWIDTH ? run->size_bytes : 1);
}

static bool is_floor(const struct limit *limit)
{
	return limit->kind == JUDGE_BANDWIDTH || limit->kind == JUDGE_MESSAGE_RATE;
}

/* Of a figure and NAN, gives the figure. */
static double worse_of(const struct limit *limit, double one, double other)
{
	return is_floor(limit) ? fmin(one, other) : fmax(one, other);
}

static bool size_set_has(const struct size_set *set, uint32_t size_bytes)
{
	for (uint32_t i = 0; i < set->count; i++)
		if (set->sizes[i] == size_bytes)
			return true;
	return false;
}

static void size_set_add(struct size_set *set, uint32_t size_bytes)
{
	if (!size_set_has(set, size_bytes) && set->count < MAX_SIZES)
		set->sizes[set->count++] = size_bytes;
}

/* Returns false for a miss. */
static bool judge(struct limit *limit, uint32_t size_bytes, double figure)
{
	bool missed = is_floor(limit) ? figure < limit->bound : figure > limit->bound;

	limit->run_worst = worse_of(limit, limit->run_worst, figure);
	limit->worst = worse_of(limit, limit->worst, figure);
	if (missed)
		size_set_add(&limit->missed, size_bytes);
	return !missed;
}

void limits_judge_interval(struct limits *limits, const struct run *interval)
{
	const struct config *config = limits->config;

	if (!config->limits.each_interval && config->workload.end != END_NEVER)
		return;
	for (struct limit *limit = limits->items; limit < limits->items + limits->count; limit++)
		judge(limit, interval->size_bytes, measure(limit, &config->workload, interval));
}

bool limits_judge_run(struct limits *limits, const struct run *run)
{
	const struct workload *workload = &limits->config->workload;
	bool met = true;

	size_set_add(&limits->seen, run->size_bytes);
	for (struct limit *limit = limits->items; limit < limits->items + limits->count; limit++) {
		double figure = limit->run_worst;

		/* The whole of an endless run counts only where its rows could not. */
		if (workload->end != END_NEVER || isnan(figure))
			figure = worse_of(limit, figure, measure(limit, workload, run));
		if (isnan(figure) || isnan(limit->bound))
			size_set_add(&limit->unjudged, run->size_bytes);
		met &= judge(limit, run->size_bytes, figure);
		limit->run_worst = NAN;
	}
	return met;
}

static void write_sizes(char text[SIZES_TEXT_BYTES], const struct size_set *set)
{
	int used = snprintf(text, SIZES_TEXT_BYTES, "%ssize%s", set->count ? "" : "any ",
			    set->count > 1 ? "s" : "");

	for (uint32_t i = 0; i < set->count; i++)
		used += snprintf(text + used, SIZES_TEXT_BYTES - (size_t)used, "%s %" PRIu32,
				 i ? "," : "", set->sizes[i]);
}

static int fail_as_missed(const struct limit *limit, const struct output_config *output)
{
	struct bandwidth_unit bandwidth = bandwidth_unit(output);
	const struct {
		const char *name;
		double scale;
	} units[] = {
		[JUDGE_BANDWIDTH] = { bandwidth.name, bandwidth.bytes_per_s },
		[JUDGE_MESSAGE_RATE] = { "Mpps", MESSAGES_PER_MPPS },
		[JUDGE_LATENCY] = { "usec", NS_PER_US },
		[JUDGE_LOSS] = { "percent", 0.01 },
	}, *unit = &units[limit->kind];
	char sizes[SIZES_TEXT_BYTES];

	write_sizes(sizes, &limit->missed);
	return fail(STATUS_LIMIT, "%s was missed at %s: %s %.9g %s, against a limit of %.9g",
		    limit->name, sizes, is_floor(limit) ? "as low as" : "as high as",
		    limit->worst / unit->scale, unit->name, limit->bound / unit->scale);
}

static const char *why_unjudged(const struct limit *limit)
{
	if (limit->kind == JUDGE_LOSS)
		return "loss is counted only between two rdmaperf ends, with sends or immediate data";
	return isnan(limit->bound) ? "neither port reports its rate"
				   : "this side has no such figure";
}

static int report_unjudged(const struct limit *limit, bool fails)
{
	char sizes[SIZES_TEXT_BYTES];

	write_sizes(sizes, &limit->unjudged);
	if (fails)
		return fail(STATUS_LIMIT, "%s cannot be judged at %s: %s", limit->name, sizes,
			    why_unjudged(limit));
	log_warning("%s was not judged at %s: %s", limit->name, sizes, why_unjudged(limit));
	return 0;
}

/* A stock peer tells the passive side of a sweep only about its last size. */
static void note_unseen_sizes(struct limits *limits)
{
	const struct workload *workload = &limits->config->workload;

	for (uint32_t size = 0; workload->sweep && size < workload->size_count; size++)
		for (uint32_t i = 0; i < limits->count; i++)
			if (!size_set_has(&limits->seen, workload->sizes[size]))
				size_set_add(&limits->items[i].unjudged, workload->sizes[size]);
}

int limits_conclude(struct limits *limits)
{
	int result = 0;

	if (limits->count)
		note_unseen_sizes(limits);

	for (uint32_t i = 0; i < limits->count; i++)
		if (limits->items[i].missed.count)
			result |= fail_as_missed(&limits->items[i], &limits->config->output);
	for (uint32_t i = 0; i < limits->count; i++)
		if (limits->items[i].unjudged.count || isnan(limits->items[i].worst))
			result |= report_unjudged(&limits->items[i], must_judge(limits->config));
	return result;
}

static void put_sizes(struct node parent, const char *key, const struct size_set *set)
{
	struct node list = node_array(parent, key);

	for (uint32_t i = 0; i < set->count; i++)
		node_count(list, nullptr, set->sizes[i]);
}

void limits_put_json(struct node list, const struct limits *limits)
{
	for (uint32_t i = 0; i < limits->count; i++) {
		const struct limit *limit = &limits->items[i];
		struct node entry = node_object(list, nullptr);

		node_text(entry, "name", limit->name);
		node_text(entry, "unit", base_units[limit->kind]);
		node_number(entry, is_floor(limit) ? "at_least" : "at_most", limit->bound);
		node_number(entry, "worst", limit->worst);
		put_sizes(entry, "missed_sizes_bytes", &limit->missed);
		put_sizes(entry, "unjudged_sizes_bytes", &limit->unjudged);
	}
}
