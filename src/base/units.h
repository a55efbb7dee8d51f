#pragma once

#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define GIGABIT_BYTES (1e9 / 8)

static inline double seconds_from_ns(uint64_t ns)
{
	return (double)ns / (double)NS_PER_S;
}
