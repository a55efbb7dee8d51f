#pragma once

#include <stddef.h>

/* GPU libraries are loaded when asked for, so that one binary serves hosts with and without them.
 */

struct library_call {
	const char *symbol;
	size_t offset; /* of its pointer in the table */
	bool optional;
};

struct library {
	const char *option;	  /* that needs it */
	const char *provider;	  /* what to install */
	const char *const *files; /* to try in turn, up to a nullptr */
	const struct library_call *calls;
	size_t call_count;
};

/* Fills a table of function pointers. The library stays loaded: GPU runtimes leave threads. */
int library_load(const struct library *library, void *table);
