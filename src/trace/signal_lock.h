#pragma once

#include <stdint.h>
#include <sys/types.h>

/* A lock that a signal handler may ask for. Zeroed, it is free. */
struct signal_lock {
	pid_t owner;
	uint32_t waiters;
};

/* False if the caller's own thread holds it, or another still does at the deadline. */
bool signal_lock_take(struct signal_lock *lock, uint64_t deadline_ns);
void signal_lock_give(struct signal_lock *lock);
