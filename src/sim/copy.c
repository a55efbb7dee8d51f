/* The device's DMA: through a region's window, or else by the kernel, from process to process. */
#include "sim.h"

#include <sys/mman.h>
#include <sys/syscall.h>

/* The bare system call, so that sanitizers see as little of it as they do of real DMA. */
static bool transfer(long call, pid_t pid, const struct iovec *here, unsigned here_count,
		     const struct iovec *there, unsigned there_count, size_t length)
{
	static atomic_bool told;
	long copied =
		syscall(call, (long)pid, here, (long)here_count, there, (long)there_count, 0L);

	if (copied < 0 && (errno == EPERM || errno == ENOSYS) && !atomic_exchange(&told, true))
		sim_log("cannot copy between processes: %m; see seccomp and kernel.yama.ptrace_scope");
	if (copied >= 0 && (size_t)copied != length)
		errno = EFAULT;
	return (size_t)copied == length;
}

static bool has_null_piece(const struct iovec *pieces, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (!pieces[i].iov_base && pieces[i].iov_len)
			return true;
	return false;
}

static void window_write(char *to, const struct iovec *from, unsigned count, size_t length)
{
	const struct iovec *last = from + count - 1;

	while (!last->iov_len)
		last--;
	copy_gather(to, from, count, length - 1);
	__atomic_store_n(to + length - 1, ((char *)last->iov_base)[last->iov_len - 1],
			 __ATOMIC_RELEASE);
}

bool copy_to(const struct node *node, uint32_t key, const struct iovec *there, unsigned there_count,
	     const struct iovec *here, unsigned here_count, size_t length)
{
	struct iovec pieces[MAX_SGE + 1];
	unsigned count = 0;
	char *window;

	if (!length || has_null_piece(there, there_count))
		return true;
	for (size_t left = length; left && count < there_count; count++) {
		pieces[count] =
			(struct iovec){ there[count].iov_base, MIN(left, there[count].iov_len) };
		left -= pieces[count].iov_len;
	}
	window = count == 1 ? window_find(node, key, pieces) : nullptr;
	if (window) {
		window_write(window, here, here_count, length);
		return true;
	}
	/* Programs poll on the last byte, and the stores of one long copy can land in any order. */
	if (count && length > 1) {
		struct iovec *last = &pieces[count - 1];

		last->iov_len--;
		pieces[count++] = (struct iovec){ (char *)last->iov_base + last->iov_len, 1 };
	}
	return transfer(SYS_process_vm_writev, node->pid, here, here_count, pieces, count, length);
}

bool copy_from(const struct node *node, uint32_t key, const struct iovec *there,
	       const struct iovec *here, unsigned here_count)
{
	const char *window = window_find(node, key, there);

	if (!there->iov_len || has_null_piece(here, here_count))
		return true;
	if (!window)
		return transfer(SYS_process_vm_readv, node->pid, here, here_count, there, 1,
				there->iov_len);
	copy_scatter(here, here_count, window);
	return true;
}

bool copy_own(const struct iovec *from, const struct iovec *to)
{
	return transfer(SYS_process_vm_readv, getpid(), to, 1, from, 1, from->iov_len);
}

void copy_gather(void *to, const struct iovec *from, unsigned count, size_t length)
{
	for (unsigned i = 0; length && i < count; i++) {
		size_t part = MIN(length, from[i].iov_len);

		if (part)
			to = mempcpy(to, from[i].iov_base, part);
		length -= part;
	}
}

void copy_scatter(const struct iovec *to, unsigned count, const void *from)
{
	for (unsigned i = 0; i < count; i++) {
		if (to[i].iov_base)
			memcpy(to[i].iov_base, from, to[i].iov_len);
		from = (const char *)from + to[i].iov_len;
	}
}

void *copy_zeros(void)
{
	static void *zeros = MAP_FAILED;

	if (zeros == MAP_FAILED)
		zeros = mmap(nullptr, MAX_MESSAGE_BYTES, PROT_READ,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return zeros == MAP_FAILED ? nullptr : zeros;
}
