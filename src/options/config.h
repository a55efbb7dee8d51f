#pragma once

#include "options/workload.h"
#include "stats/result.h"

#include <sched.h>
#include <stddef.h>

/*
 * Every value here is resolved: defaults that depend on other options are filled in. An int of
 * UNSET leaves the choice to the device. Read-only once agreed with the peer.
 */

#define UNSET (-1)
#define MAX_DEVICES 16
#define MAX_FLOW_LABELS 64
#define COUNTER_SEPARATORS ", "

struct control_config {
	const char *host; /* nullptr on the side that listens */
	uint16_t port;
	const char *source_ip; /* --bind_source_ip */
	bool ipv6;	       /* --ipv6-addr */
	bool over_rdma_cm;     /* -z or -R */
	bool rdma_cm_qps;      /* -R */
	bool connectionless;
	bool loopback; /* `host` is then this host's own address, and `port` 0 unless given */
	uint64_t timeout_ns;
	uint64_t connect_timeout_ns;
};

/* What a client may ask of this server. */
struct serving_config {
	bool keep_serving;
	uint32_t max_clients;
	uint32_t max_qps;
	uint32_t max_threads;
	uint64_t max_memory_bytes;
};

struct device_config {
	uint32_t count; /* 0 for the default device */
	char names[MAX_DEVICES][64];
	uint8_t port;
	int gid_index;
	bool prefer_ipv6_gid;
	uint32_t mtu_bytes; /* 0 for the port's */
	enum {
		LINK_AS_REPORTED,
		LINK_INFINIBAND,
		LINK_ETHERNET
	} forced_link;
	const char *counters; /* -W: names between COUNTER_SEPARATORS */
};

struct path_config {
	int service_level; /* UNSET, here and below, so that rdma_cm can tell what was asked */
	int traffic_class;
	int tos;
	int qp_timeout;
	uint8_t retry_count;
	uint16_t pkey_index;
	uint16_t dlid;
	uint32_t flow_label_count;
	uint32_t flow_labels[MAX_FLOW_LABELS];
	bool has_mgid;
	uint8_t mgid[16];
};

struct queue_config {
	uint32_t tx_depth;
	uint32_t rx_depth;
	uint32_t cq_moderation;
	uint32_t post_list;
	uint32_t recv_post_list;
	uint32_t poll_batch; /* 0 for "Dynamic": as many as are ready */
	int inline_bytes;
	int outstanding_reads;
	bool events;
	uint32_t vector;
	bool srq;
	bool old_post_send;
	bool no_lock;
	bool no_enhanced_reorder;
	uint64_t wait_destroy_ns;
};

enum memory_kind {
	MEMORY_HOST,
	MEMORY_HUGE_PAGES,
	MEMORY_FILE,
	MEMORY_CUDA,
	MEMORY_ROCM,
	MEMORY_OPENCL,
	MEMORY_ADAPTER,
};

/* The values of --cuda_mem_type. */
enum cuda_memory_type {
	CUDA_DEVICE,
	CUDA_MANAGED,
	CUDA_HOST_ALLOCATED,
	CUDA_HOST_REGISTERED,
	CUDA_PAGEABLE,
};

struct memory_config {
	enum memory_kind kind;
	bool mr_per_qp;
	bool odp;
	bool null_mr;
	bool strict_ordering; /* --disable_pcie_relaxed */
	const char *file_path;
	uint64_t file_offset;
	const char *payload_path;
	int gpu_index; /* UNSET with a bus id */
	const char *gpu_bus_id;
	uint32_t opencl_platform;
	enum cuda_memory_type cuda_memory_type;
	bool dmabuf; /* asked for; otherwise it is tried when peer memory fails */
	bool pcie_mapping;
	bool data_direct;
	enum {
		TOUCH_NEVER,
		TOUCH_ONCE,
		TOUCH_ALWAYS
	} gpu_touch;
	const char *adapter_name;
};

struct placement_config {
	uint32_t threads; /* at least one for each device, and at most one for each QP */
	bool pin_threads; /* --threads was given, or there are several devices */
	bool has_cpus;
	cpu_set_t cpus; /* --pin_cores */
	int numa_node;
	bool disable_numa;
};

enum pacing_kind {
	PACING_NONE,
	PACING_ANY,
	PACING_HARDWARE,
	PACING_PACKET,
	PACING_SOFTWARE
};

struct pacing_config {
	enum pacing_kind kind; /* PACING_ANY: hardware if it can give the rate, else software */
	double bytes_per_s;    /* one of these two is set */
	double messages_per_s;
	uint32_t burst; /* 0 when not given */
	uint32_t typical_packet_bytes;
};

enum bare_output {
	OUTPUT_TABLE,
	OUTPUT_BANDWIDTH,
	OUTPUT_MESSAGE_RATE,
	OUTPUT_LATENCY
};

struct output_config {
	enum bare_output bare;
	bool silent; /* nothing on stdout: the server of --loopback */
	bool gbits;
	bool cycles;
	bool sorted_samples;   /* -H */
	bool unsorted_samples; /* -U */
	bool no_peak;
	bool report_both;
	bool per_port;
	bool service_level_column;
	bool cpu_util;
	bool json;
	const char *json_path;	     /* "-" is stdout, in place of the table */
	const char *json_lines_path; /* --json-lines: an object for each interval and run, live */
	uint64_t interval_ns;	     /* --interval; the period with --run_infinitely; or 0 */
	uint32_t percentile_count;
	double percentiles[MAX_PERCENTILES];
	bool draw_histogram;
	bool explain;
};

/* Whether anything will show the counters and the CPU load, which cost time to read. */
static inline bool output_wants_facts(const struct output_config *output)
{
	return output->json || output->json_lines_path || output->explain;
}

struct trace_config {
	const char *path; /* or nullptr */
	uint64_t slow_ns; /* 0 keeps every event */
};

struct latency_limit {
	enum {
		LIMIT_MIN,
		LIMIT_MAX,
		LIMIT_MEAN,
		LIMIT_DEVIATION,
		LIMIT_PERCENTILE
	} statistic;
	double percent;
	double ns;
};

/* Zero is no limit, but for the loss. */
struct limit_config {
	double bytes_per_s;
	double link_share; /* --limit_bw=90% */
	double messages_per_s;
	uint32_t latency_count;
	struct latency_limit latency[MAX_PERCENTILES];
	bool has_loss;
	double loss_share;
	bool each_interval; /* --limit-intervals */
};

struct raw_address {
	bool has_mac, has_ip;
	uint8_t mac[6];
	uint8_t ip[16]; /* in network order; IPv4 takes the first four bytes */
	uint16_t port;	/* in host order */
};

#define VLAN_PRIORITY_VARIES 8

/* The raw Ethernet programs. The IP header also takes tos, traffic_class and flow_labels. */
struct raw_config {
	bool client;
	/* Of the frames that this side sends, so `source` is its own address in either role. */
	struct raw_address source, destination;
	enum {
		RAW_NO_IP,
		RAW_IPV4,
		RAW_IPV6
	} network;
	enum {
		RAW_NO_PORTS,
		RAW_UDP,
		RAW_TCP
	} protocol;
	uint16_t ethertype; /* 0 for the IP type, or without IP the payload's length */
	uint8_t hop_limit;
	bool vlan;
	uint8_t vlan_priority;
	uint32_t flows, flows_burst;
	uint32_t reply_every;
	bool forward; /* --mac_fwd */
	bool promiscuous;
	bool sniffer;
	bool multicast;
};

#define OFFER_BYTES 4096
#define MAX_OPTIONS 224

/* Private to this module: what was typed and offered, from which all the rest is resolved. */
struct given_options {
	enum test program; /* stays TEST_ANY after adopting */
	bool adopted;
	struct given_option {
		const char *own;     /* in argv; empty for a flag */
		const char *remark;  /* for the warning */
		uint16_t offered_at; /* in `offer`; 0 for none */
		bool dropped;
	} options[MAX_OPTIONS];
	char offer[OFFER_BYTES];
};

struct config {
	struct workload workload;
	struct control_config control;
	struct serving_config serving;
	struct device_config device;
	struct path_config path;
	struct queue_config queue;
	struct memory_config memory;
	struct placement_config placement;
	struct pacing_config pacing;
	struct output_config output;
	struct trace_config trace;
	struct limit_config limits;
	struct raw_config raw;
	struct given_options given;
};

static inline bool config_is_client(const struct config *config)
{
	return config->control.host || config->raw.client;
}

/* Whether this side drives the test: stock's "client", which --reversed makes the listener. */
static inline bool config_is_active(const struct config *config)
{
	return config_is_client(config) != config->workload.reversed;
}

/* Whether this side posts the test's messages, and whether its peer does. */
static inline bool config_sends(const struct config *config)
{
	return config_is_active(config) || config->workload.bidirectional ||
	       workload_is_ping_pong(&config->workload);
}

static inline bool config_is_target(const struct config *config)
{
	return !config_is_active(config) || config->workload.bidirectional ||
	       workload_is_ping_pong(&config->workload);
}

/*
 * Returns 0 to go on, 1 after --help or --version, or -1. The config points into argv, and holds
 * nothing to release. It may be copied.
 */
int config_parse(struct config *config, enum test test, int argc, char **argv);

/* Writes the test, the workload and the depths that this client was given, as one string. */
void config_offer(const struct config *config, char offer[OFFER_BYTES]);

/*
 * Takes a client's untrusted offer, says on stderr what it overrode, and resolves again. Refuses
 * another test than ours, and more QPs, threads or queue memory than our caps. It replaces the
 * workload, the queues, the pacing, the threads and the interval. Elsewhere it touches only options
 * that the new workload rules in or out, so that what the caller has changed stays.
 */
int config_adopt(struct config *config, const char *offer);

/* Fits the sizes to the largest message that the path carries, or refuses a size that was given. */
int config_fit_sizes(struct config *config, uint32_t largest_bytes, const char *limit_name);

/* Refuses, with the reason, what needs rdmaperf at the other end. */
int config_check_for_stock(const struct config *config);

/*
 * Calls `visit` for each option in force, given or not, with its value as one would type it. That
 * of a flag is empty, and a flag that is off is left out.
 */
void config_each_option(const struct config *config,
			void (*visit)(void *context, const char *name, const char *value,
				      bool given),
			void *context);

/* Whether anything will show or judge more of a timed run than its row holds. */
static inline bool config_wants_details(const struct config *config)
{
	const struct output_config *output = &config->output;

	return output_wants_facts(output) || output->interval_ns || output->percentile_count ||
	       output->draw_histogram || output->sorted_samples || output->unsorted_samples ||
	       config->limits.latency_count || config->workload.repeats > 1;
}
