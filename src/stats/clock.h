#pragma once

#include "base/wait.h"

#include <stdint.h>

/* Ticks come from the invariant cycle counter where there is one, and are nanoseconds elsewhere. */

#if defined(__x86_64__)

extern bool clock_counter_is_invariant;

static inline uint64_t clock_ticks(void)
{
	return __builtin_expect(clock_counter_is_invariant, 1) ? __builtin_ia32_rdtsc()
							       : monotonic_ns();
}

#elif defined(__aarch64__)

static inline uint64_t clock_ticks(void)
{
	uint64_t ticks;

	/* Without the barrier, the read may be hoisted above the poll that it times. */
	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

#else

static inline uint64_t clock_ticks(void)
{
	return monotonic_ns();
}

#endif

/* Call once, as early as possible: the scale is taken over all the time since. */
void clock_start(void);

/* The scale against CLOCK_MONOTONIC from clock_start() until now. */
double clock_ticks_per_ns(void);
