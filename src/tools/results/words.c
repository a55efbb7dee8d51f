#include "tools/results/words.h"

#include "base/compiler.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct words number_words(double number, const char *unit)
{
	struct words words = { "-" };
	int decimals = number > 0 ? (int)fmin(fmax(2 - floor(log10(number)), 1), 9) : 0;

	if (isfinite(number))
		snprintf(words.text, sizeof(words.text), "%.*f%s%s", number >= 1000 ? 0 : decimals,
			 number, *unit ? " " : "", unit);
	return words;
}

struct words size_words(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB" };
	struct words words;
	size_t unit = 0;

	for (; bytes && bytes % 1024 == 0 && unit + 1 < ARRAY_LENGTH(units); unit++)
		bytes /= 1024;
	snprintf(words.text, sizeof(words.text), "%" PRIu64 " %s", bytes, units[unit]);
	return words;
}

struct words bandwidth_words(double bytes_per_s)
{
	double bits_per_s = bytes_per_s * 8;

	return bits_per_s < 1e8 ? number_words(bits_per_s / 1e6, "Mb/s")
				: number_words(bits_per_s / 1e9, "Gb/s");
}

static struct words time_words(double ns)
{
	if (ns >= 1e9)
		return number_words(ns / 1e9, "s");
	return ns >= 1e6 ? number_words(ns / 1e6, "ms") : number_words(ns / 1e3, "us");
}

struct words figure_words(double figure, bool latency)
{
	return latency ? time_words(figure) : bandwidth_words(figure);
}

struct words change_words(double share)
{
	struct words words = { ">+999%" };

	if (share < 9.99)
		snprintf(words.text, sizeof(words.text), "%+.1f%%",
			 round(share * 1000) / 10 + 0.0 /* no "-0.0" */);
	return words;
}

struct words count_words(size_t count, const char *noun)
{
	struct words words;

	snprintf(words.text, sizeof(words.text), "%zu %s%s", count, noun, count == 1 ? "" : "s");
	return words;
}
