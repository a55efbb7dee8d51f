/* What a correct program can rely on. */
#include "fixture.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

static void verbs_move_bytes(struct wishes wishes)
{
	static const uint32_t lengths[] = { 0, 1, 2, 63, 1025, BUFFER_BYTES - 1 };
	struct pair pair = pair_open(wishes);
	struct end *a = &pair.a, *b = &pair.b;

	for (size_t i = 0; i < sizeof(lengths) / sizeof(*lengths); i++) {
		uint32_t length = lengths[i];
		struct ibv_wc wc;

		memset(b->buffer, 0, BUFFER_BYTES);
		post_receive(b, BUFFER_BYTES);
		run(a, IBV_WR_SEND, length, IBV_WC_SUCCESS);
		assert_int_equal(expect(b, IBV_WC_SUCCESS).byte_len, length);
		assert_memory_equal(a->buffer, b->buffer, length);

		memset(b->buffer, 0, length);
		post_receive(b, 0);
		run(a, IBV_WR_RDMA_WRITE_WITH_IMM, length, IBV_WC_SUCCESS);
		wc = expect(b, IBV_WC_SUCCESS);
		assert_int_equal(wc.opcode, IBV_WC_RECV_RDMA_WITH_IMM);
		assert_int_equal(wc.imm_data, IMM_DATA);
		assert_memory_equal(a->buffer, b->buffer, length);

		memset(b->buffer, 0, length);
		run(b, IBV_WR_RDMA_READ, length, IBV_WC_SUCCESS);
		assert_memory_equal(a->buffer, b->buffer, length);
		assert_int_equal(b->buffer[length], 0);
	}
	pair_close(&pair);
}

CASE(any_verbs_move_bytes)
{
	verbs_move_bytes((struct wishes){});
}

CASE(connectx_verbs_move_bytes)
{
	verbs_move_bytes((struct wishes){ .extended = true });
}

CASE(any_atomics_return_the_old_value)
{
	struct pair pair = pair_open((struct wishes){});
	uint64_t *old = (uint64_t *)pair.a.buffer, *word = (uint64_t *)pair.b.buffer;

	run(&pair.a, IBV_WR_ATOMIC_CMP_AND_SWP, 8, IBV_WC_SUCCESS);
	assert_true(*old == 0 && *word == 0);
	run(&pair.a, IBV_WR_ATOMIC_FETCH_AND_ADD, 8, IBV_WC_SUCCESS);
	assert_true(*old == 0 && *word == 5);
	run(&pair.a, IBV_WR_ATOMIC_CMP_AND_SWP, 8, IBV_WC_SUCCESS);
	assert_true(*old == 5 && *word == 9);
	pair_close(&pair);
}

CASE(any_inline_data_is_taken_at_the_post)
{
	struct pair pair = pair_open((struct wishes){});

	assert_int_equal(post(&pair.a, IBV_WR_SEND, 64, IBV_SEND_INLINE), 0);
	pair.a.buffer[0] = 0;
	post_receive(&pair.b, 64);
	expect(&pair.b, IBV_WC_SUCCESS);
	assert_int_equal(pair.b.buffer[0], 1);
	assert_int_not_equal(post(&pair.a, IBV_WR_SEND, 65, IBV_SEND_INLINE), 0);
	pair_close(&pair);
}

CASE(any_datagram_can_be_answered)
{
	struct pair pair = pair_open((struct wishes){ .type = IBV_QPT_UD });
	struct ibv_wc wc;

	post_receive(&pair.b, BUFFER_BYTES);
	run(&pair.a, IBV_WR_SEND, 100, IBV_WC_SUCCESS);
	wc = expect(&pair.b, IBV_WC_SUCCESS);
	assert_int_equal(wc.byte_len, GRH_BYTES + 100);
	assert_memory_equal(pair.a.buffer, pair.b.buffer + GRH_BYTES, 100);
	ibv_destroy_ah(pair.b.ah);
	pair.b.ah = ibv_create_ah_from_wc(pair.b.pd, &wc, (struct ibv_grh *)pair.b.buffer, 1);
	assert_non_null(pair.b.ah);
	pair.b.remote_qpn = wc.src_qp;
	post_receive(&pair.a, BUFFER_BYTES);
	run(&pair.b, IBV_WR_SEND, 7, IBV_WC_SUCCESS);
	assert_int_equal(expect(&pair.a, IBV_WC_SUCCESS).byte_len, GRH_BYTES + 7);
	pair_close(&pair);
}

static void signal_ignore(int)
{
}

CASE(any_event_comes_once_for_each_arming)
{
	struct pair pair = pair_open((struct wishes){ .events = true });
	struct ibv_cq *cq;
	void *context;

	ibv_req_notify_cq(pair.b.cq, 0);
	for (int i = 0; i < 2; i++) {
		post_receive(&pair.b, 8);
		run(&pair.a, IBV_WR_SEND, 8, IBV_WC_SUCCESS);
	}
	assert_int_equal(ibv_get_cq_event(pair.b.channel, &cq, &context), 0);
	assert_ptr_equal(cq, pair.b.cq);
	ibv_ack_cq_events(cq, 1);

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = signal_ignore }, nullptr);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 10000 }, { 0, 10000 } }, nullptr);
	assert_int_equal(ibv_get_cq_event(pair.b.channel, &cq, &context), -1);
	assert_int_equal(errno, EINTR);
	setitimer(ITIMER_REAL, &(struct itimerval){}, nullptr);
	pair_close(&pair);
}

CASE(any_multicast_reaches_only_attached_qps)
{
	struct pair pair = pair_open((struct wishes){ .type = IBV_QPT_UD });
	struct ibv_ah_attr group = { .dlid = 0xc001,
				     .port_num = 1,
				     .is_global = 1,
				     .grh.dgid.raw = { 0xff, 0x12, [15] = 1 } };

	ibv_destroy_ah(pair.a.ah);
	pair.a.ah = ibv_create_ah(pair.a.pd, &group);
	pair.a.remote_qpn = 0xffffff;
	post_receive(&pair.a, BUFFER_BYTES);
	post_receive(&pair.b, BUFFER_BYTES);
	post_receive(&pair.b, BUFFER_BYTES);
	assert_int_equal(ibv_attach_mcast(pair.b.qp, &group.grh.dgid, group.dlid), 0);
	assert_int_equal(ibv_destroy_qp(pair.b.qp), EBUSY);
	run(&pair.a, IBV_WR_SEND, 8, IBV_WC_SUCCESS);
	assert_true(expect(&pair.b, IBV_WC_SUCCESS).wc_flags & IBV_WC_GRH);
	assert_int_equal(ibv_detach_mcast(pair.b.qp, &group.grh.dgid, group.dlid), 0);
	run(&pair.a, IBV_WR_SEND, 8, IBV_WC_SUCCESS);
	expect_nothing(&pair.a);
	expect_nothing(&pair.b);
	pair_close(&pair);
}

static void expect_write_lands(struct pair *pair, struct ibv_mr *mr, uint64_t address,
			       const void *backing)
{
	assert_non_null(mr);
	pair->a.rkey = mr->rkey;
	pair->a.remote_addr = address;
	pair->a.buffer[0]++;
	run(&pair->a, IBV_WR_RDMA_WRITE, 5000, IBV_WC_SUCCESS);
	assert_int_equal(ibv_dereg_mr(mr), 0);
	assert_memory_equal(pair->a.buffer, backing, 5000);
}

CASE(any_kind_of_memory_takes_writes)
{
	struct pair pair = pair_open((struct wishes){});
	struct ibv_pd *pd = pair.b.pd;
	int fd = memfd_create("gpu", 0), sized = ftruncate(fd, BUFFER_BYTES);
	char *gpu = mmap(nullptr, BUFFER_BYTES, PROT_NONE, MAP_SHARED, fd, 0);
	char *file = mmap(nullptr, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	char *view = mmap(nullptr, BUFFER_BYTES, PROT_READ, MAP_SHARED, fd, 0);
	char *heap = malloc(BUFFER_BYTES);
	uintptr_t odd = (uintptr_t)gpu + 3;

	assert_int_equal(sized, 0);
	expect_write_lands(&pair, ibv_reg_mr(pd, heap + 1, 9000, FULL_ACCESS), (uintptr_t)heap + 1,
			   heap + 1);
	expect_write_lands(&pair, ibv_reg_mr(pd, heap, 9000, FULL_ACCESS | IBV_ACCESS_ON_DEMAND),
			   (uintptr_t)heap, heap);
	expect_write_lands(&pair, ibv_reg_mr(pd, file, BUFFER_BYTES, FULL_ACCESS), (uintptr_t)file,
			   view);
	expect_write_lands(&pair, ibv_reg_mr(pd, gpu + 3, 9000, FULL_ACCESS), odd, view + 3);
	expect_write_lands(&pair, ibv_reg_dmabuf_mr(pd, 3, 9000, odd, fd, FULL_ACCESS), odd,
			   view + 3);
	free(heap);
	close(fd);
	pair_close(&pair);
}

CASE(any_adapter_memory_and_null_region)
{
	struct pair pair = pair_open((struct wishes){});
	struct ibv_dm *dm =
		ibv_alloc_dm(pair.b.context, &(struct ibv_alloc_dm_attr){ .length = 64 });
	struct ibv_mr *mr =
		ibv_reg_dm_mr(pair.b.pd, dm, 0, 64, FULL_ACCESS | IBV_ACCESS_ZERO_BASED);
	uint8_t bytes[8];

	pair.a.rkey = mr->rkey;
	pair.a.remote_addr = 8;
	run(&pair.a, IBV_WR_RDMA_WRITE, 8, IBV_WC_SUCCESS);
	ibv_memcpy_from_dm(bytes, dm, 8, 8);
	assert_memory_equal(bytes, pair.a.buffer, 8);

	ibv_dereg_mr(pair.a.mr);
	pair.a.mr = ibv_alloc_null_mr(pair.a.pd);
	run(&pair.a, IBV_WR_RDMA_WRITE, 8, IBV_WC_SUCCESS);
	ibv_memcpy_from_dm(bytes, dm, 8, 8);
	assert_memory_equal(bytes, (uint8_t[8]){}, 8);
	run(&pair.a, IBV_WR_RDMA_READ, 8, IBV_WC_SUCCESS);
	assert_int_equal(pair.a.buffer[0], 1);
	assert_int_equal(ibv_free_dm(dm), EBUSY);
	ibv_dereg_mr(mr);
	ibv_free_dm(dm);
	pair_close(&pair);
}

static void *pair_exercise(void *argument)
{
	struct pair pair = pair_open((struct wishes){});

	for (int i = 0; i < 2000; i++) {
		post_receive(&pair.b, 8);
		run(&pair.a, IBV_WR_SEND, 8, IBV_WC_SUCCESS);
		expect(&pair.b, IBV_WC_SUCCESS);
	}
	pair_close(&pair);
	return argument;
}

CASE(threads_work_side_by_side)
{
	pthread_t threads[3];

	for (int i = 0; i < 3; i++)
		assert_int_equal(pthread_create(&threads[i], nullptr, pair_exercise, nullptr), 0);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], nullptr);
}

CASE(fork_gives_the_child_its_own_memory_and_devices)
{
	struct pair pair = pair_open((struct wishes){});
	pid_t child = fork();
	int status;

	if (!child) {
		pair.a.buffer[0] = 0;
		pair_exercise(nullptr);
		_exit(pair.a.buffer[1]);
	}
	waitpid(child, &status, 0);
	assert_int_equal(WEXITSTATUS(status), 2);
	run(&pair.a, IBV_WR_RDMA_WRITE, 1, IBV_WC_SUCCESS);
	assert_int_equal(pair.b.buffer[0], 1);
	pair_close(&pair);
}

CASE(scale_to_many_qps)
{
	enum {
		QPS = 16384
	};
	static struct end ends[QPS];
	struct end first;

	end_open(&first, 0, (struct wishes){});
	for (int i = 0; i < QPS; i++) {
		ends[i] = first;
		ends[i].qp = ibv_create_qp(first.pd,
					   &(struct ibv_qp_init_attr){ .send_cq = first.cq,
								       .recv_cq = first.cq,
								       .cap = { 128, 512, 1, 1, 0 },
								       .qp_type = IBV_QPT_RC });
		assert_non_null(ends[i].qp);
	}
	for (int i = 0; i < QPS; i++) {
		ends[i].remote_qpn = ends[i ^ 1].qp->qp_num;
		end_connect(&ends[i], 0, (struct wishes){});
	}
	for (int i = 0; i < QPS; i++)
		run(&ends[i], IBV_WR_RDMA_WRITE, 0, IBV_WC_SUCCESS);
	for (int i = 0; i < QPS; i++)
		assert_int_equal(ibv_destroy_qp(ends[i].qp), 0);
	end_close(&first);
}

static struct ibv_flow *flow_add(struct end *end, enum ibv_flow_attr_type type, uint16_t udp_port)
{
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_tcp_udp udp;
	} rule = { { .type = type, .size = sizeof(rule), .num_of_specs = !!udp_port, .port = 1 },
		   { IBV_FLOW_SPEC_UDP,
		     sizeof(rule.udp),
		     { .dst_port = htobe16(udp_port) },
		     { .dst_port = 0xffff } } };

	for (int i = 0; i < DEPTH; i++)
		post_receive(end, BUFFER_BYTES);
	return ibv_create_flow(end->qp, &rule.attr);
}

CASE(ethernet_rules_steer_frames)
{
	static const uint8_t udp_in_vlan[64] = { 2, [12] = 0x81, 0,    0,	  5,
						 8, 0,		 0x45, [27] = 17, [41] = 7 };
	struct wishes raw = { .type = IBV_QPT_RAW_PACKET };
	struct pair pair = pair_open(raw);
	struct end rest, sniffer;
	struct ibv_flow *flows[3];

	end_open(&rest, 1, raw);
	end_connect(&rest, 0, raw);
	end_open(&sniffer, 1, raw);
	end_connect(&sniffer, 0, raw);
	flows[0] = flow_add(&pair.b, IBV_FLOW_ATTR_NORMAL, 7);
	flows[1] = flow_add(&rest, IBV_FLOW_ATTR_ALL_DEFAULT, 0);
	flows[2] = flow_add(&sniffer, IBV_FLOW_ATTR_SNIFFER, 0);
	memcpy(pair.a.buffer, udp_in_vlan, sizeof(udp_in_vlan));
	run(&pair.a, IBV_WR_SEND, 64, IBV_WC_SUCCESS);
	pair.a.buffer[41] = 8;
	run(&pair.a, IBV_WR_SEND, 65, IBV_WC_SUCCESS);
	assert_int_equal(expect(&pair.b, IBV_WC_SUCCESS).byte_len, 64);
	expect_nothing(&pair.b);
	assert_int_equal(expect(&rest, IBV_WC_SUCCESS).byte_len, 65);
	assert_int_equal(expect(&sniffer, IBV_WC_SUCCESS).byte_len, 64);
	assert_int_equal(expect(&sniffer, IBV_WC_SUCCESS).byte_len, 65);
	for (int i = 0; i < 3; i++)
		assert_int_equal(ibv_destroy_flow(flows[i]), 0);
	end_close(&rest);
	end_close(&sniffer);
	pair_close(&pair);
}
