#pragma once

#include "options/config.h"

/* An option is one row, which feeds the parser, --help, the man pages and shell completion. */

#define TEST_BIT(test) (1u << (test))
#define WRITE_TESTS (TEST_BIT(TEST_WRITE_BW) | TEST_BIT(TEST_WRITE_LAT))
#define READ_TESTS (TEST_BIT(TEST_READ_BW) | TEST_BIT(TEST_READ_LAT))
#define SEND_TESTS (TEST_BIT(TEST_SEND_BW) | TEST_BIT(TEST_SEND_LAT))
#define ATOMIC_TESTS (TEST_BIT(TEST_ATOMIC_BW) | TEST_BIT(TEST_ATOMIC_LAT))
#define IB_TESTS (WRITE_TESTS | READ_TESTS | SEND_TESTS | ATOMIC_TESTS)
#define IB_BANDWIDTH_TESTS                                                                         \
	(TEST_BIT(TEST_WRITE_BW) | TEST_BIT(TEST_READ_BW) | TEST_BIT(TEST_SEND_BW) |               \
	 TEST_BIT(TEST_ATOMIC_BW))
#define IB_LATENCY_TESTS (IB_TESTS & ~IB_BANDWIDTH_TESTS)
#define RAW_TRAFFIC_TESTS                                                                          \
	(TEST_BIT(TEST_RAW_BW) | TEST_BIT(TEST_RAW_LAT) | TEST_BIT(TEST_RAW_BURST_LAT))
#define RAW_TESTS (RAW_TRAFFIC_TESTS | TEST_BIT(TEST_RAW_FS_RATE))
#define ALL_TESTS (IB_TESTS | RAW_TESTS)
#define TRAFFIC_TESTS (IB_TESTS | RAW_TRAFFIC_TESTS)
#define BANDWIDTH_TESTS (IB_BANDWIDTH_TESTS | TEST_BIT(TEST_RAW_BW))
#define LATENCY_TESTS (ALL_TESTS & ~BANDWIDTH_TESTS)
#define STREAM_TESTS (BANDWIDTH_TESTS | TEST_BIT(TEST_RAW_BURST_LAT))

enum option_scope {
	SCOPE_LOCAL,	 /* never sent, and never taken from a client */
	SCOPE_INHERITED, /* a server that was not given it takes its client's */
	SCOPE_WORKLOAD,	 /* the client decides */
};

/* Who had the name first, and so keeps its abbreviations. */
enum option_origin {
	ORIGIN_OLD_STOCK, /* 6.06 */
	ORIGIN_OLD_STOCK_ONLY,
	ORIGIN_NEW_STOCK,
	ORIGIN_OURS,
};

struct choice {
	const char *name; /* nullptr ends the list */
	int value;
};

struct option_row {
	const char *name;
	const char *alias;
	char key;
	const char *argument; /* its name in the help; nullptr for a flag */
	const char *implied;  /* makes the argument optional, and stands in for it */

	const struct value_type *type; /* nullptr for an option that stores nothing */
	size_t at, bytes;
	double min, max;
	uint64_t unit_ns; /* of a time without a suffix */
	const struct choice *choices;
	const char *preset;	   /* parsed when the option is not given */
	const char *default_words; /* describes a default that depends on something else */

	unsigned int tests; /* where it has an effect */
	bool strict;	    /* elsewhere it is refused, where others get a warning */
	enum option_scope scope;
	enum {
		SERVED_UNLESS_WORKLOAD,
		SERVED_ALWAYS,
		SERVED_NEVER
	} served;	     /* whether TEST_ANY takes it */
	const char *follows; /* inherited from the side that gives this other option */
	enum option_origin origin;
	const char *help; /* with no `tests`: why it has no effect, or is refused */
};

#define OPTION_FIELD(type, member)                                                                 \
	.at = offsetof(type, member), .bytes = sizeof(((type *)0)->member)

#define VALUE_BYTES 1024

struct value_type {
	bool (*parse)(const struct option_row *row, const char *text, void *field);
	/* What it takes: either fixed words, or a function of the row's range. */
	const char *expects;
	void (*describe)(const struct option_row *row, char text[VALUE_BYTES]);
	/* Optional. False if the field holds nothing that one could type. */
	bool (*format)(const struct option_row *row, const void *field, char text[VALUE_BYTES]);
	bool verbatim; /* not trimmed, and the field points into argv */
};

extern const struct value_type value_flag;    /* bool */
extern const struct value_type value_integer; /* any width, as are the next two */
extern const struct value_type value_size;
extern const struct value_type value_choice;
extern const struct value_type value_time;    /* uint64_t, in ns, as are min and max */
extern const struct value_type value_decimal; /* double */
extern const struct value_type value_text;    /* const char * */
extern const struct value_type value_path;    /* the same, completed as a file name */
