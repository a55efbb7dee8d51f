#pragma once

#include <stdint.h>

/* What a run ran on, as plain data: read back from the device, never echoed from the options. */

#define FACT_BYTES 72

/* Two of ours exchange these. Unknown strings are empty, and unknown numbers 0 unless noted. */
struct host_facts {
	char host[FACT_BYTES];
	char version[FACT_BYTES]; /* rdmaperf's, or stock's for a stock peer */
	char kernel[FACT_BYTES];
	char device[FACT_BYTES];
	char driver[FACT_BYTES];
	char firmware[FACT_BYTES];
	uint32_t vendor_id, part_id;
	uint32_t port;
	uint64_t link_bits_per_s; /* summed over the ports in use */
	uint64_t pcie_bits_per_s;
	uint32_t pcie_lanes, pcie_max_lanes;
	int32_t device_numa_node, cpu_numa_node; /* -1 when unknown */
};

struct queue_facts {
	bool iwarp, ethernet;
	bool relaxed_ordering, lock_free, wr_api, enhanced_reorder, srq;
	uint32_t qp_count; /* as stock counts them */
	uint32_t mtu_bytes;
	int gid_index[2]; /* for each port in use; -1 for none */
	uint32_t inline_bytes;
	uint32_t outstanding_reads;
	uint32_t tx_depth, rx_depth;
	int numa_node;		   /* bound to; -1 for none */
	const char *memory_method; /* how the buffers were registered, such as "dma-buf" */
	uint64_t buffer_bytes;
	uint64_t buffer_address;
};

/* What the peer must know to reach one QP. */
struct qp_address {
	uint16_t lid;
	bool has_gid;
	uint8_t gid[16];
	uint32_t outstanding_reads;
	uint32_t receives; /* kept posted for this QP, for send credits; 0 when unknown */
	uint32_t qpn, psn; /* of the QP that sends */
	uint32_t target_qpn, target_psn; /* of the one that receives: another with XRC and DC */
	uint32_t srqn;
	uint32_t rkey;
	uint64_t address;
	uint32_t mailbox_rkey;
	uint64_t mailbox_address;
};
