#pragma once

#include <stddef.h>
#include <stdint.h>

/* Figures as people read them. Returned by value, so that a call can be an argument of printf. */

struct words {
	char text[48];
};

/* With three or four significant digits; "-" unless it is finite. */
struct words number_words(double number, const char *unit);

struct words size_words(uint64_t bytes);
struct words bandwidth_words(double bytes_per_s);
struct words figure_words(double figure, bool latency);

/* A share as a signed percentage. */
struct words change_words(double share);

/* As in "1 case" and "2 cases". */
struct words count_words(size_t count, const char *noun);
