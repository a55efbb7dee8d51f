/* The devices' fixed limits, and small helpers that need no state. */
#ifndef SIM_COMMON_H
#define SIM_COMMON_H

#include "model.h"
#include "objects.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define NEVER UINT64_MAX
#define NS_PER_S 1000000000ULL
#define BIT(n) (1U << (n))
#define GUID_BASE 0x020000fffe000000ULL

enum {
	MAX_MESSAGE_BYTES = 1 << 30,
	MAX_FRAME_BYTES = 9600,
	GRH_BYTES = 40,
	KEY_TAG_BITS = 8,
	PSN_MASK = 0xffffff,
	MULTICAST_QPN = 0xffffff
};
enum {
	COMP_VECTORS = 4,
	GID_TABLE_SIZE = 8,
	PKEY_TABLE_SIZE = 4,
	DM_BYTES = 128 << 10,
	MAX_PACING_KBPS = 100000000
};

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline uint64_t power_of_two_above(uint64_t value)
{
	return value <= 1 ? 1 : 1ULL << (64 - __builtin_clzll(value - 1));
}

static inline void *fail_with(int error)
{
	errno = error;
	return nullptr;
}

static inline struct context *context_of(struct ibv_context *context)
{
	return (struct context *)((char *)context - offsetof(struct context, verbs.context));
}

static inline struct device *device_of(struct ibv_context *context)
{
	return (struct device *)context->device;
}

static inline const struct device_settings *settings_of(struct ibv_context *context)
{
	return device_of(context)->settings;
}

/* For a caller that was built with a shorter or a longer structure than ours. */
static inline void answer_copy(void *to, size_t to_bytes, const void *from, size_t from_bytes)
{
	memset(to, 0, to_bytes);
	memcpy(to, from, MIN(to_bytes, from_bytes));
}

static inline uint32_t qpn_of(const struct node *node, uint32_t index)
{
	return node->slot << INDEX_BITS | index;
}

static inline uint32_t qpn_index(uint32_t qpn)
{
	return qpn % TABLE_SIZE;
}

static inline uint32_t key_index(uint32_t key)
{
	return (key >> KEY_TAG_BITS) % TABLE_SIZE;
}

static inline bool transport_is_connected(enum transport transport)
{
	return BIT(transport) & (BIT(RC) | BIT(UC) | BIT(XRC_SEND) | BIT(XRC_RECV));
}

static inline bool transport_is_reliable(enum transport transport)
{
	return !(BIT(transport) & (BIT(UC) | BIT(UD) | BIT(RAW)));
}

static inline bool opcode_is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static inline bool opcode_is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
}

/* Whether the data flows back to the requester. */
static inline bool opcode_fetches(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || opcode_is_atomic(opcode);
}

static inline bool opcode_takes_receive(enum ibv_wr_opcode opcode)
{
	return opcode >= IBV_WR_RDMA_WRITE_WITH_IMM && opcode <= IBV_WR_SEND_WITH_IMM;
}

static inline enum ibv_wc_opcode opcode_completed(enum ibv_wr_opcode opcode)
{
	static const uint8_t completed[8] = { IBV_WC_RDMA_WRITE, IBV_WC_RDMA_WRITE,
					      IBV_WC_SEND,	 IBV_WC_SEND,
					      IBV_WC_RDMA_READ,	 IBV_WC_COMP_SWAP,
					      IBV_WC_FETCH_ADD };

	return completed[opcode % 8];
}

static inline uint32_t mtu_bytes(enum ibv_mtu mtu)
{
	return 128U << mtu;
}

#endif
