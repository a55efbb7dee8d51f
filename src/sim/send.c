/* Carrying out a send queue's requests: retries and completions. */
#include "sim.h"

enum {
	RNR_FOR_EVER = 7,
	PROMPT_RETRY_NS = 50000,
	ACK_TIMEOUT_UNIT_NS = 4096,
	BURST_BYTES = 1 << 20
};

struct request *send_entry(const struct qp *qp, uint64_t position)
{
	return (struct request *)(qp->sq.entries + position % qp->cap.max_send_wr * qp->sq.stride);
}

static void request_complete(struct qp *qp, const struct request *request,
			     enum ibv_wc_status status)
{
	struct completion completion = {
		.wc = { .wr_id = request->wr_id, .status = status, .qp_num = qp->verbs.qp_num },
		.qp_serial = qp->shared->serial,
		.retires = ++qp->sq.executed,
	};

	qp->sq.retries = qp->sq.rnr_retries = 0;
	if (status == IBV_WC_SUCCESS) {
		completion.wc.opcode = opcode_completed(request->opcode);
		completion.wc.byte_len = request->length;
	}
	if (status != IBV_WC_SUCCESS || request->flags & IBV_SEND_SIGNALED)
		cq_push_local((struct cq *)qp->verbs.send_cq, &completion);
}

void send_flush(struct qp *qp)
{
	while (qp->sq.executed != qp->sq.posted)
		request_complete(qp, send_entry(qp, qp->sq.executed), IBV_WC_WR_FLUSH_ERR);
}

/* The specification's table of RNR delays runs 10, 20, 30, 40, 60, 80, 120 us and so on. */
static uint64_t rnr_delay_ns(struct qp *qp, const struct request *request)
{
	struct node *node = request_node(qp, request);
	unsigned code = (node ? node->qps[qpn_index(request->qpn)].attr.min_rnr_timer : 1) ?: 32;

	return code == 1 ? 10000 : (code % 2 ? 15000ULL : 10000ULL) << code / 2;
}

/* Returns how long to wait before trying again, or 0 having set the final status. */
static uint64_t retry_delay_ns(struct qp *qp, const struct request *request, int *outcome)
{
	const struct ibv_qp_attr *attr = &qp->shared->attr;

	if (*outcome == TARGET_BUSY)
		return PROMPT_RETRY_NS;
	if (!transport_is_reliable(qp->transport)) {
		qp->counts.dropped++;
		*outcome = IBV_WC_SUCCESS;
		return 0;
	}
	if (*outcome == NO_RECEIVE) {
		qp->counts.rnr_waits++;
		counter_add(qp, "hw_counters/rnr_nak_retry_err", 1);
		if (attr->rnr_retry == RNR_FOR_EVER)
			return MIN(PROMPT_RETRY_NS, rnr_delay_ns(qp, request));
		if (qp->sq.rnr_retries++ < attr->rnr_retry)
			return rnr_delay_ns(qp, request);
		*outcome = IBV_WC_RNR_RETRY_EXC_ERR;
		return 0;
	}
	qp->counts.dropped++;
	qp->sq.retries++;
	counter_add(qp, "hw_counters/local_ack_timeout_err", 1);
	/* A later message shows the responder the gap, and its NAK saves the timeout. */
	qp->sq.awaits_nak = *outcome == DROPPED;
	if (qp->sq.awaits_nak && qp->sq.posted - qp->sq.executed > 1)
		return 1;
	return attr->timeout ? (uint64_t)ACK_TIMEOUT_UNIT_NS << attr->timeout : NEVER / 2;
}

static int request_try(struct qp *qp, const struct request *request)
{
	qp->sq.awaits_nak = false;
	if (qp->sq.retries > qp->shared->attr.retry_cnt)
		return IBV_WC_RETRY_EXC_ERR;
	return deliver(qp, request);
}

void send_advance(struct qp *qp)
{
	uint64_t moved_bytes = 0;

	while (qp->sq.executed != qp->sq.posted) {
		struct request *request = send_entry(qp, qp->sq.executed);
		uint64_t delay_ns;
		int outcome;

		if (qp->shared->state == IBV_QPS_ERR) {
			send_flush(qp);
			return;
		}
		if (moved_bytes >= BURST_BYTES || (request->due_ns && request->due_ns > now_ns())) {
			schedule_set(qp, MAX(request->due_ns, now_ns()));
			return;
		}
		outcome = request_try(qp, request);
		delay_ns = outcome < 0 ? retry_delay_ns(qp, request, &outcome) : 0;
		if (delay_ns) {
			schedule_set(qp, now_ns() + delay_ns);
			return;
		}
		moved_bytes += request->length;
		request_complete(qp, request, outcome);
		if (outcome != IBV_WC_SUCCESS)
			qp_enter_error(qp);
	}
}

void send_start(struct qp *qp)
{
	if (qp->sq.heap_position && !qp->sq.awaits_nak)
		return;
	schedule_cancel(qp);
	/* A post returns at once on hardware, so leave a long copy to a poll or the thread. */
	if (send_entry(qp, qp->sq.executed)->length >= BURST_BYTES)
		schedule_set(qp, now_ns());
	else
		send_advance(qp);
}
