#include "base/failure.h"

#include "base/log.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int first_status;
static char first_reason[FAILURE_REASON_BYTES];

void failure_record(int status, const char *format, ...)
{
	char reason[sizeof(first_reason)];
	int saved_errno = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	log_error("%s", reason);

	pthread_mutex_lock(&lock);
	if (!first_status) {
		memcpy(first_reason, reason, strlen(reason) + 1);
		__atomic_store_n(&first_status, status, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&lock);
	errno = saved_errno;
}

int failure_status(void)
{
	return __atomic_load_n(&first_status, __ATOMIC_ACQUIRE) & ~MARK_UNSUPPORTED;
}

int failure_mark(void)
{
	return __atomic_load_n(&first_status, __ATOMIC_ACQUIRE) & MARK_UNSUPPORTED;
}

const char *failure_reason(void)
{
	return failure_status() ? first_reason : "";
}

void failure_clear(void)
{
	__atomic_store_n(&first_status, STATUS_PASSED, __ATOMIC_RELEASE);
}
