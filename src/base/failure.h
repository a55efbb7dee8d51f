#pragma once

#include "base/compiler.h"

/*
 * A function that fails calls fail() where it finds the cause, and returns -1; its callers only
 * pass the -1 on. The first failure is the process's verdict: its exit status, the reason that the
 * peer is told, and the reason in the JSON.
 */

enum status {
	STATUS_PASSED = 0,
	STATUS_SETUP = 1, /* set-up, connection or output */
	STATUS_USAGE = 2,
	STATUS_LIMIT = 3,
	STATUS_DATA = 4,
	STATUS_TRAFFIC = 17,
	STATUS_SIGNAL = 128, /* plus the signal's number */
};

/* Added to a status: nothing is broken, but a device cannot do this test. A plan skips it. */
#define MARK_UNSUPPORTED 0x100
#define STATUS_UNSUPPORTED (STATUS_SETUP | MARK_UNSUPPORTED)

#define FAILURE_REASON_BYTES 512

void failure_record(int status, const char *format, ...) PRINTF_LIKE(2, 3);

/* Logs, records and yields -1. A macro, so that analysers see the value. Keeps errno. */
#define fail(status, ...) failure_result((failure_record(status, __VA_ARGS__), -1))

static inline int failure_result(int result)
{
	return result;
}

/* The exit status, and apart from it the mark that it was recorded with, or 0. */
int failure_status(void);
int failure_mark(void);

/* Empty while nothing has failed. */
const char *failure_reason(void);

/* For a caller that has dealt with the failure and goes on to other work. */
void failure_clear(void);
