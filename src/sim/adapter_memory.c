/* Memory on the adapter. It is a file, so that it can be exported as a dma-buf. */
#include "sim.h"

#include <fcntl.h>
#include <sys/mman.h>

static size_t dm_bytes;

/* nullptr if the range does not fit. */
static char *dm_range(struct ibv_dm *verbs, uint64_t offset, size_t length)
{
	struct dm *dm = (struct dm *)verbs;

	return offset <= dm->length && length <= dm->length - offset ? dm->bytes + offset : nullptr;
}

/* As on ConnectX, writes go in whole aligned words. */
static int dm_write(struct ibv_dm *dm, uint64_t offset, const void *from, size_t length)
{
	char *place = dm_range(dm, offset, length);

	if (!place || (offset | length) % sizeof(uint32_t))
		return place ? EINVAL : EFAULT;
	memcpy(place, from, length);
	return 0;
}

static int dm_read(void *to, struct ibv_dm *dm, uint64_t offset, size_t length)
{
	char *place = dm_range(dm, offset, length);

	if (!place || offset % sizeof(uint32_t))
		return place ? EINVAL : EFAULT;
	memcpy(to, place, length);
	return 0;
}

static void dm_release(struct dm *dm)
{
	if (dm->bytes != MAP_FAILED)
		munmap(dm->bytes, dm->length);
	if (dm->fd >= 0)
		close(dm->fd);
	dm_bytes -= dm->length;
	object_free(OBJECT_DM, dm);
}

static struct ibv_dm *dm_alloc(struct ibv_context *context, struct ibv_alloc_dm_attr *attr)
{
	LOCKED;
	struct dm *dm;

	if (!attr->length || attr->length > DM_BYTES - dm_bytes)
		return fail_with(attr->length ? ENOMEM : EINVAL);
	dm = call_fails("ibv_alloc_dm") ? nullptr : object_new(OBJECT_DM, sizeof(*dm));
	if (!dm)
		return nullptr;
	dm->verbs = (struct ibv_dm){ .context = context,
				     .memcpy_to_dm = dm_write,
				     .memcpy_from_dm = dm_read };
	dm->length = attr->length;
	dm_bytes += dm->length;
	dm->fd = memfd_create("rdmaperf-sim-adapter", MFD_CLOEXEC);
	dm->bytes = MAP_FAILED;
	if (dm->fd >= 0 && !ftruncate(dm->fd, roundup(dm->length, (size_t)getpagesize())))
		dm->bytes =
			mmap(nullptr, dm->length, PROT_READ | PROT_WRITE, MAP_SHARED, dm->fd, 0);
	if (dm->bytes != MAP_FAILED)
		return &dm->verbs;
	dm_release(dm);
	return fail_with(ENOMEM);
}

static int dm_free(struct ibv_dm *verbs)
{
	LOCKED;
	struct dm *dm = (struct dm *)verbs;

	if (dm->users)
		return errno = EBUSY;
	dm_release(dm);
	return call_fails("ibv_free_dm");
}

static struct ibv_mr *dm_register(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				  size_t length, unsigned access)
{
	struct shared_mr range = { .access = access,
				   .length = length,
				   .base = dm_range(dm, offset, length) };

	if (call_fails("ibv_reg_dm_mr"))
		return nullptr;
	if (!range.base || !(access & IBV_ACCESS_ZERO_BASED))
		return fail_with(EINVAL);
	return mr_create(pd, "dm", &range, (struct mr){ .dm = (struct dm *)dm });
}

/* Newer than the oldest headers that we build against. */
EXPORT int ibv_dm_export_dmabuf_fd(struct ibv_dm *dm);

int ibv_dm_export_dmabuf_fd(struct ibv_dm *dm)
{
	return call_fails(__func__) ? -1 : fcntl(((struct dm *)dm)->fd, F_DUPFD_CLOEXEC, 0);
}

void dm_ops_install(struct context *context)
{
	context->verbs.alloc_dm = dm_alloc;
	context->verbs.free_dm = dm_free;
	context->verbs.reg_dm_mr = dm_register;
}
