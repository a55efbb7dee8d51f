/*
 * --null is the yardstick for a program's own overhead, so its data path takes no lock, reads no
 * clock and checks only queue depths. A QP or a CQ belongs to one thread at a time.
 */
#ifndef SIM_NULL_H
#define SIM_NULL_H

#include "sim.h"

#define NO_OPCODE UINT32_MAX
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LOAD(object) atomic_load_explicit(object, memory_order_acquire)
#define STORE(object, value) atomic_store_explicit(object, value, memory_order_release)

int null_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
void null_write_carry(struct qp *qp, uint32_t rkey, uint64_t remote_addr,
		      const struct ibv_sge *from, bool is_inline);
/* Aims the QP's announcements at another QP. Needs the lock. */
void null_outbox_bind(struct qp *qp, uint32_t qpn);
void null_run_start(struct null_qp *null, uint64_t shape);
void null_builder_install(struct qp *qp);
/* Raises the event of an armed CQ. */
void null_cq_fire(struct cq *cq);
/* Has the QP's receive CQ look for its messages. Needs the lock. */
void null_receiver_add(struct qp *qp);

/* Tells the receiver of all that was sent. */
static inline void null_announce(struct null_qp *null)
{
	null->announced = null->sent;
	STORE(&null->outbox->imm_data, null->imm_data);
	STORE(&null->outbox->count, null->sent);
}

static inline uint64_t shape_of(enum ibv_wr_opcode opcode, uint32_t length)
{
	return (uint64_t)length << 32 | opcode;
}

static inline bool queue_is_full(const struct null_qp *null)
{
	return null->posted - null->retired >= null->depth;
}

static inline void completion_add(struct qp *qp, uint64_t wr_id, enum ibv_wc_opcode opcode)
{
	struct null_cq *cq = &((struct cq *)qp->verbs.send_cq)->null;

	cq->entries[cq->head++ & cq->mask] =
		(struct null_completion){ wr_id, qp, qp->null.posted, opcode };
}

static inline void destination_set(struct qp *qp, uint32_t qpn)
{
	if (UNLIKELY(qpn != qp->null.outbox_qpn)) {
		LOCKED;

		null_outbox_bind(qp, qpn);
	}
}

/* An unsignalled message is announced with the next signalled one, or when we poll for a reply. */
static inline void message_count(struct null_qp *null, uint64_t shape, unsigned flags)
{
	if (UNLIKELY(shape != null->shape))
		null_run_start(null, shape);
	null->sent++;
	if ((flags | null->announce_flags) & IBV_SEND_SIGNALED)
		null_announce(null);
}

#endif
