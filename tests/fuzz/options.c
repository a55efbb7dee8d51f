/*
 * The input is a letter for the test, then three paragraphs: a client's arguments and a server's,
 * one a line, and an offer. Byte 255 and the one after it stand for an option's name.
 */
#include "fuzz.h"

#include "base/failure.h"
#include "options/table.h"

#include <assert.h>
#include <string.h>

#define TEXT_BYTES 8192
#define MAX_WORDS 64

static void expand_names(const uint8_t *data, size_t size, char text[TEXT_BYTES])
{
	char *end = text;

	for (size_t i = 0; i < size && end < text + TEXT_BYTES - 64; i++) {
		if (data[i] == 255 && i + 1 < size)
			end = stpcpy(end, option_at(data[++i] % option_count())->name);
		else
			*end++ = (char)data[i];
	}
	*end = '\0';
}

static int parse_paragraph(struct config *config, enum test test, char **rest)
{
	char *words[MAX_WORDS] = { "fuzz" };
	int count = 1;

	while (*rest && count < MAX_WORDS && *(words[count] = strsep(rest, "\n")))
		count++;
	return config_parse(config, test, count, words);
}

/* What the loops rely on. */
static void check_resolved(const struct config *config)
{
	const struct workload *workload = &config->workload;
	const struct queue_config *queue = &config->queue;

	assert(workload->size_count >= 1 && workload->size_count <= MAX_SIZES);
	for (uint32_t i = 0; i < workload->size_count; i++)
		assert(workload->sizes[i] >= 1 && workload->sizes[i] <= INT32_MAX);
	assert(workload->verb != VERB_ATOMIC || workload_largest_size(workload) == 8);
	assert(transport_carries(workload->transport, workload->verb));
	assert(workload->end == END_BY_COUNT ? workload->iterations > 0
					     : workload->duration_ns > 2 * workload->margin_ns);
	assert(workload->qps >= 1 && workload->repeats >= 1);
	assert(!workload->latency || (workload->qps == 1 && !workload->bidirectional));
	assert(queue->cq_moderation >= 1 && queue->cq_moderation <= queue->tx_depth);
	assert(queue->post_list >= 1 && queue->post_list <= queue->tx_depth);
	assert(queue->recv_post_list >= 1 && queue->recv_post_list <= queue->rx_depth);
	assert(!queue->srq || queue->rx_depth >= workload->qps);
	assert(config->placement.threads >= 1 && config->placement.threads <= workload->qps);
}

static void check_adopted(const struct config *before, const struct config *after)
{
	check_resolved(after);
	assert(after->workload.qps <= before->serving.max_qps);
	assert(after->placement.threads <= before->serving.max_threads);
	assert(!memcmp(&after->serving, &before->serving, sizeof(before->serving)));
	assert(!memcmp(after->device.names, before->device.names, sizeof(before->device.names)));
	assert(after->memory.file_path == before->memory.file_path);
	assert(after->output.json_path == before->output.json_path);
	assert(after->output.json_lines_path == before->output.json_lines_path);
}

static void check_agreed(struct workload client, struct workload server)
{
	if (client.end == END_NEVER)
		client.iterations = server.iterations;
	assert(!memcmp(&client, &server, sizeof(client)));
}

static void ignore_option(void *, const char *name, const char *value, bool)
{
	assert(*name && value);
}

static void try_offer(const struct config *server, const char *offer, const struct config *client)
{
	struct config adopted = *server;

	failure_clear();
	if (config_adopt(&adopted, offer)) {
		assert(failure_status());
		return;
	}
	check_adopted(server, &adopted);
	config_each_option(&adopted, ignore_option, nullptr);
	if (client)
		check_agreed(client->workload, adopted.workload);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char text[TEXT_BYTES], offer[OFFER_BYTES], *rest = text;
	struct config client, server;
	bool has_client;
	enum test test;

	if (!size)
		return 0;
	test = (enum test)((data[0] & 15) % TEST_ANY);
	expand_names(data + 1, size - 1, text);
	failure_clear();
	has_client = !parse_paragraph(&client, test, &rest);
	if (has_client)
		check_resolved(&client);
	if (test_is_raw(test) || parse_paragraph(&server, data[0] & 16 ? TEST_ANY : test, &rest))
		return 0;
	if (has_client) {
		config_offer(&client, offer);
		try_offer(&server, offer, &client);
	}
	if (rest)
		try_offer(&server, rest, nullptr);
	return 0;
}
