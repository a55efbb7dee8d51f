#include "bench/tracing.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "bench/bench.h"
#include "trace/recorder.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define COUNTER_PERIOD_NS (100 * NS_PER_MS)
#define KEY_BYTES 96

int tracing_open(const struct config *config)
{
	const char *path = config->trace.path;
	char copy[PATH_MAX];

	if (!path)
		return 0;
	if (!config->serving.keep_serving)
		return trace_open(config->trace.slow_ns)
			       ? -1
			       : trace_create(path, config->control.timeout_ns);
	snprintf(copy, sizeof(copy), "%s.", path);
	if (access(dirname(copy), W_OK | X_OK))
		return fail(STATUS_SETUP, "cannot write the traces beside %s: %s", path,
			    strerror(errno));
	return 0;
}

int tracing_take_client(const struct config *config)
{
	return config->trace.path && config->serving.keep_serving
		       ? trace_open(config->trace.slow_ns)
		       : 0;
}

static int create_for_client(const struct config *config)
{
	time_t now = time(nullptr);
	char path[PATH_MAX], date[32];
	struct tm parts;

	strftime(date, sizeof(date), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));
	snprintf(path, sizeof(path), "%s.%s.%d", config->trace.path, date, (int)getpid());
	log_note("this client's trace is %s", path);
	return trace_create(path, config->control.timeout_ns);
}

static void add_fact(const char *prefix, const char *name, const char *value)
{
	char key[KEY_BYTES];

	snprintf(key, sizeof(key), "%s.%s", prefix, name);
	trace_fact(key, value);
}

static void add_host(const char *side, const struct host_facts *facts)
{
	const char *const pairs[][2] = {
		{ "host", facts->host },     { "version", facts->version },
		{ "kernel", facts->kernel }, { "device", facts->device },
		{ "driver", facts->driver }, { "firmware", facts->firmware },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++)
		if (*pairs[i][1])
			add_fact(side, pairs[i][0], pairs[i][1]);
}

static void add_option(void *, const char *name, const char *value, bool given)
{
	add_fact(given ? "option" : "default", name, value);
}

int tracing_start(struct bench *bench)
{
	const struct config *config = &bench->config;
	struct tracing *tracing = &bench->tracing;

	if (!trace_is_on())
		return 0;
	if ((config->serving.keep_serving && create_for_client(config)) ||
	    counters_open(&tracing->counters, &bench->adapters, config, true))
		return -1;
	tracing->sampled_ticks = clock_ticks();
	tracing->due_ns = monotonic_ns() + COUNTER_PERIOD_NS;
	trace_fact(FACT_TEST, test_program_name(config->workload.test));
	add_host(FACT_LOCAL, &bench->setting.local);
	add_host(FACT_REMOTE, &bench->setting.remote);
	config_each_option(config, add_option, nullptr);
	for (uint32_t i = 0; i < tracing->counters.count; i++)
		trace_name_counter(counters_name(&tracing->counters, i));
	for (uint32_t i = 0; i < bench->crew.count; i++)
		bench->crew.workers[i].trace_thread = i + 1;
	return trace_start(bench->crew.count);
}

int tracing_sample(struct tracing *tracing)
{
	struct counter_changes changes;

	if (!trace_is_on())
		return 0;

	uint64_t since_ticks = tracing->sampled_ticks;

	tracing->sampled_ticks = clock_ticks();
	tracing->due_ns = monotonic_ns() + COUNTER_PERIOD_NS;
	if (counters_read(&tracing->counters, &changes))
		return -1;
	for (uint32_t i = 0; i < changes.count; i++)
		if (changes.items[i].change)
			trace_counter(changes.items[i].name, changes.items[i].change, since_ticks);
	return trace_has_failed() ? -1 : 0;
}

int tracing_attend(struct tracing *tracing, uint64_t now_ns, uint64_t *wake_ns)
{
	if (!trace_is_on())
		return 0;
	if (now_ns >= tracing->due_ns && tracing_sample(tracing))
		return -1;
	*wake_ns = MIN(*wake_ns, tracing->due_ns);
	return 0;
}

void tracing_close(struct tracing *tracing)
{
	counters_close(&tracing->counters);
	trace_close();
}
