#pragma once

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

/* Every wait in the program goes through here, so that each has a deadline and sees signals. */

#define NO_DEADLINE UINT64_MAX
#define WAIT_MAX_FDS 256

/* Deadlines are on this clock. */
uint64_t monotonic_ns(void);

/* Turns SIGINT, SIGTERM, SIGHUP and SIGPIPE into events. Call before any thread starts. */
int signals_open(void);

/* Readable while a signal is pending, for a wait that must not take it. */
int signals_fd(void);

#define WAIT_SIGNALLED (-2)

/*
 * Like poll(): the number of ready descriptors, or 0 at the deadline. A signal or an error is
 * recorded as the failure, and gives -1.
 */
int wait_for(struct pollfd *fds, size_t count, uint64_t deadline_ns);

/* The same, but a signal is left to the caller: WAIT_SIGNALLED, with its number. */
int wait_for_or_signal(struct pollfd *fds, size_t count, uint64_t deadline_ns, int *signal_number);

/* Records the signal as the failure, and returns -1. */
int fail_by_signal(int signal_number);
