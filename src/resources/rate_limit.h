#pragma once

#include "resources/endpoint.h"

/* Rate limits that the device enforces. As in stock, each QP gets the whole rate. */

/* Refuses a kind of limit that the user named and the device cannot give. */
int rate_limit_check(const struct device *device, const struct config *config);

/* For the address of a QP's packets; IBV_RATE_MAX for no limit. */
enum ibv_rate rate_limit_static_rate(const struct device *device, const struct config *config);

/* Packet pacing, for a QP in RTS. */
int rate_limit_pace_packets(struct ibv_qp *qp, const struct config *config);

/* Says where the limit in force departs from what the options, or stock's habits, suggest. */
void rate_limit_explain(const struct device *device, const struct config *config, bool by_hardware);
