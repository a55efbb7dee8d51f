#include "null.h"

enum {
	CARRIED_BYTES = 64,
	PING_PONG_LEAD = 2
};

/* Takes the announcements of a QP whose messages go nowhere. */
static struct null_inbox *nowhere(void)
{
	return &sim.node->inboxes[0];
}

__attribute__((noinline)) static void outbox_bind(struct qp *qp, uint32_t qpn)
{
	struct null_qp *null = &qp->null;
	struct node *node = node_find(qpn >> INDEX_BITS);

	if (null->sent != null->announced)
		null_announce(null);
	null->outbox = node ? &node->inboxes[qpn_index(qpn)] : nowhere();
	null->outbox_qpn = qpn;
	null->sent = null->announced = null->outbox->count;
	null->shape = 0;
}

static inline void destination_set(struct qp *qp, uint32_t qpn)
{
	if (UNLIKELY(qpn != qp->null.outbox_qpn)) {
		LOCKED;

		outbox_bind(qp, qpn);
	}
}

static inline uint64_t shape_of(enum ibv_wr_opcode opcode, uint32_t length)
{
	return (uint64_t)length << 32 | opcode;
}

__attribute__((noinline)) static void run_start(struct null_qp *null, uint64_t shape)
{
	uint32_t runs = null->outbox->runs;

	null->shape = shape;
	STORE(&null->outbox->run[runs % NULL_RUNS].first, null->sent);
	STORE(&null->outbox->run[runs % NULL_RUNS].shape, shape);
	STORE(&null->outbox->runs, runs + 1);
}

/* An unsignalled message is announced with the next signalled one, or when we poll for a reply. */
static inline void message_count(struct null_qp *null, uint64_t shape, unsigned flags)
{
	if (UNLIKELY(shape != null->shape))
		run_start(null, shape);
	null->sent++;
	if ((flags | null->announce_flags) & IBV_SEND_SIGNALED)
		null_announce(null);
}

static inline void completion_add(struct qp *qp, uint64_t wr_id, enum ibv_wc_opcode opcode)
{
	struct null_cq *cq = &((struct cq *)qp->verbs.send_cq)->null;

	cq->entries[cq->head++ & cq->mask] =
		(struct null_completion){ wr_id, qp, qp->null.posted, opcode };
}

/*
 * A write ping-pong waits for each message's last byte, so a QP moves that much until it gets
 * further ahead of its peer than a ping-pong could.
 */
static void write_carry(struct qp *qp, uint32_t rkey, uint64_t remote_addr,
			const struct ibv_sge *from, bool is_inline)
{
	uint32_t length = MIN(from->length, CARRIED_BYTES), skip = from->length - length;
	struct iovec here = { (void *)(uintptr_t)(from->addr + skip), length }, there;
	uint64_t answers = LOAD(&qp->null.outbox->writes);

	if (qp->peer && ++qp->null.inbox->writes <= answers + PING_PONG_LEAD &&
	    node_is_alive(qp->peer)) {
		uint32_t pd = qp->peer->qps[qpn_index(qp->null.outbox_qpn)].pd;

		if ((is_inline ||
		     mr_resolve(sim.node, qp->shared->pd,
				&(struct ibv_sge){ from->addr + skip, length, from->lkey }, 0,
				&here)) &&
		    mr_resolve(qp->peer, pd, &(struct ibv_sge){ remote_addr + skip, length, rkey },
			       IBV_ACCESS_REMOTE_WRITE, &there))
			copy_to(qp->peer, rkey, &there, 1, &here, 1, length);
		return;
	}
	qp->null.carries = false;
	null_builder_install(qp);
}

static inline bool queue_is_full(const struct null_qp *null)
{
	return null->posted - null->retired >= null->depth;
}

/* Every case but the commonest, which null_post_send() deals with itself. */
__attribute__((noinline)) static int post_any(struct qp *qp, struct ibv_send_wr *wr,
					      struct ibv_send_wr **bad)
{
	struct null_qp *null = &qp->null;
	struct cq *cq = (struct cq *)qp->verbs.send_cq;

	for (; wr; wr = wr->next) {
		uint32_t length = 0;

		if (queue_is_full(null)) {
			*bad = wr;
			return null->depth ? ENOMEM : EINVAL;
		}
		for (int i = 0; i < wr->num_sge; i++)
			length += wr->sg_list[i].length;
		if (wr->opcode == IBV_WR_RDMA_WRITE && null->carries && wr->num_sge)
			write_carry(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->sg_list,
				    wr->send_flags & IBV_SEND_INLINE);
		if (opcode_takes_receive(wr->opcode)) {
			if (qp->transport == UD)
				destination_set(qp, wr->wr.ud.remote_qpn);
			null->imm_data = wr->imm_data;
			message_count(null, shape_of(wr->opcode, length), wr->send_flags);
		}
		null->posted++;
		null->length = length;
		if (qp->signals_all || wr->send_flags & IBV_SEND_SIGNALED) {
			completion_add(qp, wr->wr_id, opcode_completed(wr->opcode));
			if (cq->verbs.channel)
				null_cq_fire(cq);
		}
		/* Later requests like this one need none of the above. */
		if (!qp->signals_all && !cq->verbs.channel &&
		    (wr->opcode != IBV_WR_RDMA_WRITE || !null->carries)) {
			null->plain_opcode =
				opcode_takes_receive(wr->opcode) ? NO_OPCODE : wr->opcode;
			null->message_opcode =
				opcode_takes_receive(wr->opcode) ? wr->opcode : NO_OPCODE;
			null->completed_opcode = opcode_completed(wr->opcode);
		}
	}
	return 0;
}

static inline bool message_is_like_last(const struct qp *qp, const struct ibv_send_wr *wr)
{
	return wr->opcode == qp->null.message_opcode && wr->num_sge == 1 &&
	       wr->sg_list->length == qp->null.length &&
	       (qp->transport != UD || wr->wr.ud.remote_qpn == qp->null.outbox_qpn);
}

int null_post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct qp *qp = (struct qp *)verbs;
	struct null_qp *null = &qp->null;

	do {
		if (UNLIKELY(queue_is_full(null)))
			return post_any(qp, wr, bad);
		if (UNLIKELY(wr->opcode != null->plain_opcode)) {
			if (UNLIKELY(!message_is_like_last(qp, wr)))
				return post_any(qp, wr, bad);
			null->sent++;
			if ((wr->send_flags | null->announce_flags) & IBV_SEND_SIGNALED) {
				null->imm_data = wr->imm_data;
				null_announce(null);
			}
		}
		null->posted++;
		if (wr->send_flags & IBV_SEND_SIGNALED) {
			completion_add(qp, wr->wr_id, null->completed_opcode);
			if (wr->num_sge)
				null->length = wr->sg_list->length;
		}
		wr = wr->next;
	} while (UNLIKELY(wr));
	return 0;
}

/* ibv_wr_*: each request is posted as it is built, so a batch cannot be taken back. */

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

static void set_sge(struct ibv_qp_ex *ex, uint32_t lkey UNUSED, uint64_t address UNUSED,
		    uint32_t length)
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
		write_carry(qp, null->rkey, null->remote_addr,
			    &(struct ibv_sge){ address, length, lkey }, !lkey);
}

static inline void build_with_data(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode)
{
	((struct qp *)ex)->null.building = opcode;
	ex->wr_set_sge = set_sge_any;
	build(ex, opcode);
}

static void build_write(struct ibv_qp_ex *ex, uint32_t rkey UNUSED, uint64_t address UNUSED)
{
	build(ex, IBV_WR_RDMA_WRITE);
}

static void build_carried_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	((struct qp *)ex)->null.rkey = rkey;
	((struct qp *)ex)->null.remote_addr = address;
	build_with_data(ex, IBV_WR_RDMA_WRITE);
}

static void build_write_imm(struct ibv_qp_ex *ex, uint32_t rkey UNUSED, uint64_t address UNUSED,
			    __be32 imm_data)
{
	((struct qp *)ex)->null.imm_data = imm_data;
	build_with_data(ex, IBV_WR_RDMA_WRITE_WITH_IMM);
}

static void build_read(struct ibv_qp_ex *ex, uint32_t rkey UNUSED, uint64_t address UNUSED)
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

static void build_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey UNUSED, uint64_t address UNUSED,
			    uint64_t add UNUSED)
{
	build(ex, IBV_WR_ATOMIC_FETCH_AND_ADD);
}

static void build_cmp_swap(struct ibv_qp_ex *ex, uint32_t rkey UNUSED, uint64_t address UNUSED,
			   uint64_t compare UNUSED, uint64_t swap UNUSED)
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
	set_inline(ex, count ? buffers->addr : NULL, length);
}

/* The data may be set first, and the first message is then counted before it has an address. */
static void set_ud_address(struct ibv_qp_ex *ex, struct ibv_ah *ah UNUSED, uint32_t qpn,
			   uint32_t qkey UNUSED)
{
	struct qp *qp = (struct qp *)ex;
	struct null_qp *null = &qp->null;
	uint64_t shape = null->shape;

	if (!UNLIKELY(qpn != null->outbox_qpn))
		return;
	if (null->building != NO_OPCODE || !opcode_takes_receive((uint32_t)shape)) {
		destination_set(qp, qpn);
		return;
	}
	null->sent--;
	destination_set(qp, qpn);
	message_count(null, shape, ex->wr_flags);
}

static void set_srqn(struct ibv_qp_ex *ex UNUSED, uint32_t srqn UNUSED)
{
}

static void batch_start(struct ibv_qp_ex *ex UNUSED)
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

void null_qp_open(struct qp *qp)
{
	struct null_qp *null = &qp->null;
	struct ibv_cq *recv_cq = qp->verbs.recv_cq;

	null->inbox = memset(&sim.node->inboxes[qp->verbs.handle], 0, sizeof(*null->inbox));
	null->outbox = nowhere();
	null->carries = true;
	null->header_bytes = qp->transport == UD ? GRH_BYTES : 0;
	null->wc.qp_num = qpn_of(sim.node, qp->verbs.handle);
	null->plain_opcode = null->message_opcode = null->building = NO_OPCODE;
	null->forced_flags = qp->signals_all ? IBV_SEND_SIGNALED : 0;
	/* A program that sleeps for its reply does not poll first. */
	null->announce_flags = recv_cq && recv_cq->channel ? IBV_SEND_SIGNALED : null->forced_flags;
	null_builder_install(qp);
	if (qp->verbs.srq)
		null_receiver_add(qp);
}

void null_qp_state_changed(struct qp *qp)
{
	qp->null.depth = qp->verbs.state == IBV_QPS_RTS ? qp->cap.max_send_wr : 0;
	if (qp->verbs.state == IBV_QPS_RTR && transport_is_connected(qp->transport))
		outbox_bind(qp, qp->shared->attr.dest_qp_num);
}
