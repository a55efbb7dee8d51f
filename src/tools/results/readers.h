#pragma once

#include "tools/results/collect.h"

/* A reader for each format. Each takes a source with its results, its path and its document. */

/* Fails, naming both, if the schema is not the one that this release reads. */
int document_check_schema(const struct source *source);

/* What an ib_* program or rdmaperf-fabric wrote: each run with its text, and then the rest. */
int document_add_run(struct source *source, struct json_object *run, const char *text,
		     size_t bytes);
int document_read(struct source *source);

/* One element of a qualification's `cases` as the document; afterwards, the rest of it. */
int qualification_read_case(struct source *source);
int qualification_read(struct source *source, size_t findings_before);

/* Stock's JSON; and the same, where the writer may not have been stock. */
int stock_read(struct source *source);
int stock_read_row(struct source *source);

/* A number if the text is one, or else a string. */
struct json_object *stock_value(const char *text);

/* The banners and tables that tests printed, among any other lines. */
int printout_read(struct results *results, const char *path, const char *text);

/* Stock's output where it is not JSON. Moves `next` past it; nullptr if it is anything else. */
struct json_object *stock_parse_lines(const char **next);

/* The parts of our documents that say where and how the cases ran. */

/* The hosts and the time, the source's `variant`, and its `command` if it has none. */
void setup_read(struct source *source, const char *test);

int setup_describe(const struct source *source, struct setup *setup);
