#include "options.h"

#define OLD 1
#define NEW 2

static const struct stock_option {
	const char *name;
	char key;
	bool takes_value;
	int releases;
} stock[] = {
#include "stock_options.def"
};

static void table_has_every_stock_option(void **)
{
	size_t stock_rows = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(stock); i++) {
		const struct option_row *row = option_find(stock[i].name);

		assert_non_null(row);
		assert_string_equal(row->name, stock[i].name);
		assert_int_equal(row->argument != nullptr, stock[i].takes_value);
		if (stock[i].key)
			assert_int_equal(row->key, stock[i].key);
	}
	for (size_t i = 0; i < option_count(); i++) {
		const struct option_row *row = option_at(i);

		stock_rows += row->origin != ORIGIN_OURS;
		assert_ptr_equal(option_find(row->name), row);
		for (size_t j = 0; row->key && j < i; j++)
			assert_int_not_equal(row->key, option_at(j)->key);
	}
	assert_int_equal(stock_rows, ARRAY_LENGTH(stock));
}

/* As getopt_long() would read it in that release. */
static const struct stock_option *stock_reading(const char *text, int length, int release)
{
	const struct stock_option *found = nullptr;
	int matches = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(stock); i++) {
		if (!(stock[i].releases & release) || strncmp(stock[i].name, text, length) != 0)
			continue;
		if (!stock[i].name[length])
			return &stock[i];
		found = &stock[i];
		matches++;
	}
	return matches == 1 ? found : nullptr;
}

static void stock_abbreviations_keep_their_meaning(void **)
{
	for (size_t i = 0; i < ARRAY_LENGTH(stock); i++) {
		for (int length = 1; length <= (int)strlen(stock[i].name); length++) {
			const struct stock_option *meant =
				stock_reading(stock[i].name, length, NEW);
			char line[64], reason[64];

			if (!meant)
				meant = stock_reading(stock[i].name, length, OLD);
			if (!meant)
				continue;
			/* Misuse makes the parser say which option it took this for. */
			snprintf(line, sizeof(line), "--%.*s%s", length, stock[i].name,
				 meant->takes_value ? "" : "=x");
			snprintf(reason, sizeof(reason), "--%s %s", meant->name,
				 meant->takes_value ? "needs a value" : "takes no value");
			assert_refused(TEST_WRITE_BW, line, reason);
		}
	}
}

static void append_option(void *line, const char *name, const char *value, bool given)
{
	if (given || strcmp(name, "out_json_file") != 0) /* which would turn the JSON on */
		sprintf(strchr(line, '\0'), " --%s%s%s", name, *value ? "=" : "", value);
}

static void effective_options_give_the_same_run(void **)
{
	struct config first = parse(TEST_SEND_BW, "-s 1k:4k -D 10 -O --threads 3 -l 4 -c ud"),
		      second;
	char line[2048] = "";

	config_each_option(&first, append_option, line);
	assert_non_null(strstr(line, " --size=1024,2048,4096 --duration=10s --margin=2s "));
	second = parse(TEST_SEND_BW, line);
	assert_memory_equal(&first.workload, &second.workload, sizeof(first.workload));
	assert_memory_equal(&first.queue, &second.queue, sizeof(first.queue));
}

static void tools_add_rows(void **)
{
	struct values {
		const char *pattern;
		int rounds;
	} values;
	const struct option_row rows[] = {
		{ .name = "pattern",
		  .argument = "NAME",
		  .type = &value_text,
		  OPTION_FIELD(struct values, pattern) },
		{ .name = "rounds",
		  .argument = "N",
		  .type = &value_integer,
		  OPTION_FIELD(struct values, rounds),
		  .max = 9,
		  .preset = "3" },
	};
	const struct tool_options tool = { .rows = rows, .row_count = 2, .values = &values };
	struct config config;

	assert_int_equal(parse_for(&config, TEST_WRITE_BW, "--patt ring -s 8", &tool), 0);
	assert_string_equal(values.pattern, "ring");
	assert_true(values.rounds == 3 && config.workload.sizes[0] == 8);
	assert_true(option_applies(option_find("TX_DEPTH"), TEST_READ_BW));
	assert_false(option_applies(option_find("limit-lat"), TEST_READ_BW));
	assert_null(option_find("tx"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_has_every_stock_option),
		cmocka_unit_test(stock_abbreviations_keep_their_meaning),
		cmocka_unit_test(effective_options_give_the_same_run),
		cmocka_unit_test(tools_add_rows),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
