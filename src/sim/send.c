/* The send queue: posting, retries and completions. */
#include "sim.h"

enum {
	SENDS = BIT(IBV_WR_SEND) | BIT(IBV_WR_SEND_WITH_IMM),
	WRITES = BIT(IBV_WR_RDMA_WRITE) | BIT(IBV_WR_RDMA_WRITE_WITH_IMM),
	READS = BIT(IBV_WR_RDMA_READ),
	ATOMICS = BIT(IBV_WR_ATOMIC_CMP_AND_SWP) | BIT(IBV_WR_ATOMIC_FETCH_AND_ADD),
};

enum {
	RNR_FOR_EVER = 7,
	PROMPT_RETRY_NS = 50000,
	ACK_TIMEOUT_UNIT_NS = 4096,
	BURST_BYTES = 1 << 20
};

unsigned send_opcodes(const struct device *device, enum transport transport)
{
	if (device->settings->link == LINK_IWARP)
		return BIT(IBV_WR_SEND) | BIT(IBV_WR_RDMA_WRITE) | READS;
	if (transport == RAW)
		return BIT(IBV_WR_SEND);
	if (transport == UD)
		return SENDS;
	if (transport == UC)
		return SENDS | WRITES;
	return SENDS | WRITES | READS | (device->settings->model == MODEL_EFA ? 0 : ATOMICS);
}

struct request *send_entry(const struct qp *qp, uint64_t position)
{
	return (struct request *)(qp->sq.entries + position % qp->cap.max_send_wr * qp->sq.stride);
}

struct request *send_stage(struct qp *qp)
{
	uint64_t position = qp->sq.posted + qp->sq.staged;

	if (position - qp->sq.retired >= qp->cap.max_send_wr)
		return NULL;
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
	if (opcode_fetches(request->opcode))
		return EINVAL;
	if (length > qp->cap.max_inline_data - request->length)
		return ENOMEM;
	if (length)
		memcpy((char *)request->sges + request->length, data, length);
	request->flags |= IBV_SEND_INLINE;
	request->length += length;
	return 0;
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

static int request_check(const struct qp *qp, const struct request *request)
{
	int state = qp->shared->state;

	if (state != IBV_QPS_RTS && state != IBV_QPS_ERR)
		return EINVAL;
	if (request->opcode > IBV_WR_ATOMIC_FETCH_AND_ADD ||
	    !(send_opcodes(qp->device, qp->transport) & BIT(request->opcode)))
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
	if (sq->heap_position && !sq->awaits_nak)
		return 0;
	schedule_cancel(qp);
	/* A post returns at once on hardware, so leave a long copy to a poll or the device thread.
	 */
	if (send_entry(qp, sq->executed)->length >= BURST_BYTES)
		schedule_set(qp, now_ns());
	else
		send_advance(qp);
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
