/* Memory regions of every kind. Each comes down to a range of this process's address space. */
#include "sim.h"

#include <sys/mman.h>

static uint64_t locked_bytes;

bool mr_resolve(const struct node *node, uint32_t pd, const struct ibv_sge *range, unsigned access,
		struct iovec *place)
{
	const struct shared_mr *mr = &node->mrs[key_index(range->lkey)];
	uint64_t offset;

	*place = (struct iovec){ nullptr, range->length };
	if (!range->length)
		return true;
	if (!range->lkey || mr->key != range->lkey || mr->pd != pd ||
	    (mr->access & access) != access)
		return false;
	if (mr->discards)
		return true;
	offset = range->addr - mr->iova;
	if (offset > mr->length || range->length > mr->length - offset)
		return false;
	place->iov_base = mr->base + offset;
	return true;
}

static int access_check(struct ibv_pd *pd, unsigned access)
{
	const unsigned known = 2 * IBV_ACCESS_HUGETLB - 1;

	if (access & ~(known | IBV_ACCESS_OPTIONAL_RANGE))
		return EINVAL;
	if (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
	    !(access & IBV_ACCESS_LOCAL_WRITE))
		return EINVAL;
	if (access & IBV_ACCESS_RELAXED_ORDERING && settings_of(pd->context)->no_relaxed_ordering)
		return EINVAL;
	if (access & IBV_ACCESS_ON_DEMAND && settings_of(pd->context)->no_odp)
		return EOPNOTSUPP;
	return 0;
}

struct ibv_mr *mr_create(struct ibv_pd *pd, const char *kind, const struct shared_mr *range,
			 struct mr extras)
{
	LOCKED;
	int error = access_check(pd, range->access);
	bool fits = locked_bytes + extras.locked_bytes <= sim.settings.memlock_bytes;
	struct mr *mr = !error && fits ? object_new(OBJECT_MR, sizeof(*mr)) : nullptr;
	uint32_t index = mr ? table_add(&sim.mrs, mr) : 0;
	uint32_t key = index << KEY_TAG_BITS | (uint8_t)(++sim.serial + sim.node->slot);
	struct shared_mr *shared = &sim.node->mrs[index];

	if (!index) {
		if (mr)
			object_free(OBJECT_MR, mr);
		if (extras.alias.iov_base)
			munmap(extras.alias.iov_base, extras.alias.iov_len);
		return fail_with(error ?: ENOMEM);
	}
	*mr = extras;
	mr->verbs = (struct ibv_mr){ pd->context, pd, extras.verbs.addr, range->length, index,
				     key,	  key };
	shared->pd = pd->handle;
	shared->access = range->access;
	shared->discards = range->discards;
	shared->iova = range->access & IBV_ACCESS_ZERO_BASED ? 0 : range->iova;
	shared->length = range->length;
	shared->base = range->base;
	if (mr->locked_bytes)
		window_open(&shared->window, shared->base, shared->length);
	shared->key = key;
	locked_bytes += mr->locked_bytes;
	((struct pd *)pd)->users++;
	if (mr->dm)
		mr->dm->users++;
	stats_note_mr(kind, shared);
	return &mr->verbs;
}

static bool byte_is_readable(char *address)
{
	char byte;

	return copy_own(&(struct iovec){ address, 1 }, &(struct iovec){ &byte, 1 });
}

/* A shared mapping without access stands for GPU memory. The device gets a second mapping of it. */
static struct ibv_mr *peer_memory_register(struct ibv_pd *pd, struct shared_mr *range)
{
	size_t lead = (uintptr_t)range->base % getpagesize();
	struct mr extras = { .verbs.addr = range->base, .alias.iov_len = lead + range->length };

	if (settings_of(pd->context)->no_peer_memory)
		return fail_with(EFAULT);
	extras.alias.iov_base = mremap(range->base - lead, 0, extras.alias.iov_len, MREMAP_MAYMOVE);
	if (extras.alias.iov_base == MAP_FAILED)
		return fail_with(EFAULT);
	mprotect(extras.alias.iov_base, extras.alias.iov_len, PROT_READ | PROT_WRITE);
	range->base = (char *)extras.alias.iov_base + lead;
	return mr_create(pd, "peer", range, extras);
}

EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				       unsigned access)
{
	struct shared_mr range = { .access = access, .iova = iova, .length = length, .base = addr };
	struct mr extras = { .verbs.addr = addr };
	size_t lead = (uintptr_t)addr % getpagesize();
	struct ibv_mr *mr;

	if (call_fails("ibv_reg_mr"))
		return nullptr;
	if (!length)
		return fail_with(EINVAL);
	if (access & IBV_ACCESS_ON_DEMAND)
		return mr_create(pd, "odp", &range, extras);
	if (!byte_is_readable(range.base))
		return peer_memory_register(pd, &range);
	if (!byte_is_readable(range.base + length - 1))
		return fail_with(EFAULT);
	extras.locked_bytes = roundup(lead + length, (size_t)getpagesize());
	mr = mr_create(pd, "host", &range, extras);
	/* As pinning does, keep page faults out of the traffic. */
	if (mr && !sim.settings.null && access & IBV_ACCESS_LOCAL_WRITE)
		madvise(range.base - lead, extras.locked_bytes, MADV_POPULATE_WRITE);
	return mr;
}

EXPORT struct ibv_mr *(ibv_reg_mr_iova)(struct ibv_pd * pd, void *addr, size_t length,
					uint64_t iova, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

EXPORT struct ibv_mr *(ibv_reg_mr)(struct ibv_pd * pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

EXPORT struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
					uint64_t iova, int fd, int access)
{
	struct shared_mr range = { .access = access, .iova = iova, .length = length };
	size_t lead = offset % getpagesize();
	struct mr extras = { .verbs.addr = (void *)(uintptr_t)offset,
			     .alias.iov_len = lead + length };
	off_t size;

	if (call_fails(__func__))
		return nullptr;
	if (settings_of(pd->context)->no_dmabuf)
		return fail_with(EOPNOTSUPP);
	size = lseek(fd, 0, SEEK_END);
	if (size < 0)
		return nullptr;
	if (access & (IBV_ACCESS_ON_DEMAND | IBV_ACCESS_ZERO_BASED) ||
	    iova % getpagesize() != lead || offset + length > (uint64_t)size)
		return fail_with(EINVAL);
	extras.alias.iov_base =
		mmap(nullptr, lead + length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset - lead);
	if (extras.alias.iov_base == MAP_FAILED)
		return nullptr;
	range.base = (char *)extras.alias.iov_base + lead;
	return mr_create(pd, "dmabuf", &range, extras);
}

static struct ibv_mr *null_mr_alloc(struct ibv_pd *pd)
{
	struct shared_mr range = { .access = IBV_ACCESS_LOCAL_WRITE,
				   .discards = true,
				   .length = SIZE_MAX };

	return call_fails("ibv_alloc_null_mr") ? nullptr
					       : mr_create(pd, "null", &range, (struct mr){});
}

EXPORT int ibv_dereg_mr(struct ibv_mr *verbs)
{
	LOCKED;
	struct mr *mr = (struct mr *)verbs;

	sim.node->mrs[verbs->handle].key = 0;
	window_close(&sim.node->mrs[verbs->handle].window);
	sim.mrs.objects[verbs->handle] = nullptr;
	if (mr->alias.iov_base)
		munmap(mr->alias.iov_base, mr->alias.iov_len);
	if (mr->dm)
		mr->dm->users--;
	locked_bytes -= mr->locked_bytes;
	((struct pd *)verbs->pd)->users--;
	object_free(OBJECT_MR, mr);
	return call_fails(__func__);
}

static int mr_advise(struct ibv_pd *pd, enum ibv_advise_mr_advice, uint32_t, struct ibv_sge *ranges,
		     uint32_t count)
{
	struct iovec place;

	for (uint32_t i = 0; i < count; i++)
		if (!mr_resolve(sim.node, pd->handle, &ranges[i], IBV_ACCESS_ON_DEMAND, &place))
			return EFAULT;
	return call_fails("ibv_advise_mr");
}

void memory_ops_install(struct context *context)
{
	context->verbs.alloc_null_mr = null_mr_alloc;
	context->verbs.advise_mr = mr_advise;
}
