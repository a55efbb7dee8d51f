/* The ibv_wr_* interface. The process lock is held from the start to the completion or abort. */
#include "sim.h"

/* The request being built, or a dummy once the batch has failed. */
static struct request *current(struct ibv_qp_ex *ex)
{
	static struct request dummy;
	struct qp *qp = (struct qp *)ex;

	if (!qp->sq.staged && !qp->sq.staging_error)
		qp->sq.staging_error = EINVAL;
	return qp->sq.staging_error ? &dummy : send_entry(qp, qp->sq.posted + qp->sq.staged - 1);
}

static struct request *begin(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode, uint32_t rkey,
			     uint64_t address)
{
	struct qp *qp = (struct qp *)ex;
	struct request *request;

	if (!(qp->send_ops & BIT(opcode)))
		qp->sq.staging_error = EINVAL;
	else if (!send_stage(qp))
		qp->sq.staging_error = ENOMEM;
	request = current(ex);
	request->wr_id = ex->wr_id;
	request->flags = ex->wr_flags;
	request->opcode = opcode;
	request->rkey = rkey;
	request->remote_addr = address;
	return request;
}

static void build_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	begin(ex, IBV_WR_RDMA_WRITE, rkey, address);
}

static void build_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, __be32 imm_data)
{
	begin(ex, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, address)->imm_data = imm_data;
}

static void build_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	begin(ex, IBV_WR_RDMA_READ, rkey, address);
}

static void build_send(struct ibv_qp_ex *ex)
{
	begin(ex, IBV_WR_SEND, 0, 0);
}

static void build_send_imm(struct ibv_qp_ex *ex, __be32 imm_data)
{
	begin(ex, IBV_WR_SEND_WITH_IMM, 0, 0)->imm_data = imm_data;
}

static void build_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, uint64_t add)
{
	begin(ex, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, address)->compare_add = add;
}

static void build_cmp_swap(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, uint64_t compare,
			   uint64_t swap)
{
	struct request *request = begin(ex, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, address);

	request->compare_add = compare;
	request->swap = swap;
}

static void set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *sges)
{
	struct qp *qp = (struct qp *)ex;
	struct request *request = current(ex);

	if (!qp->sq.staging_error)
		qp->sq.staging_error = request_set_sges(qp, request, sges, count);
}

static void set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t address, uint32_t length)
{
	set_sge_list(ex, 1, &(struct ibv_sge){ address, length, lkey });
}

static void set_inline(struct ibv_qp_ex *ex, void *data, size_t length)
{
	struct qp *qp = (struct qp *)ex;
	struct request *request = current(ex);

	if (!qp->sq.staging_error)
		qp->sq.staging_error = request_add_inline(qp, request, data, length);
}

static void set_inline_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_data_buf *buffers)
{
	for (size_t i = 0; i < count; i++)
		set_inline(ex, buffers[i].addr, buffers[i].length);
}

void builder_set_address(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn, uint64_t key)
{
	struct request *request = current(ex);

	request->ah = (struct ah *)ah;
	request->qpn = qpn;
	request->key = key;
}

static void set_ud_address(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	builder_set_address(ex, ah, qpn, qkey);
}

static void set_srqn(struct ibv_qp_ex *ex, uint32_t srqn)
{
	current(ex)->srqn = srqn;
}

static void batch_start(struct ibv_qp_ex *)
{
	sim_lock();
}

/* The provider would hand the device nonsense. An error shows the mistake sooner. */
static bool batch_is_spoilt(struct qp *qp)
{
	return model_has(qp->device->settings, BUILDS_ONE_PLAIN_REQUEST) && qp->sq.staged &&
	       (qp->sq.staged > 1 || current(&qp->ex)->flags & ~qp->ex.wr_flags & IBV_SEND_INLINE);
}

static int batch_complete(struct ibv_qp_ex *ex)
{
	struct qp *qp = (struct qp *)ex;
	int error;

	if (data_call_fails(CALL_WR_COMPLETE))
		qp->sq.staging_error = errno;
	else if (batch_is_spoilt(qp))
		qp->sq.staging_error = EINVAL;
	error = send_commit(qp);
	sim_unlock(nullptr);
	return error;
}

static void batch_abort(struct ibv_qp_ex *ex)
{
	struct qp *qp = (struct qp *)ex;

	qp->sq.staged = qp->sq.staging_error = 0;
	sim_unlock(nullptr);
}

void builder_install(struct qp *qp)
{
	struct ibv_qp_ex *ex = &qp->ex;

	ex->wr_start = batch_start;
	ex->wr_complete = batch_complete;
	ex->wr_abort = batch_abort;
	ex->wr_rdma_write = build_write;
	ex->wr_rdma_write_imm = build_write_imm;
	ex->wr_rdma_read = build_read;
	ex->wr_send = build_send;
	ex->wr_send_imm = build_send_imm;
	ex->wr_atomic_fetch_add = build_fetch_add;
	ex->wr_atomic_cmp_swp = build_cmp_swap;
	ex->wr_set_sge = set_sge;
	ex->wr_set_sge_list = set_sge_list;
	ex->wr_set_inline_data = set_inline;
	ex->wr_set_inline_data_list = set_inline_list;
	ex->wr_set_ud_addr = set_ud_address;
	ex->wr_set_xrc_srqn = set_srqn;
}
