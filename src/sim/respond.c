/* The responder's side of a message, done by the sender in the target's node. */
#include "sim.h"

struct response {
	const struct message *message;
	const struct request *request;
	struct node *node;
	struct shared_qp *target;
	uint32_t index;
	struct shared_rq *rq;
	uint32_t pd;
	uint32_t cq;
};

/* A reliable connection does not survive an error; other targets only drop the message. */
static int refuse(const struct response *response, enum notice_kind notice,
		  enum ibv_wc_status status)
{
	enum transport transport = response->target->transport;

	if (transport == RC || transport == XRC_RECV || notice == NOTICE_FATAL) {
		int state = response->target->state;

		if (state != IBV_QPS_RESET &&
		    atomic_compare_exchange_strong(&response->target->state, &state, IBV_QPS_ERR))
			node_notify(response->node, notice, response->index);
	}
	return status;
}

/* A copy fails when the target has died, or has unmapped memory that is still registered. */
static int copy_failed(const struct response *response)
{
	if (errno == ESRCH || !node_is_alive(response->node))
		return UNREACHABLE;
	return refuse(response, NOTICE_ACCESS, IBV_WC_REM_ACCESS_ERR);
}

static bool remote_resolve(const struct response *response, unsigned access, struct iovec *place)
{
	const struct request *request = response->request;
	struct ibv_sge range = { request->remote_addr, request->length, request->rkey };

	return (response->target->transport == SRD ||
		response->target->attr.qp_access_flags & access) &&
	       mr_resolve(response->node, response->pd, &range, access, place);
}

static void receive_complete(const struct response *response, const struct receive *receive,
			     struct ibv_wc wc)
{
	const struct request *request = response->request;
	const struct qp *sender = response->message->qp;

	wc.wr_id = receive->wr_id;
	wc.qp_num = qpn_of(response->node, response->index);
	wc.src_qp = sender->verbs.qp_num;
	wc.sl = request->path.sl;
	wc.pkey_index = response->target->attr.pkey_index;
	if (sender->device->settings->link == LINK_IB)
		wc.slid = port_lid(sender->device->index, sender->shared->attr.port_num);
	if (request->opcode != IBV_WR_SEND) {
		wc.wc_flags |= IBV_WC_WITH_IMM;
		wc.imm_data = request->imm_data;
	}
	response->rq->tail++;
	cq_push_inbound(response->node, response->cq,
			&(struct completion){ .wc = wc, .qp_serial = response->target->serial },
			request->flags & IBV_SEND_SOLICITED);
}

/* Finds the receive's buffers, less their first `skip` bytes. */
static enum ibv_wc_status receive_resolve(const struct response *response,
					  const struct receive *receive, size_t skip, size_t length,
					  struct iovec *places)
{
	size_t room = 0;

	for (unsigned i = 0; i < receive->num_sge; i++) {
		size_t skipped = MIN(skip - MIN(skip, room), receive->sges[i].length);

		if (!mr_resolve(response->node, response->rq->pd, &receive->sges[i],
				IBV_ACCESS_LOCAL_WRITE, &places[i]))
			return IBV_WC_LOC_PROT_ERR;
		room += places[i].iov_len;
		places[i].iov_len -= skipped;
		if (places[i].iov_base)
			places[i].iov_base = (char *)places[i].iov_base + skipped;
	}
	return room < length ? IBV_WC_LOC_LEN_ERR : IBV_WC_SUCCESS;
}

static int respond_to_send(const struct response *response, const struct receive *receive)
{
	const struct message *message = response->message;
	const struct request *request = response->request;
	size_t header_bytes = response->target->transport == UD ? GRH_BYTES : 0;
	bool has_grh = header_bytes && request->path.is_global;
	size_t skip = has_grh ? 0 : header_bytes;
	struct ibv_wc wc = { .opcode = IBV_WC_RECV,
			     .byte_len = header_bytes + request->length,
			     .wc_flags = has_grh ? IBV_WC_GRH : 0 };
	struct ibv_grh grh;
	struct iovec places[MAX_SGE], data[1 + MAX_SGE] = { { &grh, has_grh ? GRH_BYTES : 0 } };
	enum ibv_wc_status status = receive_resolve(response, receive, skip, wc.byte_len, places);

	if (status != IBV_WC_SUCCESS) {
		receive_complete(response, receive, (struct ibv_wc){ .status = status });
		return refuse(response, NOTICE_FATAL,
			      status == IBV_WC_LOC_LEN_ERR ? IBV_WC_REM_INV_REQ_ERR
							   : IBV_WC_REM_OP_ERR);
	}
	if (has_grh)
		grh_build(message->qp->device, &request->path, request->length, &grh);
	memcpy(data + 1, message->data, message->pieces * sizeof(*data));
	if (!copy_to(response->node, receive->num_sge ? receive->sges->lkey : 0, places,
		     receive->num_sge, data + !has_grh, message->pieces + has_grh,
		     wc.byte_len - skip))
		return copy_failed(response);
	receive_complete(response, receive, wc);
	return IBV_WC_SUCCESS;
}

static int respond_to_write(const struct response *response, const struct receive *receive)
{
	const struct message *message = response->message;
	struct iovec place;

	if (!remote_resolve(response, IBV_ACCESS_REMOTE_WRITE, &place))
		return refuse(response, NOTICE_ACCESS, IBV_WC_REM_ACCESS_ERR);
	if (!copy_to(response->node, response->request->rkey, &place, 1, message->data,
		     message->pieces, place.iov_len))
		return copy_failed(response);
	if (receive)
		receive_complete(response, receive,
				 (struct ibv_wc){ .opcode = IBV_WC_RECV_RDMA_WITH_IMM,
						  .byte_len = place.iov_len });
	return IBV_WC_SUCCESS;
}

static int respond_to_read(const struct response *response)
{
	struct iovec place;

	if (!remote_resolve(response, IBV_ACCESS_REMOTE_READ, &place))
		return refuse(response, NOTICE_ACCESS, IBV_WC_REM_ACCESS_ERR);
	if (!copy_from(response->node, response->request->rkey, &place, response->message->data,
		       response->message->pieces))
		return copy_failed(response);
	return IBV_WC_SUCCESS;
}

/* Atomic against other requests, through the ingress lock, but not against the target's CPU. */
static int respond_to_atomic(const struct response *response)
{
	const struct message *message = response->message;
	const struct request *request = response->request;
	uint64_t before = 0, after;
	struct iovec place, old = { &before, sizeof(before) }, new = { &after, sizeof(after) };

	if (request->remote_addr % sizeof(uint64_t))
		return refuse(response, NOTICE_REQUEST, IBV_WC_REM_INV_REQ_ERR);
	if (!remote_resolve(response, IBV_ACCESS_REMOTE_ATOMIC, &place))
		return refuse(response, NOTICE_ACCESS, IBV_WC_REM_ACCESS_ERR);
	if (!copy_from(response->node, response->request->rkey, &place, &old, 1))
		return copy_failed(response);
	if (request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		after = before + request->compare_add;
	else
		after = before == request->compare_add ? request->swap : before;
	if (after != before &&
	    !copy_to(response->node, response->request->rkey, &place, 1, &new, 1, sizeof(after)))
		return copy_failed(response);
	copy_scatter(message->data, message->pieces, &before);
	return IBV_WC_SUCCESS;
}

static bool connection_allows(const struct response *response)
{
	const struct ibv_qp_attr *near = &response->message->qp->shared->attr,
				 *far = &response->target->attr;

	if (opcode_fetches(response->request->opcode) &&
	    (!far->max_dest_rd_atomic || !near->max_rd_atomic))
		return false;
	return near->path_mtu == far->path_mtu ||
	       response->request->length <= mtu_bytes(MIN(near->path_mtu, far->path_mtu));
}

static bool knows_requester(const struct response *response)
{
	const struct shared_qp *target = response->target;
	const struct shared_port *port =
		&response->node->ports[target->device][target->attr.port_num - 1];

	return !model_has(&response->node->devices[target->device], NEEDS_RETURN_ADDRESS) ||
	       port->handles[response->message->qp->device->index];
}

int respond(const struct message *message, struct node *node, uint32_t index)
{
	const struct request *request = message->request;
	struct shared_qp *target = &node->qps[index];
	struct response response = { message,	 request,	 node,
				     target,	 index,		 &node->rqs[target->rq],
				     target->pd, target->recv_cq };
	struct receive *receive = nullptr;

	if (transport_is_connected(target->transport) && !connection_allows(&response))
		return refuse(&response, NOTICE_REQUEST, IBV_WC_REM_INV_REQ_ERR);
	if (target->transport == XRC_RECV) {
		response.rq = &node->rqs[request->srqn % TABLE_SIZE];
		if (response.rq->xrcd != target->xrcd)
			return refuse(&response, NOTICE_REQUEST, IBV_WC_REM_INV_REQ_ERR);
		response.pd = response.rq->pd;
		response.cq = response.rq->cq;
	}
	if (!opcode_is_send(request->opcode) && !knows_requester(&response))
		return IBV_WC_REM_OP_ERR;
	if (opcode_takes_receive(request->opcode)) {
		receive = rq_peek(node, response.rq);
		/* iWARP has no RNR, which is why its senders need credits. */
		if (!receive && node->devices[target->device].link == LINK_IWARP)
			return refuse(&response, NOTICE_FATAL, IBV_WC_REM_OP_ERR);
		if (!receive)
			return NO_RECEIVE;
		if (opcode_is_send(request->opcode))
			return respond_to_send(&response, receive);
	}
	if (request->opcode == IBV_WR_RDMA_READ)
		return respond_to_read(&response);
	return opcode_is_atomic(request->opcode) ? respond_to_atomic(&response)
						 : respond_to_write(&response, receive);
}
