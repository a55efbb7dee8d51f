#include "tools/results/readers.h"

#include "base/failure.h"
#include "base/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Under our names, so that a change shows between one of its results and one of ours. */
static const struct {
	const char *key, *name;
	bool tunes; /* else it may follow from the size */
} settings[] = {
	{ "Mtu", "mtu_bytes", true },
	{ "TX_depth", "tx_depth", true },
	{ "RX_depth", "rx_depth", false },
	{ "Max_inline_data", "inline_bytes", true },
	{ "CQ_Moderation", "--cq-mod", false },
	{ "Post_List", "--post_list", true },
	{ "Recv_Post_List", "--recv_post_list", true },
	{ "Outstand_reads", "--outs", true },
	{ "GID_index", "--gid-index", true },
	{ "cuda_device", "--use_cuda", true },
	{ "Using_SRQ", "SRQ", true },
	{ "rdma_cm_QPs", "rdma_cm QPs", true },
	{ "Use_ROCm_memory", "ROCm memory", true },
	{ "Test with events", "events", true },
};

/* Cuts off the quotes, commas and white space around the text. */
static char *bare(char *text)
{
	static const char wrapping[] = "\", \t\r";
	size_t length = strlen(text);

	while (length && strchr(wrapping, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, wrapping);
}

struct json_object *stock_value(const char *text)
{
	char *end;
	double number = strtod(text, &end);

	return *text && !*end ? json_object_new_double_s(number, text)
			      : json_object_new_string(text);
}

/* Keys may lack quotes: `sl` in 6.29, and all of them, like most values, in 6.06. */
struct json_object *stock_parse_lines(const char **next)
{
	struct json_object *root = json_object_new_object(), *section = nullptr;
	const char *text = *next + strspn(*next, "{ \r\n");

	while (root && *text) {
		char line[256], *value = line;
		size_t length = strcspn(text, "\n");

		snprintf(line, sizeof(line), "%.*s", (int)MIN(length, sizeof(line) - 1), text);
		text += length + strspn(text + length, " \r\n");

		const char *key = bare(strsep(&value, ":"));

		if (!strcmp(key, "}") && !section && field(root, "test_info")) {
			*next = text;
			return root;
		}
		if (!strcmp(key, "}") && section) {
			section = nullptr;
		} else if (value && section) {
			json_object_object_add(section, key, stock_value(bare(value)));
		} else if (value && (!strcmp(key, "test_info") || !strcmp(key, "results"))) {
			section = json_object_new_object();
			json_object_object_add(root, key, section);
		} else {
			break;
		}
	}
	json_object_put(root);
	return nullptr;
}

/*
 * No key gives the unit of BW_average, but MsgRate is always in millions a second. Times the size,
 * it fits either MiB/sec or Gb/sec, which are a factor of 119 apart. NAN if it fits neither.
 */
static double bytes_per_s(struct json_object *row, double size_bytes)
{
	static const double units[] = { MIB, GIGABIT_BYTES };
	double average = field_number(row, "BW_average");
	double from_rate = field_number(row, "MsgRate") * 1e6 * size_bytes;
	double rate_rounding = size_bytes / 2; /* six decimals */

	for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
		double from_average = average * units[i];
		double average_rounding = units[i] * 0.005; /* two decimals */

		if (fabs(from_average - from_rate) <=
		    rate_rounding + average_rounding + from_rate / 100)
			return rate_rounding < average_rounding ? from_rate : from_average;
	}
	return NAN;
}

static const char *workload_of(const struct source *source, bool latency)
{
	struct json_object *info = field(source->document, "test_info");
	struct texts *texts = source->results->texts;
	const char *title = field_text(info, "test"), *verb = "ib_send";
	struct workload_words words = {
		.transport = field_text(info, "Connection_type"),
		.direction = strstr(title, "Bidirectional") ? "both" : "client_to_server",
		.pattern = "",
		.qps = field_number(info, "Number_of_qps"),
		.immediate = strstr(title, "_imm"),
		.compare_swap = strstr(title, "CMP_AND_SWAP"),
		.multicast = strstr(title, "Multicast"),
	};

	if (!strcmp(words.transport, "RawEth"))
		verb = latency && !strstr(title, "Latency") ? "raw_ethernet_burst" : "raw_ethernet";
	else if (strstr(title, "Write"))
		verb = "ib_write";
	else if (strstr(title, "Read"))
		verb = "ib_read";
	else if (strstr(title, "Atomic"))
		verb = "ib_atomic";
	words.test = texts_format(texts, "%s_%s", verb, latency ? "lat" : "bw");
	return workload_text(texts, &words);
}

/* nullptr for what is off, as releases differ in which of those they list. */
static const char *setting_value(struct texts *texts, struct json_object *info, const char *key)
{
	const char *value = field_text(info, key);

	if (*value && !strcmp(key, "Test with events"))
		return "ON";
	if (field_number(info, key) >= 0)
		return texts_format(texts, "%.0f", field_number(info, key));
	return *value && strcmp(value, "OFF") ? value : nullptr;
}

static const char *variant_of(struct texts *texts, struct json_object *info)
{
	const char *variant = texts_keep(texts, field_text(info, "Device"));

	for (size_t i = 0; i < ARRAY_LENGTH(settings); i++) {
		const char *value = setting_value(texts, info, settings[i].key);

		if (settings[i].tunes && value)
			variant = texts_format(texts, "%s %s=%s", variant, settings[i].key, value);
	}
	return variant;
}

static int describe(const struct source *source, struct setup *setup)
{
	struct json_object *info = field(source->document, "test_info");

	setup->stock = true;
	for (size_t i = 0; i < ARRAY_LENGTH(settings); i++) {
		const char *value = setting_value(source->results->texts, info, settings[i].key);

		if (value && collect_setting(source, setup, settings[i].name, value))
			return -1;
	}
	return 0;
}

int stock_read_row(struct source *source)
{
	struct json_object *info = field(source->document, "test_info");
	struct json_object *row = field(source->document, "results");
	struct value_set *host =
		source->results->hosts[source->from_server ? HOST_SERVER : HOST_CLIENT];
	double size_bytes = field_number(row, "MsgSize");
	bool latency = field(row, "t_avg");
	struct sample sample = { {
		[FIGURE_BANDWIDTH] = bytes_per_s(row, size_bytes),
		[FIGURE_MEAN] = field_number(row, "t_avg") * NS_PER_US,
		[FIGURE_MEDIAN] = field_number(row, "t_typical") * NS_PER_US,
		[FIGURE_P99] = field_number(row, "percentile_99") * NS_PER_US,
		[FIGURE_P999] = field_number(row, "percentile_99.9") * NS_PER_US,
		[FIGURE_MAX] = field_number(row, "t_max") * NS_PER_US,
	} };

	if (!is_object(row) || !json_object_object_length(row))
		return collect_finding(source, FINDING_UNFINISHED, source->path,
				       "it has no results");
	if (!(size_bytes > 0))
		return fail(STATUS_SETUP,
			    "%s has no message size; perftest leaves that out with --output",
			    source->path);
	if (!latency && isnan(sample.figures[FIGURE_BANDWIDTH]))
		return fail(STATUS_SETUP,
			    "%s: BW_average fits MsgRate neither as MiB/sec nor as Gb/sec",
			    source->path);
	collect_value(source->results, &host[HOST_FACT_DEVICE], field_text(info, "Device"));
	/* Stock has one sample fewer than iterations, and leaves out the two worst. */
	sample_trim_tail(&sample, field_number(row, "n_iterations") - 3);
	source->describe = describe;
	if (!source->variant)
		source->variant = variant_of(source->results->texts, info);

	struct test_case *test_case =
		collect_case(source, workload_of(source, latency), size_bytes, latency);

	return test_case ? collect_sample(source, test_case, &sample) : -1;
}

int stock_read(struct source *source)
{
	collect_value(source->results, &source->results->hosts[HOST_CLIENT][HOST_FACT_VERSION],
		      "stock perftest");
	return stock_read_row(source);
}
