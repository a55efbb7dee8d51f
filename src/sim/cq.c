#include "sim.h"

#include <sched.h>

enum {
	POLLS_BEFORE_YIELD = 128,
	SPIN_HORIZON_NS = 20000
};

enum push_result {
	PUSHED,
	PUSHED_AND_FIRED,
	OVERRUN
};

static struct completion *ring_entry(struct node *node, const struct shared_cq *cq,
				     const struct completion_ring *ring, uint32_t position)
{
	return (struct completion *)(node->arena + ring->entries) + (position & cq->mask);
}

static uint32_t ring_count(const struct completion_ring *ring)
{
	uint32_t tail = ring->tail;

	return ring->head - tail;
}

static enum push_result ring_push(struct node *node, struct shared_cq *cq,
				  struct completion_ring *ring, const struct completion *completion,
				  bool solicited)
{
	struct completion *entry = ring_entry(node, cq, ring, ring->head);
	int needed = solicited || completion->wc.status ? ARMED_SOLICITED : ARMED;

	if (cq->overrun || ring_count(&cq->inbound) + ring_count(&cq->local) >= cq->capacity)
		return atomic_exchange(&cq->overrun, true) ? PUSHED : OVERRUN;
	*entry = *completion;
	entry->ticket = cq->tickets++;
	ring->head++;
	return cq->arming >= needed && atomic_exchange(&cq->arming, UNARMED) ? PUSHED_AND_FIRED
									     : PUSHED;
}

void cq_push_local(struct cq *cq, const struct completion *completion)
{
	enum push_result result =
		ring_push(sim.node, cq->shared, &cq->shared->local, completion, false);

	if (result == PUSHED_AND_FIRED)
		event_raise_completion(cq);
	else if (result == OVERRUN)
		event_raise(cq->verbs.context, IBV_EVENT_CQ_ERR, cq, &cq->unacked);
}

void cq_push_inbound(struct node *node, uint32_t index, const struct completion *completion,
		     bool solicited)
{
	struct shared_cq *cq = &node->cqs[index];
	enum push_result result = ring_push(node, cq, &cq->inbound, completion, solicited);

	if (result != PUSHED)
		node_notify(node, result == OVERRUN ? NOTICE_OVERRUN : NOTICE_COMPLETION, index);
}

static bool cq_pop(struct shared_cq *cq, struct completion *completion)
{
	struct completion_ring *ring = ring_count(&cq->local) ? &cq->local : nullptr;

	if (ring_count(&cq->inbound) &&
	    (!ring || (int32_t)(ring_entry(sim.node, cq, &cq->inbound, cq->inbound.tail)->ticket -
				ring_entry(sim.node, cq, ring, ring->tail)->ticket) < 0))
		ring = &cq->inbound;
	if (!ring)
		return false;
	*completion = *ring_entry(sim.node, cq, ring, ring->tail);
	ring->tail++;
	return true;
}

/* Frees the queue entries that a completion stands for. False if its QP was reset or is gone. */
static bool completion_retire(const struct completion *completion)
{
	struct qp *qp = sim.qps.objects[qpn_index(completion->wc.qp_num)];
	bool good = completion->wc.status == IBV_WC_SUCCESS;

	if (!qp || qp->shared->serial != completion->qp_serial)
		return false;
	qp->counts.errors += !good;
	if (completion->retires) {
		qp->sq.retired = completion->retires;
		qp->counts.completions++;
	} else {
		qp->own_rq.polled++;
		qp->counts.received += good;
		qp->counts.received_bytes += completion->wc.byte_len;
	}
	return true;
}

static int cq_drain(struct cq *cq, int count, struct ibv_wc *wcs, bool work_is_due)
{
	LOCKED;
	struct completion completion;
	int found = 0;

	if (work_is_due)
		schedule_run();
	while (found < count && cq_pop(cq->shared, &completion))
		if (completion_retire(&completion))
			wcs[found++] = completion.wc;
	atomic_store_explicit(&cq->empty_polls, 0, memory_order_relaxed);
	return found;
}

static int cq_poll(struct ibv_cq *verbs, int count, struct ibv_wc *wcs)
{
	struct cq *cq = (struct cq *)verbs;
	uint64_t due_ns = schedule_next_ns();
	uint64_t now = due_ns == NEVER ? 0 : now_ns();

	if (data_call_fails(CALL_POLL_CQ))
		return -errno;
	if (cq->shared->overrun)
		return -EOVERFLOW;
	if (due_ns <= now || ring_count(&cq->shared->inbound) || ring_count(&cq->shared->local))
		return cq_drain(cq, count, wcs, due_ns <= now);
	/* The peer may need this core to make the completion that we are waiting for. */
	if (due_ns - now > SPIN_HORIZON_NS && ++cq->empty_polls % POLLS_BEFORE_YIELD == 0)
		sched_yield();
	return 0;
}

static int cq_arm(struct ibv_cq *verbs, int solicited_only)
{
	struct shared_cq *cq = ((struct cq *)verbs)->shared;

	if (data_call_fails(CALL_REQ_NOTIFY_CQ))
		return errno;
	if (solicited_only)
		atomic_compare_exchange_strong(&cq->arming, &(int){ UNARMED }, ARMED_SOLICITED);
	else
		cq->arming = ARMED;
	return 0;
}

static size_t ring_bytes(const struct shared_cq *cq)
{
	return (cq->mask + 1) * sizeof(struct completion);
}

static void cq_release(struct cq *cq)
{
	if (cq->shared) {
		arena_free(cq->shared->inbound.entries, ring_bytes(cq->shared));
		arena_free(cq->shared->local.entries, ring_bytes(cq->shared));
	}
	null_cq_close(cq);
	sim.cqs.objects[cq->verbs.handle] = nullptr;
	object_free(OBJECT_CQ, cq);
}

static bool rings_open(struct cq *cq)
{
	struct shared_cq *shared = &sim.node->cqs[cq->verbs.handle];

	cq->shared = memset(shared, 0, sizeof(*shared));
	shared->capacity = cq->verbs.cqe;
	shared->mask = power_of_two_above(shared->capacity) - 1;
	if (sim.settings.null)
		return !null_cq_open(cq);
	shared->inbound.entries = arena_alloc(ring_bytes(shared));
	shared->local.entries = arena_alloc(ring_bytes(shared));
	return shared->inbound.entries && shared->local.entries;
}

static bool size_is_valid(const struct device_settings *device, int entries)
{
	uint64_t taken =
		model_has(device, DOUBLES_CQS) ? 2 * (entries + 1ULL) - 1 : (uint64_t)entries;

	return entries >= 1 && taken <= device->max_cqe;
}

EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *cq_context,
				    struct ibv_comp_channel *channel, int vector)
{
	LOCKED;
	struct cq *cq;

	if (!size_is_valid(settings_of(context), entries) || vector < 0 || vector >= COMP_VECTORS)
		return fail_with(EINVAL);
	cq = call_fails(__func__) ? nullptr : object_new(OBJECT_CQ, sizeof(*cq));
	if (!cq)
		return nullptr;
	cq->verbs = (struct ibv_cq){ .context = context,
				     .channel = channel,
				     .cq_context = cq_context,
				     .handle = table_add(&sim.cqs, cq),
				     .cqe = entries };
	if (!cq->verbs.handle || !rings_open(cq)) {
		cq_release(cq);
		return fail_with(ENOMEM);
	}
	if (channel)
		channel->refcnt++;
	return &cq->verbs;
}

EXPORT int ibv_destroy_cq(struct ibv_cq *verbs)
{
	LOCKED;
	struct cq *cq = (struct cq *)verbs;

	if (cq->users || events_retire(verbs->context, verbs->channel, cq, &cq->unacked))
		return errno = EBUSY;
	if (verbs->channel)
		verbs->channel->refcnt--;
	if (cq->parent)
		cq->parent->users--;
	cq_release(cq);
	return call_fails(__func__);
}

void cq_ops_install(struct context *context)
{
	context->verbs.context.ops.poll_cq = cq_poll;
	context->verbs.context.ops.req_notify_cq = cq_arm;
	if (model_has(settings_of(&context->verbs.context), HAS_EXTENDED_CQS))
		context->verbs.create_cq_ex = cq_create_ex;
}
