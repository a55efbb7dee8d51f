/* What a test printed, stock's or ours. Each row is read as the JSON that stock writes for it. */
#include "tools/results/readers.h"

#include "base/failure.h"

#include <ctype.h>
#include <string.h>

/* With the two bytes of a no-break space, which text from a web page has. */
#define BLANKS " \t\xc2\xa0"
#define MAX_COLUMNS 10

static const struct table {
	const char *heading; /* found in this table's header, and in no later one's */
	const char *keys[MAX_COLUMNS];
} tables[] = {
	{ "#sl", { "MsgSize", "sl", "n_iterations", "BW_peak", "BW_average", "MsgRate" } },
	{ "MsgRate", { "MsgSize", "n_iterations", "BW_peak", "BW_average", "MsgRate" } },
	{ "t_typical",
	  { "MsgSize", "n_iterations", "t_min", "t_max", "t_typical", "t_avg", "t_stdev",
	    "percentile_99", "percentile_99.9" } },
	{ "tps", { "MsgSize", "n_iterations", "t_avg", "tps_average" } },
};

struct printout {
	struct source source; /* has a document from the first title on */
	size_t line;
	enum {
		IN_BANNER,
		IN_TABLE,
		AFTER_TABLE
	} place;
	const struct table *table;
	size_t rows; /* under this title */
	bool server_is_next;
	bool share_is_next; /* --report-both has a row for each direction after the total */
};

static int fail_at_line(const struct printout *printout, const char *why)
{
	return fail(STATUS_SETUP, "%s, line %zu: %s", printout->source.path, printout->line, why);
}

static int put(struct json_object *object, const char *key, struct json_object *value)
{
	if (value && !json_object_object_add(object, key, value))
		return 0;
	json_object_put(value);
	return fail_for_room();
}

static int end_test(struct printout *printout)
{
	struct source *source = &printout->source;
	/* The server of a read or atomic latency test has nothing to print. */
	bool empty = !printout->rows && !source->from_server;

	if (!source->document || !(empty || printout->place == IN_TABLE))
		return 0;
	return collect_finding(source, FINDING_UNFINISHED, source->path,
			       empty ? "a test has no results"
				     : "a table lacks the line of dashes that ends it");
}

static bool is_title(const char *line)
{
	const char *last = strrchr(line, ' ');

	return last && !strcmp(last, " Test") &&
	       (!strncmp(line, "Send", strlen("Send")) ||
		!strncmp(line, "RDMA_", strlen("RDMA_")) ||
		!strncmp(line, "Atomic", strlen("Atomic")));
}

static int start_test(struct printout *printout, const char *title)
{
	struct source *source = &printout->source;

	if (end_test(printout))
		return -1;
	source_close(source);
	*printout = (struct printout){ .source = { .results = source->results,
						   .path = source->path,
						   .from_server = printout->server_is_next,
						   .document = json_object_new_object() },
				       .line = printout->line };
	if (!source->document)
		return fail_for_room();
	if (put(source->document, "test_info", json_object_new_object()))
		return -1;
	return put(field(source->document, "test_info"), "test", json_object_new_string(title));
}

/* As in "Number of qps : 1 Transport type : IB". The JSON's keys are these, with underscores. */
static int read_banner(struct printout *printout, char *line)
{
	struct json_object *info = field(printout->source.document, "test_info");

	if (!strncmp(line, "Test with events", strlen("Test with events")))
		return put(info, "Test with events", json_object_new_string("ON"));
	for (char *label; (label = strsep(&line, ":")) && line;) {
		line += *line == ' ';

		char *value = strsep(&line, " ");
		size_t length = strlen(label);

		if (length && label[length - 1] == ' ')
			label[length - 1] = '\0';
		for (char *space = label; (space = strchr(space, ' '));)
			*space = '_';
		if (put(info, label, stock_value(strsep(&value, "["))))
			return -1;
	}
	return 0;
}

static int start_table(struct printout *printout, const char *header)
{
	struct json_object *info = field(printout->source.document, "test_info");

	if (!field(info, "Connection_type") || !(field_number(info, "Number_of_qps") >= 1))
		return fail_at_line(printout,
				    "this table needs the test's title and banner above it");
	for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
		if (strstr(header, tables[i].heading)) {
			printout->table = &tables[i];
			printout->place = IN_TABLE;
			return 0;
		}
	}
	return fail_at_line(printout, "this is the header of no table that is known");
}

static int read_row(struct printout *printout, char *line)
{
	if (printout->share_is_next) {
		printout->share_is_next = false;
		return 0;
	}

	struct json_object *row = json_object_new_object();

	if (put(printout->source.document, "results", row))
		return -1;
	for (const char *const *key = printout->table->keys; *key; key++) {
		const char *word = strsep(&line, " ");

		if (word && put(row, *key, stock_value(word)))
			return -1;
		if (isnan(field_number(row, *key)))
			return fail_at_line(printout,
					    "this row needs a number such as 12.5 in each column");
	}
	printout->rows++;
	return stock_read_row(&printout->source);
}

static int read_line(struct printout *printout, char *line)
{
	struct source *source = &printout->source;

	printout->server_is_next |= strstr(line, "Waiting for client to connect") != NULL;
	if (strstr(line, ": error: ") || strstr(line, "VALIDATION: FAILED"))
		return collect_finding(source, FINDING_FAILED, source->path, line);
	if (is_title(line))
		return start_test(printout, line);
	printout->share_is_next |= strstr(line, "Local results") || strstr(line, "Remote results");
	if (!strncmp(line, "#bytes", strlen("#bytes")))
		return start_table(printout, line);
	if (printout->place == IN_BANNER)
		return source->document ? read_banner(printout, line) : 0;
	if (!strcmp(line, "#, cycles"))
		return fail_at_line(printout,
				    "these times are in cycles; leave --report-cycles off");
	/* A list of the samples is followed by the header again. */
	if (!strncmp(line, "---", 3) || !strcmp(line, "#, usec"))
		printout->place = AFTER_TABLE;
	return printout->place == IN_TABLE && isdigit((unsigned char)*line)
		       ? read_row(printout, line)
		       : 0;
}

/* Copies as many words as fit, a space apart. Returns the start of the next line. */
static const char *take_line(const char *text, char *line, size_t room)
{
	size_t used = 0;

	while (!strchr("\r\n", *(text += strspn(text, BLANKS)))) {
		size_t length = strcspn(text, BLANKS "\r\n");

		if (used + length + 2 <= room) {
			memcpy(line + used, text, length);
			used += length;
			line[used++] = ' ';
		}
		text += length;
	}
	line[used ? used - 1 : 0] = '\0';
	return text + (!strncmp(text, "\r\n", 2) ? 2 : *text != '\0');
}

int printout_read(struct results *results, const char *path, const char *text)
{
	struct printout printout = { .source = { .results = results, .path = path } };
	size_t findings_before = results->findings.count;
	int result = 0;

	while (!result && *text) {
		char line[FAILURE_REASON_BYTES];

		text = take_line(text, line, sizeof(line));
		printout.line++;
		result = read_line(&printout, line);
	}
	if (!result && !printout.source.document && results->findings.count == findings_before)
		result =
			fail(STATUS_SETUP,
			     "%s is not a result: it is neither JSON nor a test's banner and table",
			     path);
	if (!result)
		result = end_test(&printout);
	source_close(&printout.source);
	return result;
}
