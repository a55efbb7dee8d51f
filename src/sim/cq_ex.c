/* Extended CQs: the same queue, polled one completion at a time. */
#include "sim.h"

static int poll_next(struct ibv_cq_ex *ex)
{
	struct cq *cq = (struct cq *)ex;
	int found = ibv_poll_cq(&cq->verbs, 1, &cq->current);

	if (found <= 0)
		return found ? -found : ENOENT;
	ex->wr_id = cq->current.wr_id;
	ex->status = cq->current.status;
	return 0;
}

static int poll_start(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	return attr->comp_mask ? EINVAL : poll_next(ex);
}

static void poll_end(struct ibv_cq_ex *)
{
}

#define READER(type, field)                                                                        \
	static type read_##field(struct ibv_cq_ex *ex)                                             \
	{                                                                                          \
		return ((struct cq *)ex)->current.field;                                           \
	}

READER(enum ibv_wc_opcode, opcode)
READER(uint32_t, vendor_err)
READER(uint32_t, byte_len)
READER(__be32, imm_data)
READER(uint32_t, qp_num)
READER(uint32_t, src_qp)
READER(unsigned, wc_flags)
READER(uint32_t, slid)
READER(uint8_t, sl)
READER(uint8_t, dlid_path_bits)

struct ibv_cq_ex *cq_create_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *init)
{
	bool has_flags = init->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS;
	struct ibv_cq_ex *ex;

	if (init->wc_flags & ~(uint64_t)IBV_WC_STANDARD_FLAGS ||
	    (has_flags && init->flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED))
		return fail_with(EOPNOTSUPP);
	ex = (struct ibv_cq_ex *)ibv_create_cq(context, init->cqe, init->cq_context, init->channel,
					       init->comp_vector);
	if (!ex)
		return nullptr;
	if (init->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) {
		LOCKED;

		((struct cq *)ex)->parent = (struct pd *)init->parent_domain;
		((struct cq *)ex)->parent->users++;
	}
	ex->start_poll = poll_start;
	ex->next_poll = poll_next;
	ex->end_poll = poll_end;
	ex->read_opcode = read_opcode;
	ex->read_vendor_err = read_vendor_err;
	ex->read_byte_len = read_byte_len;
	ex->read_imm_data = read_imm_data;
	ex->read_qp_num = read_qp_num;
	ex->read_src_qp = read_src_qp;
	ex->read_wc_flags = read_wc_flags;
	ex->read_slid = read_slid;
	ex->read_sl = read_sl;
	ex->read_dlid_path_bits = read_dlid_path_bits;
	return ex;
}
