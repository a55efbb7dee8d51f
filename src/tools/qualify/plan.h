#pragma once

#include "base/compiler.h"
#include "options/tool.h"

#include <limits.h>

#define MAX_CASES 100000

/* A line of the plan, with those that continue it, or an option of the command line. */
struct plan_key {
	struct plan_key *next;
	const struct option_row *row;
	unsigned int line; /* 0 on the command line */
	char *text;
	size_t text_length;
	size_t choice_count;
	struct plan_choice {
		const char *text;
		char *word;		  /* for the program's argv; nullptr if there is none */
		uint64_t number;	  /* for the keys that are not passed on */
		enum transport transport; /* RC, but for a choice of `connection` */
	} *choices;
	struct plan_key *earlier, *later; /* the two that it joins; nullptr for a key as written */
	bool applies, warned, said_replaced;
};

struct plan_section {
	struct plan_section *next;
	const char *name;
	unsigned int line;
	struct plan_key *keys;
};

struct plan_case {
	struct plan_case *next;
	const struct plan_section *section;
	const char *name;
	enum test test;
	char **argv; /* ends with nullptr */
	int argc;
	uint32_t repeats;
	uint64_t limit_ns;
	struct control_config control;
};

/* Zeroed, it is closed. */
struct plan {
	const char *name;
	char path[PATH_MAX];
	const char *host; /* may be nullptr with --loopback */
	bool loopback;
	struct plan_section *sections;
	struct plan_section overrides; /* from the command line */
	struct plan_case *cases;
	size_t case_count, run_count; /* the second counts each repeat */
	uint32_t rounds;
	struct plan_block *blocks;
};

/* The keys that are no option of the programs. */
extern const struct option_row plan_test_key, plan_timeout_key;

/* Each of these reports every mistake that it finds, by file and line. */

/* `name` is a file's or a shipped plan's. Fills `path`. */
int plan_find(struct plan *plan, const char *name);

/* Fills `sections`, as far as the keys' text. */
int plan_read(struct plan *plan);

/* Cuts every key's text into its choices, and checks each. */
int plan_check_values(struct plan *plan);

/* Multiplies the sections out into `cases`, and checks each as its program would. */
int plan_expand(struct plan *plan);

void plan_close(struct plan *plan);

/* Whether the key is acted on here, and not passed to the program. */
bool plan_key_is_own(const struct option_row *row);

/*
 * The key that holds where `later` comes after `earlier`, both of one option: mostly `later`, but
 * latency limits add up, statistic by statistic. nullptr on failure.
 */
struct plan_key *plan_override(struct plan *plan, struct plan_key *earlier, struct plan_key *later);

/* nullptr if there is no such key. */
const struct option_row *plan_find_key(const char *name);

/* The case as one would type it into a shell. Release it with free(); nullptr on failure. */
char *plan_case_command(const struct plan_case *one);

/* These live as long as the plan, and are nullptr on failure. The first is zeroed. */
void *plan_allocate(struct plan *plan, size_t count, size_t element_bytes);
char *plan_format(struct plan *plan, const char *format, ...) PRINTF_LIKE(2, 3);

struct plan_key *plan_add_key(struct plan *plan, struct plan_section *section,
			      const struct option_row *row, unsigned int line);
int plan_key_append(struct plan_key *key, const char *text);

/* Has what is logged from now on name that line; 0 is the program itself. */
void plan_point_at(const struct plan *plan, unsigned int line);
