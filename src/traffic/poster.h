#pragma once

#include "traffic/checker.h"

/*
 * Turns "so many more messages on this QP" into work requests, through a function specialised for
 * the posting API and the operation. A signalled request's id holds how many it completes.
 */

struct send_queue {
	struct ibv_qp *qp;
	struct ibv_qp_ex *qp_ex;
	uint64_t local, remote;
	uint32_t lkey, rkey;
	uint32_t offset;
	uint32_t index;	       /* of the connection */
	uint32_t group;	       /* how many messages the next signalled one completes */
	uint32_t until_signal; /* counting that one */
	uint64_t sequence;     /* of the next message, over all runs; kept only with validation */

	/* The sender's account of the present run. */
	uint64_t posted, completed, target;
	uint64_t checked; /* with validation, of those completed */
	uint64_t completed_at_open, completed_at_close;
	uint64_t last_ticks;
	struct send_queue *next_ready;
	bool ready;
};

/* A list of requests as last built, which can be posted again if the same one is wanted. */
struct chain {
	struct ibv_send_wr *requests;
	struct ibv_sge *sges;
	const struct send_queue *queue;
	uint32_t length;
	uint32_t group_before, until_before, until_after;
};

struct poster;

/* `count` is at least 1. */
typedef int post_function(struct poster *poster, struct send_queue *queue, uint32_t count);

struct poster {
	post_function *post;
	struct ibv_qp *repeated_qp; /* set once `request` can go to it again as it stands */
	struct cycle cycle;
	uint32_t size_bytes;
	uint32_t moderation;
	uint32_t list_length;
	unsigned int flags; /* IBV_SEND_INLINE or none */
	enum ibv_wr_opcode opcode;
	bool rotates; /* the messages differ, so a list may not start the cycle again */
	void (*set_destination)(const struct connection *connection);
	const struct endpoint *endpoint;
	struct checker *checker; /* nullptr without validation */
	struct fault *fault;
	struct ibv_send_wr request;
	struct ibv_sge sge;
	struct chain chain;
};

int poster_open(struct poster *poster, const struct endpoint *endpoint, struct checker *checker,
		struct fault *fault);
void poster_close(struct poster *poster);

void poster_prepare(struct poster *poster, const struct layout *layout, uint32_t size_bytes,
		    uint32_t moderation);

/* For poster_prepare(). */
post_function *poster_choose_post(const struct poster *poster);

/* The queue must be idle. */
void poster_bind(const struct poster *poster, struct send_queue *queue, uint32_t index);

/* As poster->post(), but the last message is signalled whatever the moderation. */
int poster_post_and_signal(struct poster *poster, struct send_queue *queue, uint32_t count);

static inline int post_refused(struct poster *poster, int error)
{
	return fault_in_call(poster->fault, "posting a request", error);
}

/* As poster->post() for one message, without the call. It needs `repeated_qp`. */
ALWAYS_INLINE int poster_repeat(struct poster *poster)
{
	struct ibv_send_wr *refused;
	int error = ibv_post_send(poster->repeated_qp, &poster->request, &refused);

	return LIKELY(!error) ? 0 : post_refused(poster, error);
}

/* In the id of a control request, in place of a count of messages. */
#define CONTROL_REQUEST 0x80000000U

/* Posts one signalled request that is no part of the workload, from `sge` if that is given. */
int poster_post_control(struct poster *poster, uint64_t id, enum ibv_wr_opcode opcode,
			const struct request *request, struct ibv_sge *sge);

static inline uint32_t send_queue_unsignalled(const struct send_queue *queue)
{
	return queue->group - queue->until_signal;
}
