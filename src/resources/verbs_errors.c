#include "resources/endpoint_parts.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

bool errno_is_refusal(void)
{
	/* Some providers refuse without setting errno, so callers clear it first. */
	return !errno || errno == EOPNOTSUPP || errno == ENOSYS || errno == EINVAL ||
	       errno == EPROTONOSUPPORT;
}

int fail_to_create(const struct device *device, const char *what)
{
	int err = errno ? errno : EOPNOTSUPP;
	struct rlimit lock;

	fail(err == EOPNOTSUPP ? STATUS_UNSUPPORTED : STATUS_SETUP, "cannot create %s on %s: %s",
	     what, device->name, strerror(err));
	if (err == ENOMEM && !getrlimit(RLIMIT_MEMLOCK, &lock) && lock.rlim_cur != RLIM_INFINITY)
		log_hint(
			"queues count as locked memory, which is capped at %ju KiB: raise 'ulimit -l', or lower --qp or the depths",
			(uintmax_t)(lock.rlim_cur / KIB));
	errno = err;
	return -1;
}

void warn_unless_released(int err, const char *what)
{
	if (err)
		log_warning("cannot release %s: %s", what, strerror(err > 0 ? err : errno));
}
