#pragma once

#include "resources/memory.h"
#include "resources/multicast/group.h"

/*
 * All the verbs objects of one traffic thread. Endpoints share only their device, so a thread
 * takes no lock that another wants.
 */

#define GRH_BYTES 40

/* Slots in a region. */
struct buffer {
	const struct region *region; /* nullptr when this side has no use for it */
	uint64_t address;
	uint32_t lkey;
};

/* Counts that the peer writes with RDMA, in host memory without relaxed ordering. */
struct mailbox {
	uint32_t consumed; /* first, as stock's iWARP credit goes to the advertised address */
	uint32_t written;
	uint32_t consumed_out, written_out; /* the sources of our own writes */
};

/* One QP, or with XRC and DC the sending QP and the target that go with one of the peer's. */
struct connection {
	struct ibv_qp *qp;	 /* with XRC and DC, nullptr if it would post nothing */
	struct ibv_qp_ex *qp_ex; /* nullptr when posting with ibv_post_send */
	struct ibv_qp *target;	 /* XRC and DC only */
	struct ibv_ah *ah;	 /* UD, SRD and DC */
	uint32_t remote_qkey;
	struct port *port;
	bool sends, is_target;
	struct buffer source; /* what we send from, and where reads and atomics return */
	struct buffer sink;   /* what the peer's requests reach, and where receives land */
	struct mailbox *mailbox;
	uint32_t mailbox_lkey;
	struct qp_address local, remote;
	struct mlx5dv_qp_ex *dc_qp;
};

struct endpoint_plan {
	const struct config *config;
	const struct workload *workload; /* the config's, but for a background stream */
	const struct queue_config *queue;
	struct device *device;
	uint32_t connection_count;
	uint32_t first_index; /* of its connections among the run's: picks port and flow label */
	/* The first `sender_count` connections send, and the last `target_count` are targets. */
	uint32_t sender_count, target_count;
	uint64_t source_bytes, sink_bytes; /* for each connection; multiples of `alignment` */
	uint32_t alignment;
	/*
	 * Also allow, on every connection and in both directions, CONTROL_SENDS more requests in
	 * flight, posted with ibv_wr_* or, but for DC and SRD, with ibv_post_send:
	 */
	bool probes;	/* empty sends with immediate data, and the receives for them */
	bool mailboxes; /* writes to the peer's mailbox */
	bool own_thread_domain;
	bool stock_peer;
	uint32_t peer_max_reads; /* 0 when unknown */
	bool peer_reorders;	 /* the peer, too, can take receives out of order */
};

#define CONTROL_SENDS 2

/* Whether its requests count against the limits on outstanding reads. */
static inline bool workload_reads(const struct workload *workload)
{
	return workload->verb == VERB_READ || workload->verb == VERB_ATOMIC;
}

/* One CQ, unless the device's limit makes it several. Sized so that a flush cannot overrun it. */
struct cq_set {
	uint32_t count;
	struct ibv_cq **cqs;
	uint32_t queues_per_cq;
};

struct endpoint {
	struct endpoint_plan plan;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel; /* with -e; all the CQs share it */
	struct cq_set send_cqs, recv_cqs;
	struct ibv_srq *srq; /* holds rx_depth receives in all; else each QP holds as many */
	struct connection *connections;
	uint32_t inline_bytes; /* as granted */
	uint32_t tx_depth, rx_depth;
	bool paced_by_hardware;
	/* With qp_ex, names the destination of a UD, SRD, XRC or DC request; otherwise nullptr. */
	void (*set_destination)(const struct connection *connection);

	/* The rest is private to this module. */
	struct ibv_td *thread_domain;
	struct ibv_pd *parent_domain;
	struct ibv_xrcd *xrc_domain;
	struct ibv_cq *idle_cq; /* for queues that verbs demands and the test never uses */
	struct region *regions;
	uint32_t region_count;
	struct region mailbox_region;
	struct group own_group, peer_group;
	bool wr_api, reorders, attached;
};

/*
 * Creates everything, leaves the QPs in INIT, and fills each connection's `local`. Gives up between
 * QPs once any thread has recorded a failure; so does endpoint_connect().
 */
int endpoint_open(struct endpoint *endpoint, const struct endpoint_plan *plan);

/* Brings the QPs to RTS towards each connection's `remote`. Not for those that rdma_cm connects. */
int endpoint_connect(struct endpoint *endpoint);

void endpoint_describe(const struct endpoint *endpoint, struct queue_facts *facts);

/* QPs go first, so that requests still in flight touch no freed memory. */
void endpoint_close(struct endpoint *endpoint);
