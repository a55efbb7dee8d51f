#pragma once

#include "options/config.h"
#include "stats/facts.h"

#include <infiniband/verbs.h>
#include <sys/socket.h>

struct device;

struct port {
	struct device *device;
	uint8_t number;
	struct ibv_port_attr attr;
	bool ethernet;
	enum ibv_mtu mtu; /* what we offer; after agreeing, that of the path */
	int gid_index;	  /* -1 when packets carry no GRH */
	union ibv_gid gid;
	uint16_t pkey_index;
};

struct device {
	struct ibv_context *context;
	struct ibv_device_attr_ex attr;
	const char *name;
	bool iwarp;
	int numa_node;	     /* -1 when unknown */
	uint32_t port_count; /* in use: 2 with -O */
	struct port ports[2];
};

/* The devices of -d, or the default one. */
struct adapters {
	uint32_t count;
	struct device devices[MAX_DEVICES];
};

struct device_list {
	uint32_t count;
	char names[MAX_DEVICES][IBV_SYSFS_NAME_MAX];
	int numa_nodes[MAX_DEVICES]; /* -1 when unknown */
};

/* Those of -d, or else all whose port is active. It may be empty: adapters_open() then says why. */
void devices_list(struct device_list *devices, const struct config *config);

/* Opens them, checks that the ports are active, and gives each port its default GID. */
int adapters_open(struct adapters *adapters, const struct config *config);

/* Checks the options against what the devices and the host have, naming the limit exceeded. */
int adapters_check(const struct adapters *adapters, const struct config *config);

/* Gives up the settings that the devices cannot follow. For the config as agreed with the peer. */
void adapters_fit_config(const struct adapters *adapters, struct config *config);

/* Whether this side can take receives out of order in this test. Both sides must, or neither. */
bool adapters_can_reorder(const struct adapters *adapters, const struct config *config);

void adapters_describe(const struct adapters *adapters, struct host_facts *facts);
void adapters_close(struct adapters *adapters);

/*
 * Reads and acknowledges the events that wait on context->async_fd. Fails, as traffic, on one that
 * dooms the run, such as a port in use going down.
 */
int device_take_events(struct device *device);

/* Fails, as traffic and naming the port, if one in use is no longer active. */
int adapters_check_ports(const struct adapters *adapters);

static inline uint32_t mtu_to_bytes(enum ibv_mtu mtu)
{
	return 128u << mtu;
}
