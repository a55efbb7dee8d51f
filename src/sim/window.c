/*
 * A system call for each copy would drown delays of a microsecond. So the whole pages of a small
 * region are moved into the node for as long as it is registered, where senders can memcpy to them.
 */
#include "sim.h"

#include <sys/mman.h>

enum {
	MAX_WINDOWS = 128,
	MAX_WINDOW_BYTES = 4 << 20,
	MAX_NULL_WINDOW_BYTES = 64 << 10
};

static struct window *windows[MAX_WINDOWS];

static struct window **slot_find(const struct window *window)
{
	for (struct window **slot = windows; slot < windows + MAX_WINDOWS; slot++)
		if (*slot == window)
			return slot;
	return nullptr;
}

/* The kernel takes this advice for no other kind of memory. Files must keep their own pages. */
static bool is_private_and_anonymous(char *start, size_t bytes)
{
	bool taken = !madvise(start, bytes, MADV_WIPEONFORK);

	return !madvise(start, bytes, MADV_KEEPONFORK) && taken;
}

void window_open(struct window *window, char *base, size_t length)
{
	size_t page = getpagesize(), lead = -(uintptr_t)base % page;
	size_t bytes = length > lead ? (length - lead) / page * page : 0;
	struct window **slot = slot_find(nullptr);
	char *start = base + lead;
	uint64_t offset;
	bool held;

	if (!slot || !bytes ||
	    bytes > (sim.settings.null ? MAX_NULL_WINDOW_BYTES : MAX_WINDOW_BYTES) ||
	    !is_private_and_anonymous(start, bytes) || !(offset = arena_alloc(bytes)))
		return;
	/* Another region may overlap this one, and have traffic. */
	held = node_hold(sim.node);
	if (held &&
	    copy_own(&(struct iovec){ start, bytes },
		     &(struct iovec){ sim.node->arena + offset, bytes }) &&
	    node_map(offset, start, bytes)) {
		*window = (struct window){ start, bytes, offset };
		*slot = window;
	} else {
		arena_free(offset, bytes);
	}
	if (held)
		node_leave(sim.node);
}

/* A program may unmap a buffer before deregistering it, and map something else there. */
static bool is_still_mapped(const struct window *window, size_t at)
{
	volatile char *ours = sim.node->arena + window->offset + at;
	char before = 0, after = 0;
	struct iovec place = { window->start + at, 1 };
	bool readable = copy_own(&place, &(struct iovec){ &before, 1 });

	*ours ^= 1;
	readable &= copy_own(&place, &(struct iovec){ &after, 1 });
	*ours ^= 1;
	return readable && before != after;
}

static bool make_private(const struct window *window)
{
	void *copy = mmap(nullptr, window->bytes, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	struct iovec from = { window->start, window->bytes }, to = { copy, window->bytes };

	if (copy == MAP_FAILED)
		return false;
	if (copy_own(&from, &to) &&
	    mremap(copy, window->bytes, window->bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
		   window->start) != MAP_FAILED)
		return true;
	munmap(copy, window->bytes);
	return false;
}

void window_close(struct window *window)
{
	bool held = node_hold(sim.node);

	if (window->bytes) {
		*slot_find(window) = nullptr;
		/* A block that the program might still have mapped is never used again. */
		if (is_still_mapped(window, 0) && is_still_mapped(window, window->bytes - 1) &&
		    make_private(window))
			arena_free(window->offset, window->bytes);
		*window = (struct window){};
	}
	if (held)
		node_leave(sim.node);
}

void windows_forget(void)
{
	for (struct window **slot = windows; slot < windows + MAX_WINDOWS; slot++) {
		if (*slot)
			make_private(*slot);
		*slot = nullptr;
	}
}

char *window_find(const struct node *node, uint32_t key, const struct iovec *place)
{
	const struct window *window = &node->mrs[key_index(key)].window;
	size_t at = (uintptr_t)place->iov_base - (uintptr_t)window->start;

	if (at >= window->bytes || place->iov_len > window->bytes - at)
		return nullptr;
	return (char *)node->arena + window->offset + at;
}
