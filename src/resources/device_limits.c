#include "resources/device.h"

#include "base/failure.h"
#include "base/log.h"
#include "options/table.h"
#include "resources/counters.h"
#include "resources/placement.h"
#include "resources/rate_limit.h"
#include "resources/vendor.h"

static int check_limit(const struct device *device, const char *option, uint64_t asked,
		       uint64_t limit, const char *limit_name)
{
	if (asked <= limit)
		return 0;
	return fail(STATUS_UNSUPPORTED, "%s %ju is above the limit of %s, %ju (%s)", option,
		    (uintmax_t)asked, device->name, (uintmax_t)limit, limit_name);
}

static int check_vendor_transport(const struct device *device, const struct config *config,
				  const struct vendor_ops *ops, const char *library)
{
	if (!ops->check)
		return fail(STATUS_SETUP, "-c %s needs a build of rdmaperf with %s",
			    transport_name(config->workload.transport), library);
	return ops->check(device, config);
}

static int check_transport(const struct device *device, const struct config *config)
{
	enum transport transport = config->workload.transport;

	if (device->iwarp && transport != TRANSPORT_RC && transport != TRANSPORT_RAW)
		return fail(STATUS_UNSUPPORTED, "%s is an iWARP device, which has RC but not %s",
			    device->name, transport_name(transport));
	if (device_is_efa(device) && transport != TRANSPORT_SRD && transport != TRANSPORT_UD)
		return fail(STATUS_UNSUPPORTED,
			    "%s is an EFA device, which has SRD and UD but not %s", device->name,
			    transport_name(transport));
	if (transport == TRANSPORT_XRC &&
	    !(device->attr.orig_attr.device_cap_flags & IBV_DEVICE_XRC))
		return fail(STATUS_UNSUPPORTED, "%s does not support XRC", device->name);
	if (transport == TRANSPORT_RAW && !device->ports[0].ethernet)
		return fail(STATUS_UNSUPPORTED,
			    "raw Ethernet needs an Ethernet port, and port %u of %s is InfiniBand",
			    device->ports[0].number, device->name);
	if (transport == TRANSPORT_DC)
		return check_vendor_transport(device, config, &mlx5_ops, "mlx5dv");
	if (transport == TRANSPORT_SRD)
		return check_vendor_transport(device, config, &efa_ops, "efadv");
	if (config->workload.verb == VERB_ATOMIC &&
	    device->attr.orig_attr.atomic_cap == IBV_ATOMIC_NONE)
		return fail(STATUS_UNSUPPORTED, "%s does not support atomic operations",
			    device->name);
	return 0;
}

/* EFA's general limits are the lowest of several, and would refuse what it can do. */
static bool limits_are_too_low(const struct config *config)
{
	return config->workload.transport == TRANSPORT_SRD;
}

static int check_receive_depth(const struct device *device, const struct config *config)
{
	const struct ibv_device_attr *limits = &device->attr.orig_attr;

	if (!config_is_target(config) || !workload_is_two_sided(&config->workload))
		return 0;
	if (config->queue.srq && !limits->max_srq)
		return fail(STATUS_UNSUPPORTED, "%s has no shared receive queues", device->name);
	/* Where it is lossy the default grows with the count, so the endpoint fits it to the
	 * device. */
	if (transport_is_lossy(config->workload.transport) || limits_are_too_low(config))
		return 0;
	if (config->queue.srq)
		return check_limit(device, "--rx-depth", config->queue.rx_depth,
				   device_srq_limit(device), "max_srq_wr");
	return check_limit(device, "--rx-depth", config->queue.rx_depth,
			   (uint64_t)limits->max_qp_wr, "max_qp_wr");
}

static int check_sizes(const struct device *device, const struct config *config)
{
	const struct workload *workload = &config->workload;

	if (check_receive_depth(device, config))
		return -1;
	if (limits_are_too_low(config))
		return 0;
	if (config_sends(config) &&
	    check_limit(device, "--tx-depth", config->queue.tx_depth,
			(uint64_t)device->attr.orig_attr.max_qp_wr, "max_qp_wr"))
		return -1;
	if (workload->transport == TRANSPORT_UD || workload->transport == TRANSPORT_RAW)
		return 0;
	return check_limit(device, "--size", workload_largest_size(workload),
			   device->ports[0].attr.max_msg_sz, "max_msg_sz");
}

static int device_check(const struct device *device, const struct config *config, uint32_t qps)
{
	int vectors = device->context->num_comp_vectors;

	if (check_transport(device, config) || memory_check(config, device) ||
	    check_sizes(device, config) ||
	    check_limit(device, "--qp", qps, (uint64_t)device->attr.orig_attr.max_qp, "max_qp"))
		return -1;
	if (config->queue.vector &&
	    check_limit(device, "--vector", config->queue.vector, (uint64_t)vectors - 1,
			"its last completion vector"))
		return -1;
	return rate_limit_check(device, config);
}

static int check_counters(const struct adapters *adapters, const struct config *config)
{
	struct counters counters;
	int result = counters_open(&counters, adapters, config, false);

	counters_close(&counters);
	return result;
}

int adapters_check(const struct adapters *adapters, const struct config *config)
{
	for (uint32_t i = 0; i < adapters->count; i++)
		if (device_check(&adapters->devices[i], config,
				 (config->workload.qps + adapters->count - 1) / adapters->count))
			return -1;
	return placement_check(config) ? -1 : check_counters(adapters, config);
}

void adapters_fit_config(const struct adapters *adapters, struct config *config)
{
	for (uint32_t i = 0; i < adapters->count; i++) {
		/* EFA refuses a request that asks for no completion, on UD as on SRD. */
		if (config->queue.cq_moderation <= 1 || !device_is_efa(&adapters->devices[i]))
			continue;
		if (config_has(config, "cq-mod"))
			log_warning("--cq-mod has no effect on %s, which completes every request",
				    adapters->devices[i].name);
		config->queue.cq_moderation = 1;
	}
}

bool adapters_can_reorder(const struct adapters *adapters, const struct config *config)
{
	const struct workload *workload = &config->workload;

	/* Watching memory for a write, or checking it after one, needs writes to land in order. */
	if (!mlx5_ops.reorder_depth || config->queue.no_enhanced_reorder ||
	    config->control.rdma_cm_qps || workload->validate || workload_polls_memory(workload))
		return false;
	for (uint32_t i = 0; i < adapters->count; i++)
		if (mlx5_ops.reorder_depth(&adapters->devices[i], workload->transport) <
		    config->queue.rx_depth + CONTROL_SENDS)
			return false;
	return true;
}
