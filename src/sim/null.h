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

#endif
