#include "tools/results/readers.h"

#include "options/table.h"
#include "report/figures.h"
#include "tools/shell.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const host_fact_names[HOST_FACT_COUNT] = {
	"host",	  "device",    "port",	    "vendor ID",  "part ID", "firmware",
	"driver", "link rate", "PCIe rate", "PCIe lanes", "kernel",  "version",
};

/* The keys of those, in the same order. */
static const char *const host_fact_keys[HOST_FACT_COUNT] = {
	"host",	      "device",		 "port",
	"vendor_id",  "part_id",	 "firmware",
	"driver",     "link_bits_per_s", "pcie_bits_per_s",
	"pcie_lanes", "kernel",		 "version",
};

enum option_role {
	ROLE_NONE,   /* does not bear on the figures, or is part of a case's size and workload */
	ROLE_LENGTH, /* worth naming if it changed, but runs that differ in it are repeats */
	ROLE_TUNING,
};

static bool group_has(const struct option_group *group, const char *name)
{
	for (size_t i = 0; i < group->row_count; i++)
		if (*group->rows[i].name == *name && !strcmp(group->rows[i].name, name))
			return true;
	return false;
}

static enum option_role option_role(const char *name)
{
	static const char *const lengths[] = { "iters", "duration", "margin", "run_infinitely",
					       nullptr };
	static const char *const in_workload[] = { "size",	    "all",	   "repeat",
						   "connection",    "qp",	   "bidirectional",
						   "reversed",	    "atomic_type", "write_with_imm",
						   "send_with_imm", "mcg",	   "pattern",
						   nullptr };

	if (text_is_one_of(name, lengths))
		return ROLE_LENGTH;
	if (!strcmp(name, "rdma_cm") || !strcmp(name, "loopback"))
		return ROLE_TUNING;
	if (text_is_one_of(name, in_workload) || group_has(&control_options, name) ||
	    group_has(&output_options, name) || group_has(&limit_options, name) ||
	    group_has(&serving_options, name))
		return ROLE_NONE;
	return ROLE_TUNING;
}

static bool tunes(const char *name)
{
	return option_role(name) == ROLE_TUNING;
}

static bool reproduces(const char *name)
{
	return !strstr(name, "json") && strcmp(name, "port");
}

static const char *add_word(struct texts *texts, const char *command, const char *word)
{
	char *quoted = shell_quote(word);

	if (quoted)
		command = texts_format(texts, "%s%s%s", command, *command ? " " : "", quoted);
	free(quoted);
	return command;
}

/* Appends those of the options that were given and are `wanted`. */
static const char *add_options(const struct source *source, const char *text,
			       bool (*wanted)(const char *name))
{
	struct json_object *given = field(source->document, "options_given");
	struct json_object *options = field(source->document, "options");
	struct texts *texts = source->results->texts;
	size_t count = length_of(given);

	/* Each step copies the text, so a list longer than any real one is cut short. */
	for (size_t i = 0; i < count && i < 2 * option_count(); i++) {
		const char *name = text_of(element(given, i));
		const char *value = field_text(options, name);

		if (wanted(name))
			text = add_word(
				texts, text,
				texts_format(texts, "--%s%s%s", name, *value ? "=" : "", value));
	}
	return texts_keep(texts, text);
}

static void read_host(struct results *results, enum host_side side, struct json_object *host)
{
	for (size_t i = 0; i < HOST_FACT_COUNT; i++) {
		const char *key = host_fact_keys[i], *value = field_text(host, key);
		double number = field_number(host, key);
		char text[32];

		/* A fabric's is that of all its links together. */
		if (side == HOST_FIRST_RANK && !strcmp(key, "link_bits_per_s"))
			continue;
		if (number > 0 && strstr(key, "bits_per_s")) {
			snprintf(text, sizeof(text), "%.4g Gb/s", number / 1e9);
			value = text;
		} else if (number > 0 && !strcmp(key, "vendor_id")) {
			snprintf(text, sizeof(text), "0x%04llx", (unsigned long long)number);
			value = text;
		}
		collect_value(results, &results->hosts[side][i], value);
	}
}

/* The program, with those of its options that the document's `options` leave out. */
static const char *command_start(const struct source *source, const char *test, bool fabric)
{
	struct texts *texts = source->results->texts;
	const char *pattern = field_text(source->document, "pattern"), *text = "rdmaperf-fabric";

	if (!fabric)
		return add_word(texts, "", test);
	test += strncmp(test, "ib_", strlen("ib_")) ? 0 : strlen("ib_");
	text = add_word(texts, text, texts_format(texts, "--test=%s", test));
	text = add_word(texts, text, texts_format(texts, "--pattern=%s", pattern));
	return field_is_true(source->document, "rail") ? add_word(texts, text, "--rail") : text;
}

void setup_read(struct source *source, const char *test)
{
	struct results *results = source->results;
	struct json_object *hosts = field(source->document, "hosts");
	const char *started = field_text(source->document, "started");
	bool fabric = !strcmp(field_text(source->document, "kind"), "fabric");
	enum host_side side = fabric ? HOST_FIRST_RANK : HOST_CLIENT;

	source->from_server = !strcmp(field_text(source->document, "role"), "server");
	read_host(results, source->from_server ? HOST_SERVER : side, field(hosts, "local"));
	read_host(results, source->from_server ? HOST_CLIENT : HOST_SERVER, field(hosts, "remote"));
	if (*started && (!results->started || strcmp(started, results->started) < 0))
		results->started = texts_keep(results->texts, started);
	source->variant = add_options(source, "", tunes);
	if (!source->command && *test)
		source->command =
			add_options(source, command_start(source, test, fabric), reproduces);
}

static int add_settings(const struct source *source, struct setup *setup, const char *key)
{
	struct json_object *settings = field(source->document, key);
	bool options = !strcmp(key, "options");

	if (!is_object(settings))
		return 0;
	json_object_object_foreach (settings, name, value) {
		const char *text = text_of(value);

		/* The buffer follows from the largest size of a sweep. */
		if (options ? option_role(name) == ROLE_NONE : !strcmp(name, "buffer_bytes"))
			continue;
		if (setup->settings.count > 2 * option_count())
			break;
		if (collect_setting(source, setup,
				    options ? texts_format(source->results->texts, "--%s", name)
					    : name,
				    *text ? text : "on"))
			return -1;
	}
	return 0;
}

int setup_describe(const struct source *source, struct setup *setup)
{
	struct json_object *hosts = field(source->document, "hosts");

	/* A fabric's total crosses many links. */
	if (!field(source->document, "ranks"))
		setup->link_bytes_per_s = link_capacity_bytes_per_s(
			field_number(field(hosts, "local"), "link_bits_per_s"),
			field_number(field(hosts, "remote"), "link_bits_per_s"),
			field(field(source->document, "options"), "bidirectional"));
	return add_settings(source, setup, "setting") || add_settings(source, setup, "options") ? -1
												: 0;
}
