/* Verbs programs that check the simulator. tests/system/test_sim.py runs them with its options. */
#ifndef TESTS_SIM_FIXTURE_H
#define TESTS_SIM_FIXTURE_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

enum {
	DEPTH = 8,
	BUFFER_BYTES = 16384,
	QKEY = 0x1111,
	PSN = 77,
	GRH_BYTES = 40,
	IMM_DATA = 0x1234
};
enum {
	FULL_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
		      IBV_ACCESS_REMOTE_ATOMIC
};

/* One QP and all that it needs. */
struct end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct ibv_ah *ah;
	uint8_t *buffer;
	/* Where its requests go. */
	uint32_t remote_qpn, rkey;
	uint64_t remote_addr;
};

/* `a` is on sim0 and `b` on sim1. */
struct pair {
	struct end a, b;
};

struct wishes {
	enum ibv_qp_type type; /* RC if 0 */
	bool events;
	bool extended;
	bool no_rnr_retry;
	uint32_t psn_error;
};

void end_open(struct end *end, int device, struct wishes wishes);
void end_connect(struct end *end, int remote_device, struct wishes wishes);
void end_close(struct end *end);
/* Connects the two, and fills a's buffer with a pattern. */
struct pair pair_open(struct wishes wishes);
void pair_close(struct pair *pair);

/* From the start of the buffer, with whichever interface the QP has. */
int post(struct end *end, enum ibv_wr_opcode opcode, uint32_t length, unsigned flags);
int post_receive(struct end *end, uint32_t length);
/* Waits for the next completion, and checks its status. */
struct ibv_wc expect(struct end *end, enum ibv_wc_status status);
void expect_nothing(struct end *end);
void expect_event(struct end *end, enum ibv_event_type type);
/* Posts a signalled request and waits for it. */
void run(struct end *end, enum ibv_wr_opcode opcode, uint32_t length, enum ibv_wc_status status);
uint64_t clock_ns(void);

/* Defines a case, which main() finds by its name. */
void case_add(const char *name, CMUnitTestFunction function);
#define CASE(name)                                                                                 \
	static void name(void **state);                                                            \
	[[gnu::constructor]] static void add_##name(void)                                          \
	{                                                                                          \
		case_add(#name, name);                                                             \
	}                                                                                          \
	static void name(void **)

#endif
