/* Delays, faults and --null. The numbers here match the options in test_sim.py. */
#include "fixture.h"

#include <sched.h>

enum {
	MS = 1000000,
	SAMPLES = 21
};

static uint64_t read_ns(struct end *end, uint32_t length)
{
	uint64_t start_ns = clock_ns();

	run(end, IBV_WR_RDMA_READ, length, IBV_WC_SUCCESS);
	return clock_ns() - start_ns;
}

/* --device sim0 --latency 100us,2ms: it applies to requests to the device too. */
CASE(latency_cycles)
{
	struct pair pair = pair_open((struct wishes){});

	for (struct end *end = &pair.a; end; end = end == &pair.a ? &pair.b : nullptr) {
		int prompt = 0;

		for (int i = 0; i < SAMPLES; i++) {
			uint64_t short_ns = read_ns(end, 8);

			assert_true(short_ns >= MS / 10);
			assert_true(read_ns(end, 8) >= 2 * MS);
			prompt += short_ns < MS;
		}
		assert_true(prompt > 0);
	}
	pair_close(&pair);
}

/* --stall 2:30ms */
CASE(stall_holds_data_back_and_needs_no_poll)
{
	struct pair pair = pair_open((struct wishes){});
	uint64_t start_ns = clock_ns();

	post(&pair.a, IBV_WR_RDMA_WRITE, 1, 0);
	assert_int_equal(pair.b.buffer[0], 1);
	post(&pair.a, IBV_WR_RDMA_WRITE, 2, 0);
	post(&pair.a, IBV_WR_RDMA_WRITE, 3, 0);
	while (!__atomic_load_n(&pair.b.buffer[2], __ATOMIC_ACQUIRE))
		sched_yield();
	assert_true(clock_ns() - start_ns >= 30 * MS);
	pair_close(&pair);
}

/* --rate 8Mbps, which is a byte a microsecond. */
CASE(rate_is_shared_by_a_ports_qps)
{
	struct pair one = pair_open((struct wishes){}), two = pair_open((struct wishes){});
	uint64_t start_ns = clock_ns();

	post(&one.a, IBV_WR_RDMA_WRITE, 10000, 0);
	run(&two.a, IBV_WR_RDMA_WRITE, 10000, IBV_WC_SUCCESS);
	assert_true(clock_ns() - start_ns >= 20 * MS);
	assert_true(read_ns(&one.a, 10000) >= 10 * MS);
	pair_close(&one);
	pair_close(&two);
}

CASE(ethernet_pacing_limits_a_qp)
{
	struct pair pair = pair_open((struct wishes){ .type = IBV_QPT_RAW_PACKET });
	uint64_t start_ns = clock_ns();

	assert_int_equal(ibv_modify_qp_rate_limit(
				 pair.a.qp, &(struct ibv_qp_rate_limit_attr){ .rate_limit = 800 }),
			 0);
	run(&pair.a, IBV_WR_SEND, 1000, IBV_WC_SUCCESS);
	assert_true(clock_ns() - start_ns >= 10 * MS);
	pair_close(&pair);
}

static void send_many(struct wishes wishes)
{
	struct pair pair = pair_open(wishes);
	struct ibv_wc wc;

	for (int i = 0; i < 300; i++) {
		post_receive(&pair.b, BUFFER_BYTES);
		run(&pair.a, IBV_WR_SEND, 8, IBV_WC_SUCCESS);
		ibv_poll_cq(pair.b.cq, 1, &wc);
	}
	pair_close(&pair);
}

/* The caller reads what arrived from the statistics. */
CASE(count_rc)
{
	send_many((struct wishes){});
}

CASE(count_ud)
{
	send_many((struct wishes){ .type = IBV_QPT_UD });
}

/* --device sim1 --drop all */
CASE(cut_device_is_unreachable_both_ways)
{
	struct pair pair = pair_open((struct wishes){});
	uint64_t start_ns = clock_ns();

	run(&pair.a, IBV_WR_RDMA_WRITE, 8, IBV_WC_RETRY_EXC_ERR);
	assert_true(clock_ns() - start_ns >= 4 * (4096 << 8));
	run(&pair.b, IBV_WR_RDMA_WRITE, 8, IBV_WC_RETRY_EXC_ERR);
	pair_close(&pair);
}

/* --corrupt 2:5, which each device counts for itself. */
CASE(corrupt_inverts_one_byte_once)
{
	struct pair pair = pair_open((struct wishes){});

	for (struct end *end = &pair.a; end; end = end == &pair.a ? &pair.b : nullptr) {
		for (int request = 1; request <= 3; request++) {
			run(end, end == &pair.a ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, 8,
			    IBV_WC_SUCCESS);
			for (int i = 0; i < 8; i++)
				assert_int_equal(pair.b.buffer[i],
						 (i + 1) ^ (request == 2 && i == 5 ? 0xff : 0));
		}
	}
	pair_close(&pair);
}

static void expect_link_down(struct pair *pair)
{
	struct ibv_port_attr port;

	expect_event(&pair->a, IBV_EVENT_PORT_ERR);
	ibv_query_port(pair->a.context, 1, &port);
	assert_int_equal(port.state, IBV_PORT_DOWN);
	run(&pair->b, IBV_WR_RDMA_WRITE, 8, IBV_WC_RETRY_EXC_ERR);
	pair_close(pair);
}

/* --link-down 2 */
CASE(link_goes_down_by_count)
{
	struct pair pair = pair_open((struct wishes){});

	run(&pair.a, IBV_WR_RDMA_WRITE, 8, IBV_WC_SUCCESS);
	run(&pair.a, IBV_WR_RDMA_WRITE, 8, IBV_WC_SUCCESS);
	run(&pair.a, IBV_WR_RDMA_WRITE, 8, IBV_WC_RETRY_EXC_ERR);
	expect_link_down(&pair);
}

/* --device sim0 --link-down 20ms */
CASE(link_goes_down_by_time)
{
	uint64_t start_ns = clock_ns();
	struct pair pair = pair_open((struct wishes){});

	expect_link_down(&pair);
	assert_true(clock_ns() - start_ns >= 20 * MS);
}

static void messages_are_counted(struct wishes wishes, enum ibv_wr_opcode opcode)
{
	static const uint32_t lengths[] = { 8, 8, 8, 100, 0, 0, 8 };
	const size_t count = sizeof(lengths) / sizeof(*lengths);
	struct pair pair = pair_open(wishes);

	for (size_t i = 0; i < count; i++)
		assert_int_equal(
			post(&pair.a, opcode, lengths[i], i + 1 == count ? IBV_SEND_SIGNALED : 0),
			0);
	expect(&pair.a, IBV_WC_SUCCESS);
	for (size_t i = 0; i < count; i++) {
		struct ibv_wc wc;

		post_receive(&pair.b, 1000 + i);
		wc = expect(&pair.b, IBV_WC_SUCCESS);
		assert_int_equal(wc.wr_id, 1000 + i);
		assert_int_equal(wc.byte_len, lengths[i] + (pair.a.ah ? GRH_BYTES : 0));
		assert_int_equal(wc.opcode,
				 opcode == IBV_WR_SEND ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
	}
	post_receive(&pair.b, 8);
	expect_nothing(&pair.b);
	assert_int_equal(pair.b.buffer[0], 0);

	/* An unsignalled ping shows once its sender looks for the reply. */
	post_receive(&pair.a, 8);
	post(&pair.a, opcode, 8, 0);
	expect_nothing(&pair.a);
	expect(&pair.b, IBV_WC_SUCCESS);
	pair_close(&pair);
}

CASE(null_counts_messages_and_their_lengths)
{
	for (int extended = 0; extended < 2; extended++) {
		messages_are_counted((struct wishes){ .extended = extended }, IBV_WR_SEND);
		messages_are_counted((struct wishes){ .extended = extended },
				     IBV_WR_RDMA_WRITE_WITH_IMM);
		messages_are_counted((struct wishes){ .extended = extended, .type = IBV_QPT_UD },
				     IBV_WR_SEND);
	}
}

CASE(null_carries_a_write_ping_pong_but_no_stream)
{
	for (int extended = 0; extended < 2; extended++) {
		struct pair pair = pair_open((struct wishes){ .extended = extended });

		for (int i = 1; i <= 100; i++) {
			struct end *from = i % 2 ? &pair.a : &pair.b,
				   *to = i % 2 ? &pair.b : &pair.a;

			from->buffer[999] = i;
			run(from, IBV_WR_RDMA_WRITE, 1000, IBV_WC_SUCCESS);
			assert_int_equal(to->buffer[999], i);
		}
		for (int i = 1; i <= 100; i++) {
			pair.a.buffer[999] = i;
			run(&pair.a, IBV_WR_RDMA_WRITE, 1000, IBV_WC_SUCCESS);
		}
		assert_in_range(pair.b.buffer[999], 1, 3);
		pair_close(&pair);
	}
}

CASE(null_raises_events)
{
	for (int extended = 0; extended < 2; extended++) {
		struct pair pair =
			pair_open((struct wishes){ .extended = extended, .events = true });

		post_receive(&pair.b, 8);
		ibv_req_notify_cq(pair.a.cq, 0);
		ibv_req_notify_cq(pair.b.cq, 0);
		post(&pair.a, IBV_WR_SEND, 8, IBV_SEND_SIGNALED);
		for (struct end *end = &pair.a; end; end = end == &pair.a ? &pair.b : nullptr) {
			struct ibv_cq *cq;
			void *context;

			assert_int_equal(ibv_get_cq_event(end->channel, &cq, &context), 0);
			ibv_ack_cq_events(cq, 1);
			expect(end, IBV_WC_SUCCESS);
		}
		pair_close(&pair);
	}
}
