/* What the library's files share. A function here needs the process lock unless it says not. */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "common.h"

enum object_kind {
	OBJECT_CONTEXT,
	OBJECT_PD,
	OBJECT_TD,
	OBJECT_MR,
	OBJECT_DM,
	OBJECT_CHANNEL,
	OBJECT_CQ,
	OBJECT_SRQ,
	OBJECT_QP,
	OBJECT_AH,
	OBJECT_XRCD,
	OBJECT_FLOW,
	OBJECT_GROUP,
	OBJECT_KINDS
};

/* Objects by their index in the node. Index 0 is never used. */
struct table {
	void *objects[TABLE_SIZE];
	uint32_t last;
};

/* process.c: the state of this process, which is all under one lock. */

extern struct process {
	struct settings settings;
	struct device devices[DEVICES];
	struct node *node; /* exists while any object does */
	LIST_HEAD(, context) contexts;
	unsigned alive[OBJECT_KINDS];
	uint32_t serial;
	struct table qps, cqs, rqs, mrs, rules;
} sim;

/* These need no lock. */
void sim_init(void);
void sim_log(const char *format, ...) __attribute__((format(printf, 1, 2)));
int sim_lock(void);
bool sim_trylock(void);
void sim_unlock(int *scope);
/* Holds the process lock to the end of the block. */
#define LOCKED __attribute__((cleanup(sim_unlock), unused)) int lock_scope = sim_lock()

/* Counts a zeroed, cache-aligned object as alive. Returns nullptr and sets errno on failure. */
void *object_new(enum object_kind kind, size_t bytes);
void object_free(enum object_kind kind, void *object);
/* Returns 0 when the table is full. */
uint32_t table_add(struct table *table, void *object);

/* thread.c: the device thread, which acts on notices and on delays that no poll attends to. */

int thread_start(void);
void thread_stop(void);
void thread_wake_by(uint64_t deadline_ns);

/* calls.c: --fail-call. These need no lock, and set errno when they return an error. */

int call_fails(const char *function);
/* For the data path, where only a function's first call counts unless it was named. */
enum data_call {
	CALL_POST_SEND,
	CALL_WR_COMPLETE,
	CALL_POST_RECV,
	CALL_POST_SRQ_RECV,
	CALL_POLL_CQ,
	CALL_REQ_NOTIFY_CQ,
	CALL_GET_CQ_EVENT,
	DATA_CALLS
};
int data_call_fails(enum data_call call);
uint64_t calls_made(const char **failed_function);

/* stats.c: --stats. */

void stats_note_qp(const struct qp *qp);
void stats_note_ah(const struct ibv_ah_attr *attr);
void stats_note_mr(const char *kind, const struct shared_mr *mr);
void stats_forget(void);

/* port.c: addresses and link state. */

int port_query(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size);
uint16_t port_lid(unsigned device, unsigned port);
/* Returns false for an empty entry. */
bool port_gid(enum link_kind link, unsigned device, unsigned port, unsigned index,
	      struct ibv_gid_entry *entry);
uint16_t port_pkey(unsigned index);
bool path_is_valid(const struct device *device, const struct ibv_ah_attr *path);
bool path_names_gid_of(enum link_kind link, const struct ibv_ah_attr *path, unsigned device,
		       unsigned port);
bool path_reaches(const struct device *from, const struct ibv_ah_attr *path,
		  const struct node *node, const struct shared_qp *target);
void link_take_down(struct device *device);

/* ah.c */

void grh_build(const struct device *from, const struct ibv_ah_attr *path, uint32_t length,
	       struct ibv_grh *grh);

/* memory.c, adapter_memory.c and domain.c */

void memory_ops_install(struct context *context);
void dm_ops_install(struct context *context);
void domain_ops_install(struct context *context);
/* Takes the lock, and takes over the alias in `extras` even on failure. */
struct ibv_mr *mr_create(struct ibv_pd *pd, const char *kind, const struct shared_mr *range,
			 struct mr extras);
/* Finds where a range lies in its owner. A null MR gives a nullptr base. Needs no lock. */
bool mr_resolve(const struct node *node, uint32_t pd, const struct ibv_sge *range, unsigned access,
		struct iovec *place);

/* window.c */

/* Leaves the window empty if the region does not suit one. */
void window_open(struct window *window, char *base, size_t length);
/* Also waits for any sender that is still using the region. */
void window_close(struct window *window);
/* Gives a forked child its own copy of the pages. */
void windows_forget(void);
/* Where this process can reach a place in the node's process, or nullptr. Needs no lock. */
char *window_find(const struct node *node, uint32_t key, const struct iovec *place);

/* events.c */

int event_queue_open(struct event_queue *queue);
void event_queue_close(struct event_queue *queue);
void event_raise_port(struct context *context, enum ibv_event_type type, int port);
void event_raise(struct ibv_context *context, enum ibv_event_type type, void *object,
		 unsigned *unacked);
void event_raise_completion(struct cq *cq);
/* Drops an object's unread events; EBUSY if some that were read are never acknowledged. */
int events_retire(struct ibv_context *context, struct ibv_comp_channel *channel, void *object,
		  const unsigned *unacked);

/* cq.c and cq_ex.c */

void cq_ops_install(struct context *context);
struct ibv_cq_ex *cq_create_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *init);
void cq_push_local(struct cq *cq, const struct completion *completion);
/* Needs the node's ingress lock. */
void cq_push_inbound(struct node *node, uint32_t index, const struct completion *completion,
		     bool solicited);

/* rq.c and srq.c */

void rq_ops_install(struct context *context);
void srq_ops_install(struct context *context);
int rq_open(struct rq *rq, uint32_t pd, uint32_t depth, uint32_t max_sge);
void rq_close(struct rq *rq);
/* Entries before `freed` may be used again. */
int rq_post(struct rq *rq, uint32_t freed, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
/* The oldest receive that no message has taken, or nullptr. */
struct receive *rq_peek(struct node *node, struct shared_rq *rq);
void rq_flush(struct qp *qp);

/* qp.c and qp_state.c */

void qp_ops_install(struct context *context);
bool transport_is_offered(const struct device_settings *device, enum transport transport);
struct ibv_qp *qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *init,
			 enum transport transport);
void qp_enter_error(struct qp *qp);
int qp_set_rate_limit(struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *attr);

/* post.c, builder.c and send.c: the two posting interfaces, and the send queue behind them. */

int send_post(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
unsigned send_opcodes(const struct device *device, enum transport transport);
/* The free entry after those staged, cleared; nullptr if the queue is full. */
struct request *send_stage(struct qp *qp);
struct request *send_entry(const struct qp *qp, uint64_t position);
int request_set_sges(const struct qp *qp, struct request *request, const struct ibv_sge *sges,
		     size_t count);
int request_add_inline(const struct qp *qp, struct request *request, const void *data,
		       size_t length);
/* Posts all staged requests or, on error, none. */
int send_commit(struct qp *qp);
/* Takes up the requests that were just posted. */
void send_start(struct qp *qp);
/* Carries out the requests that are due, and schedules the rest. */
void send_advance(struct qp *qp);
void send_flush(struct qp *qp);
void builder_install(struct qp *qp);
/* Addresses the request being built. */
void builder_set_address(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn, uint64_t key);

/* wire.c: delays and faults. */

/* Sets when the request is due, and whether it is corrupted. */
void wire_book(struct qp *qp, struct request *request);
bool wire_drops(struct device *device);

/* schedule.c: the QPs that wait for a time. */

void schedule_set(struct qp *qp, uint64_t wake_ns);
void schedule_cancel(struct qp *qp);
/* Needs no lock. */
uint64_t schedule_next_ns(void);
void schedule_run(void);
/* For the device thread: runs what polls have left, and returns when to look again. */
uint64_t schedule_run_neglected(void);
void schedule_forget(void);

/* deliver.c and respond.c: one message's way to its target. */

/* What can become of a message, besides an ibv_wc_status. */
enum {
	UNREACHABLE = -1,
	DROPPED = -2,
	NO_RECEIVE = -3,
	TARGET_BUSY = -4
};

struct message {
	struct qp *qp;
	const struct request *request;
	struct iovec data[MAX_SGE];
	unsigned pieces;
};

struct node *request_node(struct qp *qp, const struct request *request);
bool target_listens(const struct node *node, const struct shared_qp *target);
/* Hardware silently discards whatever fails this. */
bool target_accepts(const struct message *message, const struct node *node,
		    const struct shared_qp *target);
int deliver(struct qp *qp, const struct request *request);
/* Does the responder's part. Needs the node's ingress lock. */
int respond(const struct message *message, struct node *node, uint32_t index);

/* rules.c, multicast.c, flow.c, ethernet.c and pcap.c */

/* Makes this process known to the others as one that sends to rules, or has some. */
void listeners_discover(void);
/* Calls `offer` for each node with rules, under its ingress lock. */
int listeners_deliver(const struct message *message,
		      void (*offer)(const struct message *, struct node *));
struct ibv_flow *rule_add(struct qp *qp, enum object_kind kind, const struct rule *rule);
void rule_remove(enum object_kind kind, struct ibv_flow *flow);
bool gid_is_multicast(const union ibv_gid *gid);
void multicast_offer(const struct message *message, struct node *node);
void flow_ops_install(struct context *context);
int ethernet_transmit(const struct message *message);
void pcap_tap(const struct message *message);

/* counters.c */

/* `name` is relative to the directory of the QP's port. */
void counter_add(const struct qp *qp, const char *name, uint64_t amount);

/* copy.c: these need no lock. */

/* `there` is in the node's process, and starts in the region of `key`. The last byte lands last. */
bool copy_to(const struct node *node, uint32_t key, const struct iovec *there, unsigned there_count,
	     const struct iovec *here, unsigned here_count, size_t length);
bool copy_from(const struct node *node, uint32_t key, const struct iovec *there,
	       const struct iovec *here, unsigned here_count);
/* Within this process, but fails where memcpy would fault. */
bool copy_own(const struct iovec *from, const struct iovec *to);
void copy_scatter(const struct iovec *to, unsigned count, const void *from);
void copy_gather(void *to, const struct iovec *from, unsigned count, size_t length);
/* What a null MR reads as. Needs the lock. */
void *copy_zeros(void);

/* null*.c: --null. */

enum {
	NULL_WATCH_NS = 50000
};

void null_ops_install(struct context *context);
int null_cq_open(struct cq *cq);
void null_cq_close(struct cq *cq);
void null_qp_open(struct qp *qp);
void null_qp_state_changed(struct qp *qp);
void null_qp_close(struct qp *qp);
/* Raises events for armed CQs that have messages; returns whether any CQ is still armed. */
bool null_watch(void);
void null_forget(void);

#endif
