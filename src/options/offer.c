#include "options/table.h"

#include "base/failure.h"
#include "base/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* An offer is the program's name, then a line of name=value for each option. */

static bool offered_value(const struct config *config, size_t index, char value[VALUE_BYTES])
{
	const struct option_row *row = option_at(index);
	const char *text = option_in_force(config, index);
	bool endless = config->workload.end == END_NEVER;

	if (row->scope == SCOPE_LOCAL || !option_applies(row, config->workload.test))
		return false;
	/* These may have been derived from options that are each side's own. */
	if (!strcmp(row->name, "qp") || (endless && !strcmp(row->name, "duration")))
		return option_format(config, index, value);
	if (endless && (!strcmp(row->name, "interval") || !strcmp(row->name, "iters")))
		return false;
	return text && value_trim(text, strlen(text), value);
}

static bool write_offer(const struct config *config, char offer[OFFER_BYTES])
{
	int length = snprintf(offer, OFFER_BYTES, "%s", test_program_name(config->workload.test));

	for (size_t i = 0, count = option_count(); i < count && length < OFFER_BYTES; i++) {
		char value[VALUE_BYTES];

		if (offered_value(config, i, value))
			length += snprintf(offer + length, (size_t)(OFFER_BYTES - length),
					   "\n%s=%s", option_at(i)->name, value);
	}
	return length < OFFER_BYTES;
}

bool config_offer_fits(const struct config *config)
{
	char offer[OFFER_BYTES];

	return write_offer(config, offer);
}

void config_offer(const struct config *config, char offer[OFFER_BYTES])
{
	write_offer(config, offer);
}

static int read_test(const char *name, enum test program, enum test *test)
{
	for (*test = TEST_WRITE_BW; *test <= TEST_ATOMIC_LAT; ++*test)
		if (!strcmp(name, test_program_name(*test)) &&
		    (program == TEST_ANY || program == *test))
			return 0;
	return fail(STATUS_SETUP, "the client runs %.40s, and the server %s", name,
		    test_program_name(program));
}

static int read_option(struct given_options *given, char *line)
{
	const char *name = strsep(&line, "=");
	const struct option_row *row = option_find(name);
	struct draft scratch = {};

	if (!row || !line)
		return fail(STATUS_SETUP, "the server does not know the client's option --%.40s",
			    name);
	if (row->scope == SCOPE_LOCAL)
		return fail(STATUS_SETUP, "a client may not set --%s on the server", row->name);
	given->options[option_index(row->name)].offered_at = (uint16_t)(line - given->offer);
	return value_store(row, line, &scratch);
}

static int read_offer(struct given_options *given, const char *offer, enum test *test)
{
	size_t length = strnlen(offer, OFFER_BYTES);
	char *rest = given->offer;

	if (length == OFFER_BYTES)
		return fail(STATUS_SETUP, "the client's workload takes more than %d characters",
			    OFFER_BYTES - 1);
	memcpy(given->offer, offer, length + 1);
	given->adopted = true;
	for (size_t i = 0; i < MAX_OPTIONS; i++)
		given->options[i].offered_at = 0;
	if (read_test(strsep(&rest, "\n"), given->program, test))
		return -1;
	while (rest)
		if (read_option(given, strsep(&rest, "\n")))
			return -1;
	return 0;
}

static int check_caps(const struct config *asked, const struct serving_config *caps)
{
	if (asked->workload.qps > caps->max_qps)
		return fail(STATUS_SETUP,
			    "the client asks for %u QPs, and the server's --max-qps is %u",
			    asked->workload.qps, caps->max_qps);
	if (asked->placement.threads > caps->max_threads)
		return fail(STATUS_SETUP,
			    "the client asks for %u threads, and the server's --max-threads is %u",
			    asked->placement.threads, caps->max_threads);
	if (config_queue_bytes(asked) > caps->max_memory_bytes)
		return fail(STATUS_SETUP,
			    "the client's queues need about %" PRIu64
			    " bytes, and the server's --max-memory is %" PRIu64,
			    config_queue_bytes(asked), caps->max_memory_bytes);
	return 0;
}

static void note_override(const struct config *config, size_t index)
{
	const struct option_row *row = option_at(index);
	const char *own = config->given.options[index].own;
	const char *theirs = option_in_force(config, index);
	char resolved[VALUE_BYTES];

	if (!own || row->scope != SCOPE_WORKLOAD || !option_applies(row, config->workload.test))
		return;
	if (!theirs && option_format(config, index, resolved))
		theirs = resolved;
	if (!theirs)
		log_note("following the client, which runs without --%s", row->name);
	else if (!option_values_match(row, own, theirs))
		log_note("following the client, which runs with --%s=%s in place of %s", row->name,
			 theirs, own);
}

/* Copies the fields of the local options that the new workload has ruled in or out. */
static void update_local_options(struct config *config, const struct config *adopted)
{
	for (size_t i = 0, count = option_count(); i < count; i++) {
		const struct option_row *row = option_at(i);
		bool changed =
			config->given.options[i].dropped != adopted->given.options[i].dropped;

		if (!changed || row->scope != SCOPE_LOCAL || !row->type)
			continue;
		if (row->at >= sizeof(*config))
			config->limits = adopted->limits;
		else if (row->type == &value_percentiles)
			config->output.percentile_count = adopted->output.percentile_count;
		else
			memcpy((char *)config + row->at, (const char *)adopted + row->at,
			       row->bytes);
	}
}

int config_adopt(struct config *config, const char *offer)
{
	struct config adopted = *config;
	enum test test;

	if (read_offer(&adopted.given, offer, &test) || config_resolve(&adopted, test) ||
	    check_caps(&adopted, &config->serving))
		return -1;
	if (adopted.control.rdma_cm_qps && !config->control.over_rdma_cm)
		return fail(STATUS_SETUP, "the client has --rdma_cm, and the server does not");

	update_local_options(config, &adopted);
	config->given = adopted.given;
	config->workload = adopted.workload;
	config->control.rdma_cm_qps = adopted.control.rdma_cm_qps;
	config->path.has_mgid = adopted.path.has_mgid;
	config->queue = adopted.queue;
	config->pacing = adopted.pacing;
	config->placement.threads = adopted.placement.threads;
	config->placement.pin_threads = adopted.placement.pin_threads;
	config->output.interval_ns = adopted.output.interval_ns;

	/* With --loopback the client has the same options, and has spoken. */
	if (config->control.loopback)
		return 0;
	for (size_t i = 0, count = option_count(); i < count; i++)
		note_override(config, i);
	config_warn(config);
	return 0;
}
