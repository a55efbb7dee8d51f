/* --sysfs: the user makes the files, and we add to those that exist. So nothing is left behind. */
#include "sim.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

void counter_add(const struct qp *qp, const char *name, uint64_t amount)
{
	char path[PATH_MAX], text[32] = "";
	int fd, length;

	if (!*sim.settings.sysfs_path)
		return;
	snprintf(path, sizeof(path), "%s/ports/%u/%s", qp->device->verbs.ibdev_path,
		 qp->shared->attr.port_num, name);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return;
	if (!flock(fd, LOCK_EX) && read(fd, text, sizeof(text) - 1) >= 0) {
		length = snprintf(text, sizeof(text), "%" PRIu64 "\n",
				  (uint64_t)strtoull(text, nullptr, 10) + amount);
		if (pwrite(fd, text, length, 0) != length)
			sim_log("cannot write %s: %m", path);
	}
	close(fd);
}
