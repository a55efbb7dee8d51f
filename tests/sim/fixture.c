#include "fixture.h"

#include <fnmatch.h>
#include <poll.h>
#include <time.h>

enum {
	MAX_CASES = 128,
	PATIENCE_MS = 20000
};

static struct CMUnitTest cases[MAX_CASES];
static size_t case_count;

uint64_t clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void end_open(struct end *end, int device, struct wishes wishes)
{
	struct ibv_device **devices = ibv_get_device_list(nullptr);
	struct ibv_qp_init_attr_ex init = {
		.qp_type = wishes.type ?: IBV_QPT_RC,
		.cap = { DEPTH, DEPTH, 2, 2, 64 },
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     (wishes.extended ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.send_ops_flags =
			IBV_QP_EX_WITH_SEND |
			(wishes.type == IBV_QPT_UD
				 ? 0
				 : IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
					   IBV_QP_EX_WITH_RDMA_READ),
	};

	*end = (struct end){ .context = ibv_open_device(devices[device]) };
	ibv_free_device_list(devices);
	assert_non_null(end->context);
	init.pd = end->pd = ibv_alloc_pd(end->context);
	end->channel = wishes.events ? ibv_create_comp_channel(end->context) : nullptr;
	init.send_cq = init.recv_cq = end->cq =
		ibv_create_cq(end->context, 2 * DEPTH, end, end->channel, 0);
	end->qp = ibv_create_qp_ex(end->context, &init);
	assert_non_null(end->qp);
	end->buffer = mmap(nullptr, BUFFER_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	end->mr = ibv_reg_mr(end->pd, end->buffer, BUFFER_BYTES, FULL_ACCESS);
	assert_non_null(end->mr);
}

static struct ibv_ah_attr path_to(struct end *end, int device)
{
	struct ibv_ah_attr path = { .dlid = 1 + 2 * device, .port_num = 1 };
	struct ibv_port_attr port;

	assert_int_equal(ibv_query_port(end->context, 1, &port), 0);
	if (port.flags & IBV_QPF_GRH_REQUIRED) {
		path.is_global = 1;
		path.grh = (struct ibv_global_route){
			.dgid.raw = { [10] = 0xff, 0xff, 127, 0, 0, path.dlid },
			.sgid_index = 3,
			.hop_limit = 64
		};
	} else if (!port.lid && port.link_layer == IBV_LINK_LAYER_UNSPECIFIED) {
		path.is_global = 1;
		path.grh.dgid = (union ibv_gid){ .raw = { 0xfe, 0x80, [8] = 2, [11] = 0xff, 0xfe,
							  [15] = path.dlid } };
	}
	return path;
}

void end_connect(struct end *end, int remote_device, struct wishes wishes)
{
	const int path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	const int port = IBV_QP_PORT | IBV_QP_PKEY_INDEX;
	const int masks[][3] = {
		[IBV_QPT_RC] = { port | IBV_QP_ACCESS_FLAGS,
				 path | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
				 IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
					 IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC },
		[IBV_QPT_UC] = { port | IBV_QP_ACCESS_FLAGS, path, IBV_QP_SQ_PSN },
		[IBV_QPT_UD] = { port | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN },
		[IBV_QPT_RAW_PACKET] = { IBV_QP_PORT, 0, 0 },
	};
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = FULL_ACCESS,
		.ah_attr = path_to(end, remote_device),
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = end->remote_qpn,
		.rq_psn = PSN,
		.sq_psn = PSN + wishes.psn_error,
		.max_dest_rd_atomic = 1,
		.max_rd_atomic = 1,
		.min_rnr_timer = 1,
		.timeout = 8,
		.retry_cnt = 3,
		.rnr_retry = wishes.no_rnr_retry ? 0 : 7,
	};

	for (int step = 0; step < 3; step++) {
		attr.qp_state = IBV_QPS_INIT + step;
		assert_int_equal(
			ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | masks[end->qp->qp_type][step]),
			0);
	}
	if (end->qp->qp_type == IBV_QPT_UD)
		end->ah = ibv_create_ah(end->pd, &attr.ah_attr);
}

void end_close(struct end *end)
{
	assert_int_equal(end->ah ? ibv_destroy_ah(end->ah) : 0, 0);
	assert_int_equal(ibv_destroy_qp(end->qp), 0);
	assert_int_equal(ibv_dereg_mr(end->mr), 0);
	assert_int_equal(ibv_destroy_cq(end->cq), 0);
	assert_int_equal(end->channel ? ibv_destroy_comp_channel(end->channel) : 0, 0);
	assert_int_equal(ibv_dealloc_pd(end->pd), 0);
	assert_int_equal(ibv_close_device(end->context), 0);
	munmap(end->buffer, BUFFER_BYTES);
}

static void end_aim(struct end *end, const struct end *remote)
{
	end->remote_qpn = remote->qp->qp_num;
	end->rkey = remote->mr->rkey;
	end->remote_addr = (uintptr_t)remote->buffer;
}

struct pair pair_open(struct wishes wishes)
{
	struct pair pair;

	end_open(&pair.a, 0, wishes);
	end_open(&pair.b, 1, wishes);
	end_aim(&pair.a, &pair.b);
	end_aim(&pair.b, &pair.a);
	end_connect(&pair.a, 1, wishes);
	end_connect(&pair.b, 0, wishes);
	for (int i = 0; i < BUFFER_BYTES; i++)
		pair.a.buffer[i] = 1 + i % 251;
	return pair;
}

void pair_close(struct pair *pair)
{
	end_close(&pair->a);
	end_close(&pair->b);
}

static int post_extended(struct end *end, struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	ibv_wr_start(qp);
	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags;
	if (wr->opcode == IBV_WR_SEND)
		ibv_wr_send(qp);
	else if (wr->opcode == IBV_WR_RDMA_READ)
		ibv_wr_rdma_read(qp, end->rkey, end->remote_addr);
	else if (wr->opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(qp, end->rkey, end->remote_addr);
	else
		ibv_wr_rdma_write_imm(qp, end->rkey, end->remote_addr, wr->imm_data);
	if (wr->send_flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data(qp, end->buffer, wr->sg_list->length);
	else
		ibv_wr_set_sge_list(qp, 1, wr->sg_list);
	if (end->ah)
		ibv_wr_set_ud_addr(qp, end->ah, end->remote_qpn, QKEY);
	return ibv_wr_complete(qp);
}

int post(struct end *end, enum ibv_wr_opcode opcode, uint32_t length, unsigned flags)
{
	struct ibv_sge sge = { (uintptr_t)end->buffer, length, end->mr->lkey };
	struct ibv_send_wr *bad, wr = { .wr_id = length,
					.sg_list = &sge,
					.num_sge = 1,
					.opcode = opcode,
					.send_flags = flags,
					.imm_data = IMM_DATA,
					.wr.rdma = { end->remote_addr, end->rkey } };

	if (ibv_qp_to_qp_ex(end->qp))
		return post_extended(end, ibv_qp_to_qp_ex(end->qp), &wr);
	if (end->ah)
		wr.wr.ud = (typeof(wr.wr.ud)){ end->ah, end->remote_qpn, QKEY };
	else if (opcode >= IBV_WR_ATOMIC_CMP_AND_SWP)
		wr.wr.atomic = (typeof(wr.wr.atomic)){ end->remote_addr, 5, 9, end->rkey };
	return ibv_post_send(end->qp, &wr, &bad);
}

int post_receive(struct end *end, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)end->buffer, length, end->mr->lkey };
	struct ibv_recv_wr *bad, wr = { .wr_id = length, .sg_list = &sge, .num_sge = 1 };

	return ibv_post_recv(end->qp, &wr, &bad);
}

struct ibv_wc expect(struct end *end, enum ibv_wc_status status)
{
	uint64_t deadline_ns = clock_ns() + PATIENCE_MS * 1000000ULL;
	struct ibv_wc wc;
	int found;

	while (!(found = ibv_poll_cq(end->cq, 1, &wc)))
		assert_true(clock_ns() < deadline_ns);
	assert_int_equal(found, 1);
	assert_int_equal(wc.status, status);
	assert_int_equal(wc.qp_num, end->qp->qp_num);
	return wc;
}

void expect_nothing(struct end *end)
{
	assert_int_equal(ibv_poll_cq(end->cq, 1, &(struct ibv_wc){}), 0);
}

void expect_event(struct end *end, enum ibv_event_type type)
{
	struct ibv_async_event event;

	assert_int_equal(poll(&(struct pollfd){ .fd = end->context->async_fd, .events = POLLIN }, 1,
			      PATIENCE_MS),
			 1);
	assert_int_equal(ibv_get_async_event(end->context, &event), 0);
	ibv_ack_async_event(&event);
	assert_int_equal(event.event_type, type);
}

void run(struct end *end, enum ibv_wr_opcode opcode, uint32_t length, enum ibv_wc_status status)
{
	assert_int_equal(post(end, opcode, length, IBV_SEND_SIGNALED), 0);
	assert_int_equal(expect(end, status).wr_id, length);
}

void case_add(const char *name, CMUnitTestFunction function)
{
	cases[case_count++] = (struct CMUnitTest){ .name = name, .test_func = function };
}

/* Runs the cases that match a pattern, of which there must be some. */
int main(int argc, char **argv)
{
	size_t chosen = 0;

	for (size_t i = 0; argc == 2 && i < case_count; i++)
		if (!fnmatch(argv[1], cases[i].name, 0))
			cases[chosen++] = cases[i];
	return !chosen || _cmocka_run_group_tests(argv[1], cases, chosen, nullptr, nullptr);
}
