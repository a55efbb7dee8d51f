/* --null: ibv_wr_*. A request is posted as it is built, so a batch cannot be taken back. */
#include "null.h"

static inline void build(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode)
{
	struct qp *qp = (struct qp *)ex;

	if (UNLIKELY(queue_is_full(&qp->null))) {
		qp->null.error = qp->null.depth ? ENOMEM : EINVAL;
		return;
	}
	qp->null.posted++;
	if ((ex->wr_flags | qp->null.forced_flags) & IBV_SEND_SIGNALED)
		completion_add(qp, ex->wr_id, opcode_completed(opcode));
}

static void set_sge(struct ibv_qp_ex *ex, uint32_t, uint64_t, uint32_t length)
{
	((struct qp *)ex)->null.length = length;
}

/* Replaces set_sge() on a QP that has sent a message or still carries writes. */
static void set_sge_any(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t address, uint32_t length)
{
	struct qp *qp = (struct qp *)ex;
	struct null_qp *null = &qp->null;
	enum ibv_wr_opcode opcode = null->building;

	null->length = length;
	null->building = NO_OPCODE;
	if (UNLIKELY(null->error))
		return;
	if (opcode_takes_receive(opcode))
		message_count(null, shape_of(opcode, length), ex->wr_flags);
	else if (opcode == IBV_WR_RDMA_WRITE)
		null_write_carry(qp, null->rkey, null->remote_addr,
				 &(struct ibv_sge){ address, length, lkey }, !lkey);
}

static inline void build_with_data(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode)
{
	((struct qp *)ex)->null.building = opcode;
	ex->wr_set_sge = set_sge_any;
	build(ex, opcode);
}

static void build_write(struct ibv_qp_ex *ex, uint32_t, uint64_t)
{
	build(ex, IBV_WR_RDMA_WRITE);
}

static void build_carried_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	((struct qp *)ex)->null.rkey = rkey;
	((struct qp *)ex)->null.remote_addr = address;
	build_with_data(ex, IBV_WR_RDMA_WRITE);
}

static void build_write_imm(struct ibv_qp_ex *ex, uint32_t, uint64_t, __be32 imm_data)
{
	((struct qp *)ex)->null.imm_data = imm_data;
	build_with_data(ex, IBV_WR_RDMA_WRITE_WITH_IMM);
}

static void build_read(struct ibv_qp_ex *ex, uint32_t, uint64_t)
{
	build(ex, IBV_WR_RDMA_READ);
}

static void build_send(struct ibv_qp_ex *ex)
{
	build_with_data(ex, IBV_WR_SEND);
}

static void build_send_imm(struct ibv_qp_ex *ex, __be32 imm_data)
{
	((struct qp *)ex)->null.imm_data = imm_data;
	build_with_data(ex, IBV_WR_SEND_WITH_IMM);
}

static void build_fetch_add(struct ibv_qp_ex *ex, uint32_t, uint64_t, uint64_t)
{
	build(ex, IBV_WR_ATOMIC_FETCH_AND_ADD);
}

static void build_cmp_swap(struct ibv_qp_ex *ex, uint32_t, uint64_t, uint64_t, uint64_t)
{
	build(ex, IBV_WR_ATOMIC_CMP_AND_SWP);
}

static void set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *sges)
{
	uint32_t length = 0;

	for (size_t i = 0; i < count; i++)
		length += sges[i].length;
	ex->wr_set_sge(ex, count ? sges->lkey : 0, count ? sges->addr : 0, length);
}

static void set_inline(struct ibv_qp_ex *ex, void *data, size_t length)
{
	ex->wr_set_sge(ex, 0, (uintptr_t)data, length);
}

static void set_inline_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_data_buf *buffers)
{
	size_t length = 0;

	for (size_t i = 0; i < count; i++)
		length += buffers[i].length;
	set_inline(ex, count ? buffers->addr : nullptr, length);
}

/* The data may be set first, and the first message is then counted before it has an address. */
static void set_ud_address(struct ibv_qp_ex *ex, struct ibv_ah *, uint32_t qpn, uint32_t)
{
	struct qp *qp = (struct qp *)ex;
	struct null_qp *null = &qp->null;
	uint64_t shape = null->shape;

	if (qpn == null->outbox_qpn)
		return;
	if (null->building != NO_OPCODE || !opcode_takes_receive((uint32_t)shape)) {
		destination_set(qp, qpn);
		return;
	}
	null->sent--;
	destination_set(qp, qpn);
	message_count(null, shape, ex->wr_flags);
}

static void set_srqn(struct ibv_qp_ex *, uint32_t)
{
}

static void batch_start(struct ibv_qp_ex *)
{
}

static int batch_complete(struct ibv_qp_ex *ex)
{
	struct null_qp *null = &((struct qp *)ex)->null;
	int error = null->error;

	if (UNLIKELY(error))
		null->error = 0;
	return error;
}

static int batch_complete_with_event(struct ibv_qp_ex *ex)
{
	struct cq *cq = (struct cq *)ex->qp_base.send_cq;

	if (cq->null.head != cq->null.tail)
		null_cq_fire(cq);
	return batch_complete(ex);
}

void null_builder_install(struct qp *qp)
{
	struct ibv_qp_ex *ex = &qp->ex;

	ex->wr_start = ex->wr_abort = batch_start;
	ex->wr_complete = qp->verbs.send_cq && qp->verbs.send_cq->channel
				  ? batch_complete_with_event
				  : batch_complete;
	ex->wr_rdma_write = qp->null.carries ? build_carried_write : build_write;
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
