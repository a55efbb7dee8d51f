#pragma once

#include "base/failure.h"
#include "report/report.h"

#include <setjmp.h>
#include <stdarg.h>

#undef fail /* cmocka has its own */
#include <cmocka.h>

/* A report on made-up figures, with what it writes captured. */
struct fixture {
	struct config config;
	struct setting setting;
	struct report report;
	struct histogram histogram;
	char *out, *err; /* all that was written, after fixture_close() */
};

extern struct fixture fixture;

/* Parses the options, which name a host for a client, and starts capturing. */
void fixture_open(enum test test, const char *options);

/* Goes on through the banner to the header, and forgets the banner. */
void fixture_begin(enum test test, const char *options);

/* Closes the report and stops capturing. Assert only after this, so that cmocka can be seen. */
void fixture_close(void);

/* Reports the run between fixture_begin() and the end of the table, and closes. */
void fixture_report(enum test test, const char *options, const struct run *run);

/* 5000 messages sent in a second's window, with a peak of twice the average. */
struct run bandwidth_run(uint32_t size_bytes, double per_s);

/* Of ping-pongs timed in ticks of 0.25 ns, so that 8 units are 1 ns. */
struct run latency_run(uint64_t *samples, uint64_t count);

#define assert_contains(text, part) check_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, false, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, bool expected, const char *file, int line);
