/* --null: ibv_post_send(), and what both posting interfaces share. */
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

void null_outbox_bind(struct qp *qp, uint32_t qpn)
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

void null_run_start(struct null_qp *null, uint64_t shape)
{
	uint32_t runs = null->outbox->runs;

	null->shape = shape;
	STORE(&null->outbox->run[runs % NULL_RUNS].first, null->sent);
	STORE(&null->outbox->run[runs % NULL_RUNS].shape, shape);
	STORE(&null->outbox->runs, runs + 1);
}

/*
 * A write ping-pong waits for each message's last byte, so a QP moves that much until it gets
 * further ahead of its peer than a ping-pong could.
 */
void null_write_carry(struct qp *qp, uint32_t rkey, uint64_t remote_addr,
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
			       IBV_ACCESS_REMOTE_WRITE, &there)) {
			if (!here.iov_base)
				here.iov_base = copy_zeros();
			copy_to(qp->peer, rkey, &there, 1, &here, 1, length);
		}
		return;
	}
	qp->null.carries = false;
	null_builder_install(qp);
}

/* Every case but those of post_alike(). */
[[gnu::noinline]] static int post_any(struct qp *qp, struct ibv_send_wr *wr,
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
			null_write_carry(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->sg_list,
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
		if (!null->announce_flags && !cq->verbs.channel &&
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

/* Posts a request that is like the last, or returns false. */
static inline bool post_alike(struct qp *qp, const struct ibv_send_wr *wr)
{
	struct null_qp *null = &qp->null;

	if (UNLIKELY(queue_is_full(null)))
		return false;
	if (wr->opcode == null->plain_opcode) {
		null->posted++;
		if (!(wr->send_flags & IBV_SEND_SIGNALED))
			return true;
		if (wr->num_sge)
			null->length = wr->sg_list->length;
	} else {
		if (UNLIKELY(!message_is_like_last(qp, wr)))
			return false;
		null->posted++;
		null->sent++;
		null->imm_data = wr->imm_data;
		if (!(wr->send_flags & IBV_SEND_SIGNALED))
			return true;
		null_announce(null);
	}
	completion_add(qp, wr->wr_id, null->completed_opcode);
	return true;
}

[[gnu::noinline]] static int post_list(struct qp *qp, struct ibv_send_wr *wr,
				       struct ibv_send_wr **bad)
{
	for (; wr; wr = wr->next)
		if (UNLIKELY(!post_alike(qp, wr)))
			return post_any(qp, wr, bad);
	return 0;
}

/* Has no loop, which would make it save registers. */
int null_post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct qp *qp = (struct qp *)verbs;

	if (UNLIKELY(wr->next))
		return post_list(qp, wr, bad);
	return post_alike(qp, wr) ? 0 : post_any(qp, wr, bad);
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
		null_outbox_bind(qp, qp->shared->attr.dest_qp_num);
}
