/* How fast --data_validation fills and checks a buffer, beside memcpy. */
#include "base/units.h"
#include "base/wait.h"
#include "traffic/pattern.h"

#include <stdio.h>
#include <string.h>

#define LARGEST_BYTES (256 * MIB)
#define TOTAL_BYTES (4 * GIB)

enum work {
	COPY,
	FILL,
	CHECK
};

static uint8_t source[LARGEST_BYTES], target[LARGEST_BYTES];

/* Returns 0 if a check finds what the fill before it did not write. */
static double mib_per_s(enum work work, size_t bytes)
{
	const struct pattern pattern = pattern_of(1, 1);
	uint64_t began_ns = monotonic_ns();

	for (uint64_t done = 0; done < TOTAL_BYTES; done += bytes) {
		if (work == COPY)
			memcpy(target, source, bytes);
		else if (work == FILL)
			pattern_fill(pattern, target, bytes);
		else if (pattern_find_wrong(pattern, target, 0, bytes) != bytes)
			return 0;
		__asm__ volatile("" : : "r"(target) : "memory");
	}
	return (double)TOTAL_BYTES / MIB / seconds_from_ns(monotonic_ns() - began_ns);
}

int main(void)
{
	memset(source, 1, sizeof(source));
	memset(target, 1, sizeof(target));
	puts("| Buffer | memcpy | Fill | Check |\n|---|---|---|---|");
	for (size_t bytes = 64 * KIB; bytes <= LARGEST_BYTES; bytes *= 64) {
		double copy = mib_per_s(COPY, bytes), fill = mib_per_s(FILL, bytes);

		printf("| %zu KiB | %.0f MiB/s | %.2f x | %.2f x |\n", (size_t)(bytes / KIB), copy,
		       fill / copy, mib_per_s(CHECK, bytes) / copy);
	}
	return 0;
}
