#include "trace/signal_lock.h"

#include "base/wait.h"

#include <sys/syscall.h>
#include <unistd.h>

bool signal_lock_take(struct signal_lock *lock, uint64_t deadline_ns)
{
	pid_t self = (pid_t)syscall(SYS_gettid);

	for (;;) {
		pid_t owner = 0;

		if (__atomic_compare_exchange_n(&lock->owner, &owner, self, false, __ATOMIC_ACQUIRE,
						__ATOMIC_RELAXED))
			return true;
		if (owner == self || monotonic_ns() >= deadline_ns)
			return false;
		poll(NULL, 0, 1);
	}
}

void signal_lock_give(struct signal_lock *lock)
{
	__atomic_store_n(&lock->owner, 0, __ATOMIC_RELEASE);
}
