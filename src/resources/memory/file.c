#include "base/failure.h"
#include "base/log.h"
#include "resources/memory/mapping.h"
#include "resources/memory/registration.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* Regions take successive parts of the file, or what one sends would show in what another polls. */
static struct {
	pthread_mutex_t lock;
	uint64_t used_bytes;
	uint32_t count;
} parts = { .lock = PTHREAD_MUTEX_INITIALIZER };

static int file_open_descriptor(const struct memory_config *config)
{
	int fd = open(config->file_path, O_RDWR | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return fail(STATUS_SETUP, "--mmap: cannot open %s for reading and writing: %s",
			    config->file_path, strerror(errno));
	return fd;
}

int file_reserve(const struct memory_config *config)
{
	struct flock place = { .l_type = F_WRLCK,
			       .l_start = (off_t)config->file_offset,
			       .l_len = 1 };
	static int holder = -1;

	if (holder < 0)
		holder = file_open_descriptor(config);
	if (holder < 0)
		return -1;
	if (!fcntl(holder, F_OFD_SETLK, &place) || errno != EAGAIN)
		return 0;
	return fail(STATUS_SETUP,
		    "--mmap: another process uses the same part of %s, and this test reads what "
		    "arrives there; give each end its own file or --mmap-offset",
		    config->file_path);
}

static int file_map_next_part(struct region *region, const struct memory_config *config, int fd)
{
	uint64_t offset = config->file_offset + parts.used_bytes;
	size_t unit = page_bytes();
	struct statfs system;
	struct stat file;
	int error;

	if (fstat(fd, &file) || fstatfs(fd, &system))
		return fail(STATUS_SETUP, "--mmap: cannot examine %s: %s", config->file_path,
			    strerror(errno));
	if (system.f_type == HUGETLBFS_MAGIC)
		unit = (size_t)system.f_bsize;
	if (offset % unit)
		return fail(STATUS_USAGE, "--mmap-offset must be a multiple of the page size, %zu",
			    unit);
	if (S_ISREG(file.st_mode) && (uint64_t)file.st_size < offset + region->bytes)
		return fail(STATUS_SETUP,
			    "--mmap: %s is too short: it has %jd bytes, and the buffers need at "
			    "least %" PRIu64,
			    config->file_path, (intmax_t)file.st_size, offset + region->bytes);
	error = mapping_try(region->state, round_up(region->bytes, unit), MAP_SHARED | MAP_POPULATE,
			    fd, offset);
	if (error)
		return fail(STATUS_SETUP, "--mmap: cannot map %zu bytes of %s at %" PRIu64 ": %s",
			    region->bytes, config->file_path, offset, strerror(error));
	parts.used_bytes += round_up(region->bytes, unit);
	parts.count++;
	return 0;
}

static int file_open(struct region *region, const struct region_order *order)
{
	struct mapping *mapping = region->state;
	int fd = file_open_descriptor(order->config);
	int result;

	if (fd < 0)
		return -1;
	pthread_mutex_lock(&parts.lock);
	result = file_map_next_part(region, order->config, fd);
	pthread_mutex_unlock(&parts.lock);
	close(fd);
	if (result)
		return -1;

	region->host = mapping->start;
	region->address = (uintptr_t)mapping->start;
	if (!register_host_pages(region, order))
		return 0;
	if (errno == EFAULT)
		log_hint(
			"the kernel cannot pin this file: use one on tmpfs or hugetlbfs, or --odp; "
			"a device's memory needs its peer memory module");
	return -1;
}

static void file_close(struct region *region)
{
	struct mapping *mapping = region->state;

	pthread_mutex_lock(&parts.lock);
	if (mapping->start && !--parts.count)
		parts.used_bytes = 0;
	pthread_mutex_unlock(&parts.lock);
	mapping_close(mapping);
}

const struct memory_ops file_memory = {
	.state_bytes = sizeof(struct mapping),
	.open = file_open,
	.close = file_close,
};
