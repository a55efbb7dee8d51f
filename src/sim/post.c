/* Posting to a send queue: what it takes and refuses, and ibv_post_send(). */
#include "sim.h"

enum {
	SENDS = BIT(IBV_WR_SEND) | BIT(IBV_WR_SEND_WITH_IMM),
	WRITES = BIT(IBV_WR_RDMA_WRITE) | BIT(IBV_WR_RDMA_WRITE_WITH_IMM),
	READS = BIT(IBV_WR_RDMA_READ),
	ATOMICS = BIT(IBV_WR_ATOMIC_CMP_AND_SWP) | BIT(IBV_WR_ATOMIC_FETCH_AND_ADD),
};

unsigned send_opcodes(const struct device *device, enum transport transport)
{
	if (device->settings->link == LINK_IWARP)
		return BIT(IBV_WR_SEND) | READS |
		       (model_has(device->settings, HAS_IWARP_IMMEDIATE) ? WRITES
									 : BIT(IBV_WR_RDMA_WRITE));
	if (transport == RAW)
		return BIT(IBV_WR_SEND);
	if (transport == UD)
		return SENDS;
	if (transport == UC)
		return SENDS | WRITES;
	return SENDS | WRITES | READS | (model_has(device->settings, HAS_ATOMICS) ? ATOMICS : 0);
}

struct request *send_stage(struct qp *qp)
{
	uint64_t position = qp->sq.posted + qp->sq.staged;

	if (position - qp->sq.retired >= qp->cap.max_send_wr)
		return nullptr;
	qp->sq.staged++;
	return memset(send_entry(qp, position), 0, sizeof(struct request));
}

int request_set_sges(const struct qp *qp, struct request *request, const struct ibv_sge *sges,
		     size_t count)
{
	if (count > qp->cap.max_send_sge)
		return EINVAL;
	request->flags &= ~IBV_SEND_INLINE;
	request->num_sge = count;
	for (size_t i = 0; i < count; i++) {
		request->sges[i] = sges[i];
		request->length += sges[i].length;
	}
	return 0;
}

int request_add_inline(const struct qp *qp, struct request *request, const void *data,
		       size_t length)
{
	if (opcode_fetches(request->opcode) ||
	    (qp->transport == SRD && !opcode_is_send(request->opcode)))
		return EINVAL;
	if (length > qp->cap.max_inline_data - request->length)
		return ENOMEM;
	if (length)
		memcpy((char *)request->sges + request->length, data, length);
	request->flags |= IBV_SEND_INLINE;
	request->length += length;
	return 0;
}

static int request_check(const struct qp *qp, const struct request *request)
{
	int state = qp->shared->state;

	if (state != IBV_QPS_RTS && state != IBV_QPS_ERR)
		return EINVAL;
	if (request->opcode > IBV_WR_ATOMIC_FETCH_AND_ADD ||
	    !(send_opcodes(qp->device, qp->transport) & BIT(request->opcode)))
		return EINVAL;
	if (model_has(qp->device->settings, NEEDS_SIGNALS) && !qp->signals_all &&
	    !(request->flags & IBV_SEND_SIGNALED))
		return EINVAL;
	return request->ah || transport_is_connected(qp->transport) || qp->transport == RAW
		       ? 0
		       : EINVAL;
}

static void request_accept(struct qp *qp, struct request *request)
{
	request->path = request->ah ? request->ah->attr : qp->shared->attr.ah_attr;
	if (!request->ah)
		request->qpn = qp->shared->attr.dest_qp_num;
	if (qp->signals_all)
		request->flags |= IBV_SEND_SIGNALED;
	qp->counts.opcodes[request->opcode]++;
	qp->counts.signalled += !!(request->flags & IBV_SEND_SIGNALED);
	qp->counts.inlined += !!(request->flags & IBV_SEND_INLINE);
	qp->counts.bytes += request->length;
	wire_book(qp, request);
}

int send_commit(struct qp *qp)
{
	struct send_queue *sq = &qp->sq;
	uint64_t end = sq->posted + sq->staged;
	int error = sq->staging_error;

	sq->staged = sq->staging_error = 0;
	for (uint64_t position = sq->posted; !error && position < end; position++)
		error = request_check(qp, send_entry(qp, position));
	if (error || end == sq->posted)
		return error;
	while (sq->posted < end)
		request_accept(qp, send_entry(qp, sq->posted++));
	send_start(qp);
	return 0;
}

static int request_fill(const struct qp *qp, struct request *request, const struct ibv_send_wr *wr)
{
	int error = 0;

	request->wr_id = wr->wr_id;
	request->opcode = wr->opcode;
	request->flags = wr->send_flags;
	request->imm_data = wr->imm_data;
	request->srqn = wr->qp_type.xrc.remote_srqn;
	if (qp->transport == UD || qp->transport == SRD) {
		request->ah = (struct ah *)wr->wr.ud.ah;
		request->qpn = wr->wr.ud.remote_qpn;
		request->key = wr->wr.ud.remote_qkey;
	} else if (opcode_is_atomic(wr->opcode)) {
		request->remote_addr = wr->wr.atomic.remote_addr;
		request->rkey = wr->wr.atomic.rkey;
		request->compare_add = wr->wr.atomic.compare_add;
		request->swap = wr->wr.atomic.swap;
	} else {
		request->remote_addr = wr->wr.rdma.remote_addr;
		request->rkey = wr->wr.rdma.rkey;
	}
	if (!(wr->send_flags & IBV_SEND_INLINE))
		return request_set_sges(qp, request, wr->sg_list, wr->num_sge);
	for (int i = 0; !error && i < wr->num_sge; i++)
		error = request_add_inline(qp, request, (void *)(uintptr_t)wr->sg_list[i].addr,
					   wr->sg_list[i].length);
	return error;
}

int send_post(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	LOCKED;
	struct qp *qp = (struct qp *)verbs;
	int error = data_call_fails(CALL_POST_SEND);

	while (wr && !error) {
		struct request *request = send_stage(qp);

		qp->sq.staging_error = request ? request_fill(qp, request, wr) : ENOMEM;
		error = send_commit(qp);
		if (!error)
			wr = wr->next;
	}
	if (error)
		*bad = wr;
	return error;
}
