#pragma once

#include "resources/endpoint.h"

/* What we know of particular devices, and the calls that need a vendor's library. */

bool device_is_mellanox(const struct device *device);
bool device_is_efa(const struct device *device);

/* Soft-RoCE and soft iWARP. */
bool device_is_software(const struct device *device);

/* Whether its driver is known to take a static rate and do nothing with it. */
bool device_ignores_static_rate(const struct device *device);

/* Whether the provider's ibv_wr_* calls, if it has them, do what their man page says. */
bool device_builds_requests(const struct device *device, bool with_inline_data);

/* The most that can be asked of a CQ and of an SRQ, which may be less than the device reports. */
uint32_t device_cq_limit(const struct device *device);
uint32_t device_srq_limit(const struct device *device);

/* Stock's defaults, which keep figures comparable. */
uint32_t device_default_inline_bytes(const struct device *device, const struct workload *workload);
enum ibv_mtu port_default_mtu(const struct port *port);

/* All nullptr in a build without the library. */
struct vendor_ops {
	/* Refuses a device or a workload that the vendor's own transport cannot serve. */
	int (*check)(const struct device *device, const struct config *config);
	/* Like ibv_create_qp_ex(). */
	struct ibv_qp *(*create_qp)(const struct endpoint *endpoint, struct connection *connection,
				    struct ibv_qp_init_attr_ex *attr);
	void (*set_destination)(const struct connection *connection);
	/* The most receives that a QP may take out of order; 0 without the feature. */
	uint32_t (*reorder_depth)(const struct device *device, enum transport transport);
	/* Whether the QP takes a count of retries for a receiver that is not ready. */
	bool (*retries_unready)(const struct device *device);
};

extern const struct vendor_ops mlx5_ops; /* DC, and enhanced reordering */
extern const struct vendor_ops efa_ops;	 /* SRD */
