#include "gpu.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_ALLOCATIONS 64
#define MISALIGNMENT 512

/* The caller gets start - MISALIGNMENT, and can use what lies from `start` on. */
struct allocation {
	uint8_t *reserved, *start, *inside;
	size_t bytes;
	int fd;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocation allocations[MAX_ALLOCATIONS];
static atomic_int alive;

bool gpu_is_told(const char *word)
{
	const char *orders = getenv("GPU_STANDIN");

	return orders && strcmp(orders, word) == 0;
}

int gpu_call(const char *format, ...)
{
	int fd = open("gpu-calls", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	va_list arguments;
	char line[128];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	dprintf(fd, "%s\n", line);
	close(fd);
	line[strcspn(line, " ")] = '\0';
	return gpu_is_told(line) ? GPU_REFUSED : 0;
}

void gpu_count_object(int change)
{
	alive += change;
}

[[gnu::destructor]] static void report_alive(void)
{
	gpu_call("alive %d", alive);
}

static struct allocation map(size_t bytes, int protection)
{
	struct allocation made = { .bytes = bytes, .fd = memfd_create("gpu", MFD_CLOEXEC) };

	made.reserved = mmap(nullptr, bytes + 2UL * GPU_PAGE, PROT_NONE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	made.start = made.reserved + 2UL * GPU_PAGE - (uintptr_t)made.reserved % GPU_PAGE;
	made.inside = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, made.fd, 0);
	if (made.reserved == MAP_FAILED || made.inside == MAP_FAILED ||
	    ftruncate(made.fd, (off_t)bytes) ||
	    mmap(made.start, bytes, protection, MAP_SHARED | MAP_FIXED, made.fd, 0) == MAP_FAILED)
		abort();
	memset(made.inside, 0xa5, bytes);
	return made;
}

uint64_t gpu_allocate(size_t bytes, bool cpu_may_touch)
{
	uint64_t address = 0;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < MAX_ALLOCATIONS && !address; i++) {
		if (allocations[i].start)
			continue;
		allocations[i] = map(bytes - MISALIGNMENT,
				     cpu_may_touch ? PROT_READ | PROT_WRITE : PROT_NONE);
		address = (uintptr_t)allocations[i].start - MISALIGNMENT;
		alive++;
	}
	pthread_mutex_unlock(&lock);
	return address;
}

static struct allocation *find(uint64_t address, size_t bytes)
{
	struct allocation *found = nullptr;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < MAX_ALLOCATIONS; i++) {
		uint64_t start = (uintptr_t)allocations[i].start;

		if (start && address >= start && address + bytes <= start + allocations[i].bytes)
			found = &allocations[i];
	}
	pthread_mutex_unlock(&lock);
	return found;
}

int gpu_release(uint64_t address)
{
	struct allocation *found = find(address + MISALIGNMENT, 1);

	if (!found || (uintptr_t)found->start != address + MISALIGNMENT)
		return GPU_REFUSED;
	pthread_mutex_lock(&lock);
	munmap(found->reserved, found->bytes + 2UL * GPU_PAGE);
	munmap(found->inside, found->bytes);
	close(found->fd);
	*found = (struct allocation){};
	alive--;
	pthread_mutex_unlock(&lock);
	return 0;
}

uint8_t *gpu_reach(uint64_t address, size_t bytes)
{
	const struct allocation *found = find(address, bytes);

	return found ? found->inside + (address - (uintptr_t)found->start) : nullptr;
}

int gpu_export(uint64_t address, size_t bytes, uint64_t *offset)
{
	const struct allocation *found = find(address, bytes);

	if (!found || (address | bytes) % GPU_PAGE)
		return -1;
	*offset = address - (uintptr_t)found->start;
	return dup(found->fd);
}
