/*
 * A node is the part of one process's devices that other processes can see: an anonymous shared
 * file of QPs, memory keys, receive queues and CQs. A sender does the responder's work itself,
 * under the target node's ingress lock. The owner needs that lock only to take things away, so a
 * stopped or killed sender cannot hold up its posts and polls.
 */
#ifndef SIM_NODE_H
#define SIM_NODE_H

#include "settings.h"

#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdatomic.h>

/* A QP number is its node's slot above its index in that node. */
enum {
	INDEX_BITS = 16,
	TABLE_SIZE = 1 << INDEX_BITS,
	NODE_SLOTS = 255
};
enum {
	CACHE_LINE = 64,
	MAX_PAGE_BYTES = 65536,
	MAX_SGE = 16,
	NOTICES = 4 * TABLE_SIZE,
	NULL_RUNS = 16,
	SIZE_CLASSES = 32
};
#define ARENA_START offsetof(struct node, arena)
#define ARENA_BYTES (1ULL << 31)

enum transport {
	RC,
	UC,
	UD,
	RAW,
	XRC_SEND,
	XRC_RECV,
	DC_SEND,
	DC_RECV,
	SRD
};
enum arming {
	UNARMED,
	ARMED_SOLICITED,
	ARMED
};

/* Pages of a region that its owner has mapped from the arena. */
struct window {
	char *start;
	size_t bytes;
	uint64_t offset;
};

struct shared_mr {
	_Atomic uint32_t key; /* 0 when free */
	uint32_t pd;
	uint32_t access;
	bool discards; /* a null MR */
	uint64_t iova;
	uint64_t length;
	char *base; /* in the owner's address space */
	struct window window;
};

struct completion {
	struct ibv_wc wc;
	uint32_t ticket;    /* orders the two rings of a CQ */
	uint32_t qp_serial; /* outdated once the QP is reset or destroyed */
	uint64_t retires;   /* send requests finished with this one; 0 for a receive */
};

struct completion_ring {
	uint64_t entries; /* offset in the arena */
	_Atomic uint32_t head;
	_Atomic uint32_t tail;
};

struct shared_cq {
	alignas(CACHE_LINE) struct completion_ring inbound; /* filled under the ingress lock */
	struct completion_ring local;			    /* filled by the owner */
	uint32_t capacity;
	uint32_t mask;
	_Atomic uint32_t tickets;
	_Atomic int arming;
	atomic_bool overrun;
};

struct receive {
	uint64_t wr_id;
	uint64_t num_sge;
	struct ibv_sge sges[];
};

struct shared_rq {
	alignas(CACHE_LINE) uint64_t entries;
	uint32_t stride;
	uint32_t mask;
	_Atomic uint32_t head;
	_Atomic uint32_t tail;
	uint32_t pd;
	uint32_t cq; /* these two for an XRC SRQ */
	_Atomic uint32_t xrcd;
};

/* What a --null sender tells its receiver: a count, and the runs of like messages in it. */
struct null_inbox {
	alignas(CACHE_LINE) _Atomic uint64_t count;
	_Atomic uint32_t imm_data;
	_Atomic uint32_t runs;
	_Atomic uint64_t writes; /* by this QP, while they still carry data */
	struct null_run {
		_Atomic uint64_t first;
		_Atomic uint64_t shape; /* length above opcode */
	} run[NULL_RUNS];
};

struct shared_qp {
	_Atomic int state;
	enum transport transport;
	uint32_t serial;
	uint32_t device;
	uint32_t pd;
	uint32_t xrcd;
	uint32_t rq;
	uint32_t recv_cq;
	uint32_t expected_psn;
	uint64_t dc_key;
	struct ibv_qp_attr attr;
};

/* The parts of a frame that flow rules look at, in network order. */
struct headers {
	struct ibv_flow_eth_filter ethernet;
	uint8_t source_ip[16], destination_ip[16];
	uint32_t flow_label;
	uint16_t ports[2]; /* source, destination */
	uint8_t ip_version, protocol, traffic_class, hop_limit;
};

/* The first four are those of enum ibv_flow_attr_type. */
enum rule_kind {
	RULE_MATCH,
	RULE_REST,
	RULE_REST_MULTICAST,
	RULE_SNIFFER,
	RULE_GROUP
};

/* A flow rule or a multicast attachment. */
struct rule {
	enum rule_kind kind;
	uint16_t priority;
	union {
		struct {
			struct headers value, mask;
		} match;
		struct {
			union ibv_gid gid;
			uint16_t lid;
		} group;
	};
};

struct shared_rule {
	_Atomic uint32_t qp; /* 0 when free */
	struct rule rule;
};

struct shared_port {
	atomic_bool down;
	_Atomic uint64_t out_free_ns; /* when the link will have carried all that is booked */
	_Atomic uint64_t in_free_ns;
	_Atomic uint32_t handles[DEVICES]; /* address handles from here to each device */
};

/* Something that a sender leaves for the owner's device thread. */
struct notice {
	enum notice_kind {
		NOTICE_COMPLETION,
		NOTICE_OVERRUN,
		NOTICE_ACCESS,
		NOTICE_REQUEST,
		NOTICE_FATAL
	} kind;
	uint32_t index;
};

struct node {
	uint64_t layout; /* tells builds apart */
	pid_t pid;
	uint32_t slot;
	atomic_bool gone;
	struct device_settings devices[DEVICES];
	pthread_mutex_t life; /* held by the device thread, so the kernel marks the owner's death */
	alignas(CACHE_LINE) pthread_mutex_t ingress;
	atomic_bool owner_waits;
	bool sender_stuck; /* the owner's last wait for the lock was in vain */
	alignas(CACHE_LINE) _Atomic uint32_t doorbell;
	_Atomic uint32_t notices_head;
	_Atomic uint32_t rules_end;
	atomic_bool listeners[NODE_SLOTS]; /* nodes that may have rules */
	struct shared_port ports[DEVICES][PORTS];
	/* The owner's account of the arena. */
	uint64_t arena_last, free_blocks[SIZE_CLASSES];

	struct notice notices[NOTICES];
	struct shared_qp qps[TABLE_SIZE];
	struct null_inbox inboxes[TABLE_SIZE];
	struct shared_mr mrs[TABLE_SIZE];
	struct shared_cq cqs[TABLE_SIZE];
	struct shared_rq rqs[TABLE_SIZE];
	struct shared_rule rules[TABLE_SIZE];
	alignas(CACHE_LINE) char arena[];
};

/* All but the ingress, doorbell and notice functions need the process lock. */

/* Creates this process's node and claims a slot for it. Returns nullptr and sets errno on failure.
 */
struct node *node_create(void);
/* Unmaps every node, and gives up the slot. Also right in a forked child. */
void node_forget_all(void);
/* The live node in a slot, or nullptr. Its mapping lasts until node_forget_all(). */
struct node *node_find(uint32_t slot);
bool node_is_alive(struct node *node);
/* Maps a block of whole pages of our arena over `address`. */
bool node_map(uint64_t offset, void *address, size_t bytes);

/* Takes a node's ingress lock, or returns false after waiting that long. */
bool node_enter(struct node *node, uint64_t wait_ns);
void node_leave(struct node *node);
/* Waits for the sender that is at work in our node, if any, to finish its message. */
void node_quiesce(struct node *self);
/* The same, but keeps the lock. False if that sender seems to be stopped. */
bool node_hold(struct node *self);

void node_ring(struct node *node);
/* Sleeps until the doorbell differs from `seen`, or until the deadline. */
void node_wait(struct node *self, uint32_t seen, uint64_t deadline_ns);
/* Needs the ingress lock. */
void node_notify(struct node *node, enum notice_kind kind, uint32_t index);

/* Returns an offset in our arena, or 0 when it is full. */
uint64_t arena_alloc(size_t bytes);
void arena_free(uint64_t offset, size_t bytes);

#endif
