/* The simulator's options: checked by the launcher, and read again by the library. */
#ifndef SIM_SETTINGS_H
#define SIM_SETTINGS_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

/* Carries the options to the library, one "name=value" a line. */
#define SETTINGS_VARIABLE "RDMAPERF_SIM_OPTIONS"

enum {
	DEVICES = 2,
	PORTS = 2,
	MAX_LATENCIES = 16,
	MAX_NAME = 48
};

enum link_kind {
	LINK_IB,
	LINK_ROCE,
	LINK_IWARP,
	LINK_UNSET
};
enum model_name {
	MODEL_GENERIC,
	MODEL_CONNECTX,
	MODEL_EFA,
	MODEL_BNXT_RE,
	MODEL_IRDMA
};

/* Until model_apply(), which also settles the link and the PCI ids. */
#define LIMIT_UNSET UINT64_MAX

struct device_settings {
	enum link_kind link;
	enum model_name model;
	bool require_grh;
	bool no_peer_memory;
	bool no_dmabuf;
	bool no_odp;
	bool no_thread_domains;
	uint32_t vendor_id, part_id;
	bool no_relaxed_ordering;
	bool port_down[PORTS];
	uint64_t mtu_bytes;
	uint64_t max_qp;
	uint64_t max_cqe;
	uint64_t max_qp_wr;
	uint64_t max_rd_atom, max_init_rd_atom;
	uint64_t max_inline_bytes;

	/* Requests count from 1, so 0 turns a fault off. */
	uint64_t latency_ns[MAX_LATENCIES];
	unsigned latencies;
	double bits_per_ns;
	uint64_t stall_request;
	uint64_t stall_ns;
	bool drop_all;
	double drop_chance;
	uint64_t drop_every;
	uint64_t corrupt_request;
	uint64_t corrupt_offset;
	uint64_t down_after_requests;
	uint64_t down_after_ns;
};

struct settings {
	struct device_settings devices[DEVICES];
	int scope; /* the device that later options apply to, or -1 for both */
	bool null;
	bool no_devices;
	bool disturbed; /* some delay or traffic fault was asked for */
	uint64_t seed;
	uint64_t memlock_bytes;
	uint64_t fail_call;
	char fail_name[MAX_NAME];
	char fabric[MAX_NAME];
	char stats_path[PATH_MAX];
	char pcap_path[PATH_MAX];
	char sysfs_path[PATH_MAX];
};

struct setting {
	const char *name;
	const char *argument; /* nullptr for a switch */
	const char *help;
	/* `field` is at `offset` in the settings, or in each device's if `per_device`. */
	bool (*parse)(const struct setting *row, const char *text, void *field);
	size_t offset;
	uint64_t min, max;
	bool per_device;
	bool disturbs;
};

extern const struct setting setting_table[]; /* ends with a nullptr name */

void settings_init(struct settings *settings);
/* Returns false if `text` is not a valid argument for the option. */
bool settings_apply(struct settings *settings, const struct setting *row, const char *text);
/* Starts from the defaults and applies what the launcher left in the environment. */
void settings_load(struct settings *settings);

#endif
