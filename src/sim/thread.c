#include "sim.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>

enum {
	LOCK_RETRY_NS = 50000
};

static struct {
	pthread_t id;
	sem_t started;
	atomic_bool stopping;
	uint32_t notices_tail;
	uint64_t wake_ns;
	uint64_t wanted_ns;
} thread;

static void notice_handle(struct notice notice)
{
	static const enum ibv_event_type qp_events[] = {
		[NOTICE_ACCESS] = IBV_EVENT_QP_ACCESS_ERR,
		[NOTICE_REQUEST] = IBV_EVENT_QP_REQ_ERR,
		[NOTICE_FATAL] = IBV_EVENT_QP_FATAL,
	};
	struct cq *cq = sim.cqs.objects[notice.index];
	struct qp *qp = sim.qps.objects[notice.index];

	switch (notice.kind) {
	case NOTICE_COMPLETION:
		if (cq)
			event_raise_completion(cq);
		break;
	case NOTICE_OVERRUN:
		if (cq)
			event_raise(cq->verbs.context, IBV_EVENT_CQ_ERR, cq, &cq->unacked);
		break;
	default:
		if (qp && qp->shared->state == IBV_QPS_ERR) {
			event_raise(qp->verbs.context, qp_events[notice.kind], qp, &qp->unacked);
			qp_enter_error(qp);
		}
	}
}

/* Returns when it next has something to do. */
static uint64_t thread_work(void)
{
	uint64_t now = now_ns();
	uint64_t wake_ns = thread.wanted_ns > now ? thread.wanted_ns : NEVER;

	thread.wake_ns = 0; /* awake, so nothing below needs to ring */
	while (thread.notices_tail != sim.node->notices_head)
		notice_handle(sim.node->notices[thread.notices_tail++ % NOTICES]);
	for (struct device *device = sim.devices; device < sim.devices + DEVICES; device++) {
		if (device->down_at_ns > now)
			wake_ns = MIN(wake_ns, device->down_at_ns);
		else if (device->down_at_ns)
			link_take_down(device);
	}
	if (null_watch())
		wake_ns = MIN(wake_ns, now + NULL_WATCH_NS);
	thread.wake_ns = MIN(wake_ns, schedule_run_neglected());
	return thread.wake_ns;
}

static void *thread_main(void *argument)
{
	struct node *node = argument;

	prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
	prctl(PR_SET_NAME, "rdmaperf-sim", 0, 0, 0);
	pthread_mutex_trylock(&node->life);
	node->gone = false;
	sem_post(&thread.started);
	for (;;) {
		uint32_t seen = node->doorbell;
		uint64_t wake_ns;

		if (thread.stopping)
			break;
		/* Never blocks on the lock, as whoever stops the thread holds it. */
		if (sim_trylock()) {
			wake_ns = thread_work();
			sim_unlock(nullptr);
		} else {
			wake_ns = now_ns() + LOCK_RETRY_NS;
		}
		node_wait(node, seen, wake_ns);
	}
	node->gone = true;
	pthread_mutex_unlock(&node->life);
	return nullptr;
}

int thread_start(void)
{
	sigset_t all, callers;
	int error;

	thread.stopping = false;
	thread.notices_tail = 0;
	thread.wake_ns = thread.wanted_ns = 0;
	sem_init(&thread.started, 0, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	error = pthread_create(&thread.id, nullptr, thread_main, sim.node);
	while (!error && sem_wait(&thread.started))
		;
	pthread_sigmask(SIG_SETMASK, &callers, nullptr);
	return error;
}

void thread_stop(void)
{
	thread.stopping = true;
	node_ring(sim.node);
	pthread_join(thread.id, nullptr);
}

void thread_wake_by(uint64_t deadline_ns)
{
	thread.wanted_ns = deadline_ns;
	if (deadline_ns >= thread.wake_ns)
		return;
	thread.wake_ns = 0;
	node_ring(sim.node);
}
