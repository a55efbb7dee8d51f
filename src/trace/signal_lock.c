#include "trace/signal_lock.h"

#include "base/compiler.h"
#include "base/wait.h"

#include <sys/syscall.h>
#include <unistd.h>

static bool try_take(struct signal_lock *lock, pid_t self)
{
	pid_t nobody = 0;

	return __atomic_compare_exchange_n(&lock->owner, &nobody, self, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

bool signal_lock_take(struct signal_lock *lock, uint64_t deadline_ns)
{
	pid_t self = (pid_t)syscall(SYS_gettid);
	bool taken;

	if (SAMPLE(lock->owner) == self)
		return false;
	/* A holder that comes straight back waits its turn, or it would starve the others. */
	if (!SAMPLE(lock->waiters) && try_take(lock, self))
		return true;
	__atomic_add_fetch(&lock->waiters, 1, __ATOMIC_RELAXED);
	do
		poll(nullptr, 0, 1);
	while (!(taken = try_take(lock, self)) && monotonic_ns() < deadline_ns);
	__atomic_sub_fetch(&lock->waiters, 1, __ATOMIC_RELAXED);
	return taken;
}

void signal_lock_give(struct signal_lock *lock)
{
	__atomic_store_n(&lock->owner, 0, __ATOMIC_RELEASE);
}
