#pragma once

#include <stdint.h>

/* What both ends must agree on. Between two of ours, the client decides it. */

enum test {
	TEST_WRITE_BW,
	TEST_READ_BW,
	TEST_SEND_BW,
	TEST_ATOMIC_BW,
	TEST_WRITE_LAT,
	TEST_READ_LAT,
	TEST_SEND_LAT,
	TEST_ATOMIC_LAT,
	TEST_RAW_BW,
	TEST_RAW_LAT,
	TEST_RAW_BURST_LAT,
	TEST_RAW_FS_RATE,
	TEST_ANY, /* a server that runs whichever of the first eight its client asks for */
};

enum verb {
	VERB_WRITE,
	VERB_READ,
	VERB_SEND,
	VERB_ATOMIC
};

enum transport {
	TRANSPORT_RC,
	TRANSPORT_UC,
	TRANSPORT_UD,
	TRANSPORT_RAW,
	TRANSPORT_XRC,
	TRANSPORT_DC,
	TRANSPORT_SRD,
};

enum atomic_kind {
	ATOMIC_COMPARE_SWAP,
	ATOMIC_FETCH_ADD
};

enum run_end {
	END_BY_COUNT,
	END_BY_TIME,
	END_NEVER
};

#define MAX_SIZES 64

/* The destination QP number of every multicast packet. */
#define GROUP_QPN 0xffffff

struct workload {
	enum test test;
	enum verb verb;
	bool latency; /* else bandwidth */
	enum transport transport;
	enum atomic_kind atomic_kind;
	bool immediate;

	bool sweep; /* -a */
	uint32_t size_count;
	uint32_t sizes[MAX_SIZES];
	uint32_t repeats;

	enum run_end end;
	uint64_t iterations;  /* for each QP and size */
	uint64_t duration_ns; /* with END_NEVER, the period of the rows */
	uint64_t margin_ns;

	uint32_t qps; /* connections: -q, doubled by -O, and never by XRC or DC */
	bool bidirectional;
	bool reversed;
	bool dual_port;
	bool multicast;
	bool validate;
	bool warm_up;

	uint64_t gap_ns;	  /* --latency_gap */
	double schedule_per_s;	  /* --rate; 0 for a closed loop */
	bool poisson;		  /* --poisson */
	uint32_t load_size_bytes; /* --load: a background stream of writes; 0 for none */
};

const char *test_program_name(enum test test);
const char *transport_name(enum transport transport);
enum verb test_verb(enum test test);
bool transport_carries(enum transport transport, enum verb verb);

static inline bool test_is_raw(enum test test)
{
	return test >= TEST_RAW_BW && test <= TEST_RAW_FS_RATE;
}

uint32_t workload_largest_size(const struct workload *workload);

static inline bool workload_is_last_run(const struct workload *workload, uint32_t index)
{
	return index + 1 == workload->size_count * workload->repeats;
}

/* Whether each message uses up a receive at the other end. */
static inline bool workload_is_two_sided(const struct workload *workload)
{
	return workload->verb == VERB_SEND || workload->immediate;
}

static inline bool workload_is_ping_pong(const struct workload *workload)
{
	return workload->latency && (workload->verb == VERB_SEND || workload->verb == VERB_WRITE);
}

/* Whether the CPU learns of a message by watching its last byte. */
static inline bool workload_polls_memory(const struct workload *workload)
{
	return workload_is_ping_pong(workload) && !workload_is_two_sided(workload);
}

static inline bool transport_is_lossy(enum transport transport)
{
	return transport == TRANSPORT_UC || transport == TRANSPORT_UD || transport == TRANSPORT_RAW;
}

/* Whether a message may be lost, and the target can count those that are not. */
static inline bool workload_counts_loss(const struct workload *workload)
{
	return transport_is_lossy(workload->transport) && workload_is_two_sided(workload);
}
