#include "stats/cpu_load.h"

#include "base/units.h"
#include "base/wait.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The columns of the first line of /proc/stat; guest time is already in user and nice. */
enum {
	USER,
	NICE,
	SYSTEM,
	IDLE,
	IOWAIT,
	IRQ,
	SOFTIRQ,
	STEAL,
	COLUMNS
};

static void read_machine_times(struct cpu_times *times)
{
	int fd = open("/proc/stat", O_RDONLY | O_CLOEXEC);
	char line[256] = "";
	char *next = line + strlen("cpu");

	if (fd < 0)
		return;
	bool has_line = read(fd, line, sizeof(line) - 1) > 0;

	close(fd);
	for (int column = 0; has_line && column < COLUMNS; column++) {
		uint64_t jiffies = strtoull(next, &next, 10);

		if (column == IDLE || column == IOWAIT)
			times->idle_jiffies += jiffies;
		else
			times->busy_jiffies += jiffies;
	}
}

struct cpu_times cpu_times_now(void)
{
	struct cpu_times times = { .wall_ns = monotonic_ns() };
	struct timespec process;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &process);
	times.process_ns = (uint64_t)process.tv_sec * NS_PER_S + (uint64_t)process.tv_nsec;
	read_machine_times(&times);
	return times;
}

static double percent_of(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : 0;
}

struct cpu_load cpu_load_between(const struct cpu_times *from, const struct cpu_times *to)
{
	double busy = (double)to->busy_jiffies - (double)from->busy_jiffies;
	double idle = (double)to->idle_jiffies - (double)from->idle_jiffies;

	return (struct cpu_load){
		.machine_percent = percent_of(busy, busy + idle),
		.process_percent = percent_of((double)(to->process_ns - from->process_ns),
					      (double)(to->wall_ns - from->wall_ns)),
	};
}
