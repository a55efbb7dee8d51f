/* The device's DMA: the kernel copies straight between the two processes' registered memory. */
#include "sim.h"

#include <sys/mman.h>
#include <sys/syscall.h>

enum {
	MAX_PIECES = MAX_SGE + 2
};

/*
 * The bare system call, so that sanitizers see as little of it as they do of real DMA. A peer that
 * has died or unmapped its buffer is the caller's to report.
 */
static bool transfer(long call, pid_t pid, const struct iovec *here, unsigned here_count,
		     const struct iovec *there, unsigned there_count, size_t length)
{
	static atomic_bool told;
	long copied =
		syscall(call, (long)pid, here, (long)here_count, there, (long)there_count, 0L);

	if (copied < 0 && (errno == EPERM || errno == ENOSYS) && !atomic_exchange(&told, true))
		sim_log("cannot copy between processes: %m; a seccomp filter or kernel.yama.ptrace_scope above 1 forbids it");
	return (size_t)copied == length;
}

static bool has_null_piece(const struct iovec *pieces, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (!pieces[i].iov_base && pieces[i].iov_len)
			return true;
	return false;
}

bool copy_to(const struct node *node, const struct iovec *there, unsigned there_count,
	     const struct iovec *here, unsigned here_count, size_t length)
{
	struct iovec pieces[MAX_PIECES];
	unsigned count = 0;

	if (!length || has_null_piece(there, there_count))
		return true;
	for (size_t left = length; left && count < there_count; count++) {
		pieces[count] =
			(struct iovec){ there[count].iov_base, MIN(left, there[count].iov_len) };
		left -= pieces[count].iov_len;
	}
	/* Programs poll on the last byte, and the stores of one long copy can land in any order. */
	if (count && length > sizeof(uint64_t)) {
		struct iovec *last = &pieces[count - 1];

		pieces[count++] = (struct iovec){ (char *)last->iov_base + --last->iov_len, 1 };
	}
	return transfer(SYS_process_vm_writev, node->pid, here, here_count, pieces, count, length);
}

bool copy_from(const struct node *node, const struct iovec *there, const struct iovec *here,
	       unsigned here_count)
{
	if (!there->iov_len || has_null_piece(here, here_count))
		return true;
	return transfer(SYS_process_vm_readv, node->pid, here, here_count, there, 1,
			there->iov_len);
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

void *copy_zeros(void)
{
	static void *zeros = MAP_FAILED;

	if (zeros == MAP_FAILED)
		zeros = mmap(NULL, MAX_MESSAGE_BYTES, PROT_READ,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return zeros == MAP_FAILED ? NULL : zeros;
}
