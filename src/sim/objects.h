/* The verbs objects. Each starts with the structure that the caller sees. */
#ifndef SIM_OBJECTS_H
#define SIM_OBJECTS_H

#include "node.h"

#include <sys/queue.h>
#include <sys/uio.h>

struct device {
	struct ibv_device verbs;
	unsigned index;
	const struct device_settings *settings;
	uint64_t requests; /* posted */
	uint64_t messages; /* put on the wire, counting each retry */
	uint64_t down_at_ns;
};

struct event {
	struct ibv_async_event verbs;
	unsigned *unacked;
	TAILQ_ENTRY(event) link;
};

/* `fd` counts the events, so that it can be polled and read as the kernel's can. */
struct event_queue {
	int fd;
	TAILQ_HEAD(, event) events;
};

struct context {
	struct verbs_context verbs;
	struct event_queue async;
	LIST_ENTRY(context) link;
};

struct channel {
	struct ibv_comp_channel verbs;
	struct event_queue queue;
};

struct td {
	struct ibv_td verbs;
	unsigned users;
};

struct pd {
	struct ibv_pd verbs; /* a parent domain has its protection domain's handle */
	unsigned users;
	struct pd *inner;
	struct td *td;
};

struct xrcd {
	struct ibv_xrcd verbs;
	uint32_t id;
	unsigned users;
};

struct dm {
	struct ibv_dm verbs;
	unsigned users;
	int fd;
	char *bytes;
	size_t length;
};

struct mr {
	struct ibv_mr verbs;
	struct dm *dm;
	struct iovec alias; /* our own mapping of memory that the CPU may not touch */
	size_t locked_bytes;
};

struct ah {
	struct ibv_ah verbs;
	struct ibv_ah_attr attr;
};

struct null_completion {
	uint64_t wr_id;
	struct qp *qp;
	uint64_t retires;
	uint64_t opcode;
};

struct cq {
	union {
		struct ibv_cq verbs;
		struct ibv_cq_ex ex;
	};
	struct ibv_wc current; /* of the extended interface */
	struct pd *parent;
	struct shared_cq *shared;
	unsigned users;
	unsigned unacked;
	_Atomic unsigned empty_polls;
	struct null_cq {
		alignas(CACHE_LINE) struct null_completion *entries;
		uint32_t head, tail, mask;
		struct qp *next_receiver;
		LIST_HEAD(, qp) receivers;
		LIST_ENTRY(cq) link; /* among those with a channel */
	} null;
};

struct rq {
	uint32_t index; /* 0 for none */
	uint32_t depth;
	uint32_t max_sge;
	uint32_t polled;
	bool drops_empty;
	struct shared_rq *shared;
	struct null_rq {
		uint64_t *wr_ids;
		uint32_t head, tail, mask;
	} null;
};

struct srq {
	struct ibv_srq verbs;
	struct rq rq;
	struct cq *cq;
	struct xrcd *xrcd;
	unsigned users;
};

struct request {
	uint64_t wr_id;
	enum ibv_wr_opcode opcode;
	unsigned flags;
	__be32 imm_data;
	uint32_t rkey;
	uint64_t remote_addr;
	uint64_t compare_add;
	uint64_t swap;
	const struct ah *ah; /* valid only until the request is committed */
	struct ibv_ah_attr path;
	uint32_t qpn;
	uint32_t srqn;
	uint64_t key; /* Q_Key or DC key */
	uint64_t length;
	uint64_t due_ns;
	bool corrupt;
	bool ends_link;
	uint32_t num_sge;
	struct ibv_sge sges[]; /* or the inline data */
};

struct send_queue {
	char *entries;
	size_t stride;
	uint64_t posted, executed, retired;
	uint32_t staged; /* built with ibv_wr_*, and not yet committed */
	int staging_error;
	uint32_t psn;
	unsigned retries, rnr_retries;
	bool awaits_nak;
	bool attended;		/* a poll, not the device thread, last made it progress */
	uint32_t heap_position; /* from 1; 0 when it is not waiting */
	uint64_t wake_ns;
	_Atomic uint64_t paced_until_ns;
};

struct null_qp {
	alignas(CACHE_LINE) uint64_t posted;
	uint64_t retired;
	uint64_t depth; /* 0 unless it is ready to send */
	/* A request with one of these two opcodes is like the last, and takes the short way. */
	uint32_t plain_opcode, message_opcode;
	enum ibv_wc_opcode completed_opcode;
	uint32_t length;
	unsigned forced_flags;
	unsigned announce_flags;
	int error;
	bool carries; /* writes still move their last bytes */
	bool receives;

	struct null_inbox *outbox;
	uint32_t outbox_qpn;
	__be32 imm_data;
	uint64_t sent, announced, shape;
	uint32_t building; /* the opcode that waits for its data */
	uint32_t rkey;
	uint64_t remote_addr;

	struct null_inbox *inbox;
	_Atomic uint64_t received;
	uint64_t run_end;
	uint32_t run;
	uint32_t header_bytes;
	struct ibv_wc wc; /* of each message up to run_end */
	LIST_ENTRY(qp) link;
};

struct qp_counts {
	uint64_t signalled, inlined, bytes, completions, errors, dropped, rnr_waits;
	uint64_t receives_posted, received, received_bytes;
	uint64_t opcodes[IBV_WR_ATOMIC_FETCH_AND_ADD + 1];
};

struct qp {
	union {
		struct ibv_qp verbs;
		struct ibv_qp_ex ex;
	};
	void *vendor; /* the vendor's extension of `ex` */
	struct null_qp null;
	struct shared_qp *shared;
	struct device *device;
	struct xrcd *xrcd;
	struct node *peer; /* of a connected QP */
	struct ibv_qp_cap cap;
	enum transport transport;
	bool signals_all;
	bool extended;
	uint64_t send_ops;
	unsigned unacked;
	unsigned rules;
	struct send_queue sq;
	struct rq own_rq;
	struct rq *rq; /* its own, its SRQ's, or nullptr */
	struct qp_counts counts;
};

#endif
