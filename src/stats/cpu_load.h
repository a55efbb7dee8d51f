#pragma once

#include "stats/result.h"

struct cpu_times {
	uint64_t busy_jiffies, idle_jiffies;
	uint64_t process_ns, wall_ns;
};

/* The machine's share stays 0 where /proc/stat cannot be read. */
struct cpu_times cpu_times_now(void);

struct cpu_load cpu_load_between(const struct cpu_times *from, const struct cpu_times *to);
