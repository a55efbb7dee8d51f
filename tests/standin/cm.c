/*
 * Preloaded on Soft-RoCE, for what rdma_cm does only on other devices or networks. Each
 * ibv_modify_qp() that sets a service level or a timeout is a line of the file attributes. CM_FAULT
 * names a fault:
 *
 *   no_ipv6     listening on IPv6 is refused with EADDRNOTAVAIL
 *   lost_reply  the second reply to a datagram QP's request does not arrive
 *   iwarp       the device poses as iWARP, and no empty write completes
 */
#include <dlfcn.h>
#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NEXT(function) ((typeof(function) *)dlsym(RTLD_NEXT, #function))

static int (*real_post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);

static bool has_fault(const char *name)
{
	const char *chosen = getenv("CM_FAULT");

	return chosen && !strcmp(chosen, name);
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	if (has_fault("no_ipv6") && rdma_get_local_addr(id)->sa_family == AF_INET6) {
		errno = EADDRNOTAVAIL;
		return -1;
	}
	return NEXT(rdma_listen)(id, backlog);
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	static int replies;
	int result = NEXT(rdma_get_cm_event)(channel, event);

	if (!result && has_fault("lost_reply") && (*event)->id->ps == RDMA_PS_UDP &&
	    (*event)->event == RDMA_CM_EVENT_ESTABLISHED && ++replies == 2) {
		(*event)->event = RDMA_CM_EVENT_UNREACHABLE;
		(*event)->status = -ETIMEDOUT;
	}
	return result;
}

static int post_all_but_empty_writes(struct ibv_qp *qp, struct ibv_send_wr *request,
				     struct ibv_send_wr **refused)
{
	if (request->opcode == IBV_WR_RDMA_WRITE && !request->num_sge)
		return 0;
	return real_post_send(qp, request, refused);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct ibv_context *context = NEXT(ibv_open_device)(device);

	if (context && has_fault("iwarp")) {
		device->transport_type = IBV_TRANSPORT_IWARP;
		real_post_send = context->ops.post_send;
		context->ops.post_send = post_all_but_empty_writes;
	}
	return context;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	FILE *log = fopen("attributes", "ae");

	if (!log)
		return errno;
	if (attr_mask & IBV_QP_AV)
		fprintf(log, "%#06x sl %u\n", qp->qp_num, attr->ah_attr.sl);
	if (attr_mask & IBV_QP_TIMEOUT)
		fprintf(log, "%#06x timeout %u\n", qp->qp_num, attr->timeout);
	fclose(log);
	return NEXT(ibv_modify_qp)(qp, attr, attr_mask);
}
