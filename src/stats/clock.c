#include "stats/clock.h"

#if defined(__x86_64__)

#include <cpuid.h>

#define CPUID_POWER_MANAGEMENT 0x80000007
#define CPUID_INVARIANT_COUNTER (1U << 8)

bool clock_counter_is_invariant;

static void choose_counter(void)
{
	unsigned int eax, ebx, ecx, edx;

	clock_counter_is_invariant = __get_cpuid(CPUID_POWER_MANAGEMENT, &eax, &ebx, &ecx, &edx) &&
				     (edx & CPUID_INVARIANT_COUNTER);
}

#else

static void choose_counter(void)
{
}

#endif

struct instant {
	uint64_t ticks;
	uint64_t ns;
};

static struct instant origin;

/* Keeps the tightest of a few readings, so that an interrupt between the clocks does no harm. */
static struct instant read_both_clocks(void)
{
	uint64_t tightest = UINT64_MAX;
	struct instant best = {};

	for (int attempt = 0; attempt < 5; attempt++) {
		uint64_t before = clock_ticks();
		uint64_t ns = monotonic_ns();
		uint64_t gap = clock_ticks() - before;

		if (gap < tightest) {
			tightest = gap;
			best = (struct instant){ before + gap / 2, ns };
		}
	}
	return best;
}

void clock_start(void)
{
	choose_counter();
	origin = read_both_clocks();
}

double clock_ticks_per_ns(void)
{
	struct instant now = read_both_clocks();

	return (double)(now.ticks - origin.ticks) / (double)(now.ns - origin.ns);
}
