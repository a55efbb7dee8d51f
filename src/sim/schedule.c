/*
 * A heap of the QPs whose next request is not yet due. Polls run it, which keeps short delays
 * exact. Waking the device thread for each request would disturb them, so it keeps a grace period
 * away from any QP that a poll last attended to.
 */
#include "sim.h"

enum {
	GRACE_NS = 1000000,
	RUN_LIMIT_NS = 100000
};

static struct qp *heap[TABLE_SIZE]; /* from 1 */
static uint32_t heap_size;
static _Atomic uint64_t next_ns = NEVER;
static uint64_t polled_ns;

static void heap_place(struct qp *qp, uint32_t position)
{
	heap[position] = qp;
	qp->sq.heap_position = position;
}

static void heap_settle(struct qp *qp, uint32_t position)
{
	for (; position > 1 && heap[position / 2]->sq.wake_ns > qp->sq.wake_ns; position /= 2)
		heap_place(heap[position / 2], position);
	for (uint32_t child; (child = 2 * position) <= heap_size; position = child) {
		if (child < heap_size && heap[child + 1]->sq.wake_ns < heap[child]->sq.wake_ns)
			child++;
		if (heap[child]->sq.wake_ns >= qp->sq.wake_ns)
			break;
		heap_place(heap[child], position);
	}
	heap_place(qp, position);
}

static uint64_t thread_deadline_ns(const struct qp *qp)
{
	return qp->sq.wake_ns + (qp->sq.attended ? GRACE_NS : 0);
}

void schedule_set(struct qp *qp, uint64_t wake_ns)
{
	qp->sq.wake_ns = wake_ns;
	heap_settle(qp, qp->sq.heap_position ?: ++heap_size);
	next_ns = heap[1]->sq.wake_ns;
	thread_wake_by(thread_deadline_ns(qp));
}

void schedule_cancel(struct qp *qp)
{
	struct qp *last = heap[heap_size];

	if (!qp->sq.heap_position)
		return;
	heap_size--;
	if (last != qp)
		heap_settle(last, qp->sq.heap_position);
	qp->sq.heap_position = 0;
	next_ns = heap_size ? heap[1]->sq.wake_ns : NEVER;
}

uint64_t schedule_next_ns(void)
{
	return next_ns;
}

/* Stops after a while, so that the caller sees completions as they come. */
static uint64_t run_due(bool by_poll)
{
	uint64_t now = now_ns();

	for (uint64_t limit_ns = now + RUN_LIMIT_NS; next_ns <= now && now < limit_ns;
	     now = now_ns()) {
		struct qp *qp = heap[1];

		schedule_cancel(qp);
		qp->sq.attended = by_poll;
		send_advance(qp);
	}
	return now;
}

void schedule_run(void)
{
	polled_ns = run_due(true);
}

uint64_t schedule_run_neglected(void)
{
	if (heap_size && heap[1]->sq.attended && now_ns() < MAX(polled_ns, next_ns) + GRACE_NS)
		return MAX(polled_ns, next_ns) + GRACE_NS;
	run_due(false);
	return heap_size ? thread_deadline_ns(heap[1]) : NEVER;
}

void schedule_forget(void)
{
	heap_size = 0;
	next_ns = NEVER;
}
