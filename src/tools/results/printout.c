/* What a test printed, stock's or ours. Each row is read as the JSON that stock writes for it. */
#include "tools/results/readers.h"

#include "base/failure.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* With the two bytes of a no-break space, which text from a web page has. */
#define BLANKS " \t\xc2\xa0"
#define MAX_COLUMNS 10
#define ADDRESS_BYTES 64 /* reaches past the PSN, which is random */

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
		AT_RULE, /* which ends the table, unless it turns out to begin the next test */
		CUT_SHORT,
		AFTER_TABLE
	} place;
	const struct table *table;
	size_t rows;		  /* under this title */
	char peer[ADDRESS_BYTES]; /* of this test, or of one whose table it broke into */
	bool server_is_next;
	bool share_is_next; /* --report-both has a row for each direction after the total */
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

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

	if (!source->document ||
	    !(empty || printout->place == IN_TABLE || printout->place == CUT_SHORT))
		return 0;
	return collect_finding(source, FINDING_UNFINISHED, source->path,
			       empty ? "a test has no results"
				     : "a table lacks the line of dashes that ends it");
}

static bool tells_of_failure(const char *line)
{
	static const char *const of_stock[] = { "Completion with error", "Failed to complete",
						"Couldn't connect to", "VALIDATION: FAILED" };
	const char *end = strstr(line, ": error: "), *name = end;

	for (size_t i = 0; i < ARRAY_LENGTH(of_stock); i++)
		if (strstr(line, of_stock[i]))
			return true;
	if (!end)
		return false;
	while (name > line && name[-1] != ' ')
		name--;
	/* A compiler's, in a job's log, begins with a file and a line. */
	return !memchr(name, ':', (size_t)(end - name));
}

static bool is_title(const char *line)
{
	const char *last = strrchr(line, ' ');

	return last && !strcmp(last, " Test") &&
	       (starts_with(line, "Send") || starts_with(line, "RDMA_") ||
		starts_with(line, "Atomic"));
}

static int start_test(struct printout *printout, const char *title)
{
	struct source *source = &printout->source;

	if (printout->place == AT_RULE)
		printout->place = IN_TABLE;
	if (end_test(printout))
		return -1;
	source_close(source);

	struct printout next = { .source = { .results = source->results,
					     .path = source->path,
					     .from_server = printout->server_is_next,
					     .document = json_object_new_object() },
				 .line = printout->line };

	if (printout->place == IN_TABLE)
		memcpy(next.peer, printout->peer, sizeof(next.peer));
	*printout = next;
	if (!source->document)
		return fail_for_room();
	if (put(source->document, "test_info", json_object_new_object()))
		return -1;
	return put(field(source->document, "test_info"), "test", json_object_new_string(title));
}

/* The two ends' rows would pass for repeats that agree to the last digit. */
static int fail_as_mixed(const struct printout *printout)
{
	return fail_at_line(
		printout,
		"a server's and a client's lines are mixed here; save the client's alone, or use --out_json");
}

static int read_address(struct printout *printout, const char *line)
{
	const char *address = strchr(line, ':');

	if (starts_with(line, "remote"))
		snprintf(printout->peer, sizeof(printout->peer), "%s", address);
	else if (*printout->peer && starts_with(address, printout->peer))
		return fail_as_mixed(printout);
	return 0;
}

/* As in "Number of qps : 1 Transport type : IB". The JSON's keys are these, with underscores. */
static int read_banner(struct printout *printout, char *line)
{
	struct json_object *info = field(printout->source.document, "test_info");

	if (starts_with(line, "Test with events"))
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

	if (printout->place == IN_TABLE && !printout->rows)
		return fail_as_mixed(printout);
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

/* What stock prints ahead of its title shows that a rule nearby does not end our table. */
static bool begins_next_test(const struct printout *printout, const char *line)
{
	if (printout->place == AT_RULE)
		return starts_with(line, "Post List requested");
	return printout->place == IN_TABLE &&
	       (printout->server_is_next || starts_with(line, "Disabling dynamic polling") ||
		starts_with(line, "WARNING: BW peak"));
}

static int read_line(struct printout *printout, char *line)
{
	struct source *source = &printout->source;

	printout->server_is_next |= strstr(line, "Waiting for client to connect") != nullptr;
	if (tells_of_failure(line))
		return collect_finding(source, FINDING_FAILED, source->path, line);
	if (is_title(line))
		return start_test(printout, line);
	if (begins_next_test(printout, line))
		printout->place = CUT_SHORT;
	if (printout->place == CUT_SHORT)
		return 0;
	if (printout->place == AT_RULE && *line)
		printout->place = AFTER_TABLE;
	if (starts_with(line, "local address:") || starts_with(line, "remote address:"))
		return read_address(printout, line);
	printout->share_is_next |= strstr(line, "Local results") || strstr(line, "Remote results");
	if (starts_with(line, "#bytes"))
		return start_table(printout, line);
	if (printout->place == IN_BANNER)
		return source->document ? read_banner(printout, line) : 0;
	if (!strcmp(line, "#, cycles"))
		return fail_at_line(printout,
				    "these times are in cycles; leave --report-cycles off");
	/* A list of the samples is followed by the header again. */
	if (!strcmp(line, "#, usec"))
		printout->place = AFTER_TABLE;
	if (printout->place != IN_TABLE)
		return 0;
	if (starts_with(line, "---"))
		printout->place = AT_RULE;
	/* The bars of --draw-histogram begin "2.860 to 2.958". */
	return isdigit((unsigned char)*line) && !strstr(line, " to ") ? read_row(printout, line)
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
