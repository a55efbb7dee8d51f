/* The requester's side of a message: its own memory, and whether the target can be reached. */
#include "sim.h"

enum {
	FULL_MEMBER = 0x8000,
	ENTER_WAIT_NS = 1000000
};

struct node *request_node(struct qp *qp, const struct request *request)
{
	if (!transport_is_connected(qp->transport))
		return node_find(request->qpn >> INDEX_BITS);
	return qp->peer && node_is_alive(qp->peer) ? qp->peer : nullptr;
}

static uint64_t most_bytes(const struct qp *qp, enum ibv_wr_opcode opcode)
{
	const struct device_settings *device = qp->device->settings;

	if (qp->transport == UD)
		return device->mtu_bytes;
	return opcode_is_send(opcode) ? model_of(device)->max_send_bytes : MAX_MESSAGE_BYTES;
}

static enum ibv_wc_status message_resolve(struct message *message)
{
	const struct request *request = message->request;
	const struct qp *qp = message->qp;
	unsigned access = opcode_fetches(request->opcode) ? IBV_ACCESS_LOCAL_WRITE : 0;

	if (request->length > most_bytes(qp, request->opcode) ||
	    (opcode_is_atomic(request->opcode) && request->length != sizeof(uint64_t)))
		return IBV_WC_LOC_LEN_ERR;
	if (request->flags & IBV_SEND_INLINE) {
		message->data[message->pieces++] =
			(struct iovec){ (void *)request->sges, request->length };
		return IBV_WC_SUCCESS;
	}
	/* An iWARP read is answered with a write. */
	if (access && qp->device->settings->link == LINK_IWARP)
		access |= IBV_ACCESS_REMOTE_WRITE;
	for (; message->pieces < request->num_sge; message->pieces++) {
		struct iovec *piece = &message->data[message->pieces];

		if (!mr_resolve(sim.node, qp->shared->pd, &request->sges[message->pieces], access,
				piece))
			return IBV_WC_LOC_PROT_ERR;
		if (!piece->iov_base && !access)
			piece->iov_base = copy_zeros();
	}
	return IBV_WC_SUCCESS;
}

static bool port_carries(const struct node *node, const struct shared_qp *qp)
{
	return !node->ports[qp->device][qp->attr.port_num - 1].down &&
	       !node->devices[qp->device].drop_all;
}

bool target_listens(const struct node *node, const struct shared_qp *target)
{
	int state = target->state;

	return (state == IBV_QPS_RTR || state == IBV_QPS_RTS) && port_carries(node, target);
}

static bool partitions_match(const struct shared_qp *one, const struct shared_qp *other)
{
	uint16_t a = port_pkey(one->attr.pkey_index), b = port_pkey(other->attr.pkey_index);

	return !((a ^ b) & ~FULL_MEMBER) && (a | b) & FULL_MEMBER;
}

bool target_accepts(const struct message *message, const struct node *node,
		    const struct shared_qp *target)
{
	const struct qp *qp = message->qp;
	const struct request *request = message->request;
	enum transport expected = qp->transport == XRC_SEND  ? XRC_RECV
				  : qp->transport == DC_SEND ? DC_RECV
							     : qp->transport;
	uint32_t path_mtu = mtu_bytes(qp->shared->attr.path_mtu);

	if (!target_listens(node, target) || target->transport != expected ||
	    !partitions_match(qp->shared, target) ||
	    (request->qpn != MULTICAST_QPN &&
	     !path_reaches(qp->device, &request->path, node, target)))
		return false;
	if (MIN(request->length, expected == UD ? UINT32_MAX : path_mtu) >
	    MIN(qp->device->settings->mtu_bytes, node->devices[target->device].mtu_bytes))
		return false;
	if (!transport_is_connected(expected))
		return request->key == (expected == DC_RECV ? target->dc_key : target->attr.qkey);
	/* The acknowledgement has to find its way back. */
	return expected == UC || (target->attr.dest_qp_num == qp->verbs.qp_num &&
				  target->expected_psn == qp->sq.psn &&
				  path_reaches(&sim.devices[target->device], &target->attr.ah_attr,
					       sim.node, qp->shared));
}

static int unicast(const struct message *message)
{
	struct qp *qp = message->qp;
	struct node *node = request_node(qp, message->request);
	uint32_t index = qpn_index(message->request->qpn);
	int outcome = UNREACHABLE;

	if (!node)
		return UNREACHABLE;
	if (!node_enter(node, ENTER_WAIT_NS))
		return TARGET_BUSY;
	if (target_accepts(message, node, &node->qps[index]))
		outcome = respond(message, node, index);
	if (outcome == IBV_WC_SUCCESS && transport_is_connected(qp->transport)) {
		qp->sq.psn +=
			howmany(message->request->length, mtu_bytes(qp->shared->attr.path_mtu))
				?: 1;
		qp->sq.psn &= PSN_MASK;
		node->qps[index].expected_psn = qp->sq.psn;
	}
	node_leave(node);
	/* Only an acknowledgement could tell the sender of the responder's error. */
	return outcome > 0 && !transport_is_reliable(qp->transport) ? UNREACHABLE : outcome;
}

static int transmit(const struct message *message)
{
	const struct qp *qp = message->qp;
	const struct request *request = message->request;

	if (!opcode_fetches(request->opcode))
		counter_add(qp, "counters/port_xmit_data", howmany(request->length, 4));
	counter_add(qp, "counters/port_xmit_packets", 1);
	if (qp->transport == RAW)
		return ethernet_transmit(message);
	if (qp->transport == UD && request->qpn == MULTICAST_QPN)
		return listeners_deliver(message, multicast_offer);
	return unicast(message);
}

static void byte_invert(const struct message *message, size_t offset)
{
	for (const struct iovec *piece = message->data; piece < message->data + message->pieces;
	     piece++) {
		if (offset < piece->iov_len && piece->iov_base)
			((uint8_t *)piece->iov_base)[offset] ^= 0xff;
		offset -= piece->iov_len;
	}
}

/* Outgoing data is spoilt in a copy, so that neither side ever sees the other's version. */
static int transmit_corrupted(struct message *message)
{
	size_t offset = message->qp->device->settings->corrupt_offset;
	size_t length = message->request->length;
	void *copy;
	int outcome;

	if (opcode_fetches(message->request->opcode)) {
		outcome = transmit(message);
		if (outcome == IBV_WC_SUCCESS)
			byte_invert(message, offset);
		return outcome;
	}
	copy = malloc(length);
	if (!copy)
		return IBV_WC_GENERAL_ERR;
	copy_gather(copy, message->data, message->pieces, length);
	message->data[0] = (struct iovec){ copy, length };
	message->pieces = 1;
	byte_invert(message, offset);
	outcome = transmit(message);
	free(copy);
	return outcome;
}

int deliver(struct qp *qp, const struct request *request)
{
	struct message message = { .qp = qp, .request = request };
	enum ibv_wc_status status = message_resolve(&message);

	if (status != IBV_WC_SUCCESS)
		return status;
	if (request->ends_link)
		link_take_down(qp->device);
	if (!port_carries(sim.node, qp->shared))
		return UNREACHABLE;
	if (wire_drops(qp->device))
		return DROPPED;
	return request->corrupt ? transmit_corrupted(&message) : transmit(&message);
}
