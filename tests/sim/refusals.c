/* What hardware refuses, the simulator must refuse. */
#include "fixture.h"

static void expect_access_error(int64_t address_error, uint32_t key_error,
				enum ibv_wr_opcode opcode, int access)
{
	struct pair pair = pair_open((struct wishes){});
	struct ibv_mr *mr = ibv_reg_mr(pair.b.pd, pair.b.buffer, 64, access);

	pair.a.remote_addr += address_error;
	pair.a.rkey = mr->rkey ^ key_error;
	post_receive(&pair.b, 8);
	assert_int_equal(post(&pair.a, opcode, 8, 0), 0);
	expect(&pair.a, IBV_WC_REM_ACCESS_ERR);
	run(&pair.a, IBV_WR_RDMA_WRITE, 0, IBV_WC_WR_FLUSH_ERR);
	expect_event(&pair.b, IBV_EVENT_QP_ACCESS_ERR);
	expect(&pair.b, IBV_WC_WR_FLUSH_ERR);
	assert_memory_equal(pair.b.buffer, (uint8_t[72]){}, 72);
	ibv_dereg_mr(mr);
	pair_close(&pair);
}

CASE(any_bad_key_range_or_right_ends_the_connection)
{
	expect_access_error(0, 1, IBV_WR_RDMA_WRITE, FULL_ACCESS);
	expect_access_error(-1, 0, IBV_WR_RDMA_WRITE, FULL_ACCESS);
	expect_access_error(57, 0, IBV_WR_RDMA_WRITE, FULL_ACCESS);
	expect_access_error(0, 0, IBV_WR_RDMA_WRITE, FULL_ACCESS & ~IBV_ACCESS_REMOTE_WRITE);
	expect_access_error(0, 0, IBV_WR_RDMA_READ, FULL_ACCESS & ~IBV_ACCESS_REMOTE_READ);
	expect_access_error(0, 0, IBV_WR_ATOMIC_FETCH_AND_ADD,
			    FULL_ACCESS & ~IBV_ACCESS_REMOTE_ATOMIC);
}

static void expect_outcome(struct wishes wishes, enum ibv_wr_opcode opcode, uint32_t length,
			   enum ibv_wc_status status)
{
	struct pair pair = pair_open(wishes);

	run(&pair.a, opcode, length, status);
	pair_close(&pair);
}

CASE(any_bad_request_fails)
{
	expect_outcome((struct wishes){}, IBV_WR_RDMA_WRITE, BUFFER_BYTES + 1, IBV_WC_LOC_PROT_ERR);
	expect_outcome((struct wishes){}, IBV_WR_ATOMIC_FETCH_AND_ADD, 4, IBV_WC_LOC_LEN_ERR);
	expect_outcome((struct wishes){ .type = IBV_QPT_UD }, IBV_WR_SEND, 4097,
		       IBV_WC_LOC_LEN_ERR);
	expect_outcome((struct wishes){ .psn_error = 1 }, IBV_WR_RDMA_WRITE, 8,
		       IBV_WC_RETRY_EXC_ERR);
	expect_outcome((struct wishes){ .no_rnr_retry = true }, IBV_WR_SEND, 8,
		       IBV_WC_RNR_RETRY_EXC_ERR);
}

CASE(any_short_receive_fails_both_sides)
{
	struct pair pair = pair_open((struct wishes){});

	post_receive(&pair.b, 7);
	run(&pair.a, IBV_WR_SEND, 8, IBV_WC_REM_INV_REQ_ERR);
	expect(&pair.b, IBV_WC_LOC_LEN_ERR);
	pair_close(&pair);
}

CASE(any_missing_receive_holds_rc_and_loses_uc)
{
	struct pair rc = pair_open((struct wishes){}),
		    uc = pair_open((struct wishes){ .type = IBV_QPT_UC });

	post(&rc.a, IBV_WR_SEND, 8, IBV_SEND_SIGNALED);
	expect_nothing(&rc.a);
	post_receive(&rc.b, 8);
	expect(&rc.b, IBV_WC_SUCCESS);
	expect(&rc.a, IBV_WC_SUCCESS);

	run(&uc.a, IBV_WR_SEND, 8, IBV_WC_SUCCESS);
	post_receive(&uc.b, 8);
	expect_nothing(&uc.b);
	assert_int_equal(post(&uc.a, IBV_WR_RDMA_READ, 8, 0), EINVAL);
	pair_close(&rc);
	pair_close(&uc);
}

static void depths_hold(struct wishes wishes)
{
	struct pair pair = pair_open(wishes);

	for (int round = 0; round < 3; round++) {
		for (int i = 1; i <= DEPTH; i++)
			assert_int_equal(post(&pair.a, IBV_WR_RDMA_WRITE, i,
					      i == DEPTH ? IBV_SEND_SIGNALED : 0),
					 0);
		assert_int_equal(post(&pair.a, IBV_WR_RDMA_WRITE, 8, 0), ENOMEM);
		assert_int_equal(expect(&pair.a, IBV_WC_SUCCESS).wr_id, DEPTH);
		expect_nothing(&pair.a);
	}
	for (int i = 0; i <= DEPTH; i++)
		assert_int_equal(post_receive(&pair.b, 8), i < DEPTH ? 0 : ENOMEM);
	pair_close(&pair);
}

CASE(depths_hold_with_post_send)
{
	depths_hold((struct wishes){});
}

CASE(depths_hold_with_wr)
{
	depths_hold((struct wishes){ .extended = true });
}

CASE(any_states_and_masks_are_checked)
{
	const int mask = IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };
	struct end end;

	end_open(&end, 0, (struct wishes){});
	assert_int_equal(post_receive(&end, 8), EINVAL);
	assert_int_equal(ibv_modify_qp(end.qp, &attr, mask & ~IBV_QP_ACCESS_FLAGS), EINVAL);
	assert_int_equal(ibv_modify_qp(end.qp, &attr, mask | IBV_QP_QKEY), EINVAL);
	assert_int_equal(ibv_modify_qp(end.qp, &attr, mask), 0);
	assert_int_equal(post(&end, IBV_WR_SEND, 8, 0), EINVAL);
	assert_int_equal(ibv_modify_qp(end.qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RTS },
				       IBV_QP_STATE),
			 EINVAL);
	assert_int_equal(post_receive(&end, 8), 0);
	assert_int_equal(ibv_modify_qp(end.qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
				       IBV_QP_STATE),
			 0);
	expect(&end, IBV_WC_WR_FLUSH_ERR);
	end_close(&end);
}

CASE(any_object_in_use_stays)
{
	struct end end;

	end_open(&end, 0, (struct wishes){ .events = true });
	assert_int_equal(ibv_destroy_cq(end.cq), EBUSY);
	assert_int_equal(ibv_destroy_comp_channel(end.channel), EBUSY);
	assert_int_equal(ibv_dealloc_pd(end.pd), EBUSY);
	end_close(&end);
}

CASE(any_cq_overrun_is_fatal)
{
	struct end end, small;

	end_open(&end, 0, (struct wishes){});
	small = end;
	small.cq = ibv_create_cq(end.context, 2, nullptr, nullptr, 0);
	small.qp = ibv_create_qp(end.pd, &(struct ibv_qp_init_attr){ .send_cq = small.cq,
								     .recv_cq = small.cq,
								     .cap = { DEPTH, 1, 1, 1, 0 },
								     .qp_type = IBV_QPT_UC });
	end_connect(&small, 0, (struct wishes){});
	for (int i = 0; i < 3; i++)
		post(&small, IBV_WR_SEND, 8, IBV_SEND_SIGNALED);
	expect_event(&small, IBV_EVENT_CQ_ERR);
	assert_true(ibv_poll_cq(small.cq, 1, &(struct ibv_wc){}) < 0);
	ibv_destroy_qp(small.qp);
	ibv_destroy_cq(small.cq);
	end_close(&end);
}

CASE(iwarp_has_no_rnr)
{
	expect_outcome((struct wishes){}, IBV_WR_SEND, 8, IBV_WC_REM_OP_ERR);
}

CASE(memlock_counts_what_is_registered)
{
	struct end end;

	end_open(&end, 0, (struct wishes){});
	assert_null(ibv_reg_mr(end.pd, end.buffer, BUFFER_BYTES, FULL_ACCESS));
	assert_int_equal(errno, ENOMEM);
	ibv_dereg_mr(end.mr);
	end.mr = ibv_reg_mr(end.pd, end.buffer, BUFFER_BYTES, FULL_ACCESS);
	assert_non_null(end.mr);
	end_close(&end);
}

CASE(efa_needs_signals_and_a_buffer_for_each_receive)
{
	struct pair pair = pair_open((struct wishes){ .type = IBV_QPT_UD });
	struct ibv_recv_wr *bad, empty = { .wr_id = 1 };

	assert_int_equal(post(&pair.a, IBV_WR_SEND, 8, 0), EINVAL);
	assert_int_equal(ibv_post_recv(pair.b.qp, &empty, &bad), 0);
	post_receive(&pair.b, 64);
	run(&pair.a, IBV_WR_SEND, 8, IBV_WC_SUCCESS);
	assert_int_equal(expect(&pair.b, IBV_WC_SUCCESS).wr_id, 64);
	pair_close(&pair);
}

CASE(bnxt_re_builds_one_request_at_a_time)
{
	struct pair pair = pair_open((struct wishes){ .extended = true });
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(pair.a.qp);

	run(&pair.a, IBV_WR_RDMA_WRITE, 8, IBV_WC_SUCCESS);
	for (int count = 1; count <= 2; count++) {
		ibv_wr_start(qp);
		for (int i = 0; i < count; i++) {
			ibv_wr_rdma_write(qp, pair.a.rkey, pair.a.remote_addr);
			if (count == 1)
				ibv_wr_set_inline_data(qp, pair.a.buffer, 8);
			else
				ibv_wr_set_sge(qp, pair.a.mr->lkey, (uintptr_t)pair.a.buffer, 8);
		}
		assert_int_equal(ibv_wr_complete(qp), EINVAL);
	}
	pair_close(&pair);
}
