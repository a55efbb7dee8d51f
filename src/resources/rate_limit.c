#include "resources/rate_limit.h"

#include "base/failure.h"
#include "base/log.h"
#include "resources/vendor.h"

#include <math.h>
#include <string.h>

static const struct {
	double gbits_per_s;
	enum ibv_rate code;
} static_rates[] = {
	{ 2.5, IBV_RATE_2_5_GBPS }, { 5, IBV_RATE_5_GBPS },	{ 10, IBV_RATE_10_GBPS },
	{ 14, IBV_RATE_14_GBPS },   { 20, IBV_RATE_20_GBPS },	{ 25, IBV_RATE_25_GBPS },
	{ 28, IBV_RATE_28_GBPS },   { 30, IBV_RATE_30_GBPS },	{ 40, IBV_RATE_40_GBPS },
	{ 50, IBV_RATE_50_GBPS },   { 56, IBV_RATE_56_GBPS },	{ 60, IBV_RATE_60_GBPS },
	{ 80, IBV_RATE_80_GBPS },   { 100, IBV_RATE_100_GBPS }, { 112, IBV_RATE_112_GBPS },
	{ 120, IBV_RATE_120_GBPS }, { 168, IBV_RATE_168_GBPS }, { 200, IBV_RATE_200_GBPS },
	{ 300, IBV_RATE_300_GBPS }, { 400, IBV_RATE_400_GBPS }, { 600, IBV_RATE_600_GBPS },
};

static double asked_gbits_per_s(const struct config *config)
{
	return config->pacing.bytes_per_s * 8 / 1e9;
}

static double asked_kbits_per_s(const struct config *config)
{
	return round(config->pacing.bytes_per_s * 8 / 1e3);
}

static enum ibv_rate exact_static_rate(const struct config *config)
{
	for (size_t i = 0; i < ARRAY_LENGTH(static_rates); i++)
		if (fabs(static_rates[i].gbits_per_s - asked_gbits_per_s(config)) < 1e-6)
			return static_rates[i].code;
	return IBV_RATE_MAX;
}

/* Most drivers accept a static rate and ignore it. A read's data leaves by the peer's QP. */
static bool static_rate_is_sure(const struct device *device, const struct config *config)
{
	const struct workload *workload = &config->workload;

	return device_is_mellanox(device) && !config->control.rdma_cm_qps &&
	       workload->transport != TRANSPORT_RAW &&
	       (workload->verb == VERB_WRITE || workload->verb == VERB_SEND);
}

enum ibv_rate rate_limit_static_rate(const struct device *device, const struct config *config)
{
	/* With no type the limit is on the sum, which a static rate holds only for one QP. */
	if (config->pacing.kind == PACING_HARDWARE ||
	    (config->pacing.kind == PACING_ANY && config->workload.qps == 1 &&
	     static_rate_is_sure(device, config)))
		return exact_static_rate(config);
	return IBV_RATE_MAX;
}

static int check_static_rate(const struct device *device, const struct config *config)
{
	if (device_ignores_static_rate(device))
		return fail(STATUS_UNSUPPORTED, "%s would ignore a hardware rate limit",
			    device->name);
	if (config->workload.transport == TRANSPORT_RAW)
		return fail(STATUS_SETUP, "raw Ethernet has no static rate");
	if (exact_static_rate(config) == IBV_RATE_MAX)
		return fail(STATUS_SETUP, "no hardware rate limit is exactly %g Gb/s",
			    asked_gbits_per_s(config));
	return 0;
}

static int check_packet_pacing(const struct device *device, const struct config *config)
{
	const struct ibv_packet_pacing_caps *limits = &device->attr.packet_pacing_caps;
	double kbits_per_s = asked_kbits_per_s(config);

	if (!ibv_is_qpt_supported(limits->supported_qpts, IBV_QPT_RAW_PACKET))
		return fail(STATUS_UNSUPPORTED, "%s does not support packet pacing", device->name);
	if (kbits_per_s < fmax(limits->qp_rate_limit_min, 1) ||
	    kbits_per_s > limits->qp_rate_limit_max)
		return fail(STATUS_SETUP, "%s paces packets at %u to %u kb/s, not at %.0f",
			    device->name, limits->qp_rate_limit_min, limits->qp_rate_limit_max,
			    kbits_per_s);
	return 0;
}

int rate_limit_check(const struct device *device, const struct config *config)
{
	if ((config->pacing.kind == PACING_HARDWARE && check_static_rate(device, config)) ||
	    (config->pacing.kind == PACING_PACKET && check_packet_pacing(device, config))) {
		log_hint("--rate_limit_type=SW holds any rate");
		return -1;
	}
	return 0;
}

int rate_limit_pace_packets(struct ibv_qp *qp, const struct config *config)
{
	double burst_bytes =
		(double)config->pacing.burst * workload_largest_size(&config->workload);
	struct ibv_qp_rate_limit_attr attr = {
		.rate_limit = (uint32_t)asked_kbits_per_s(config),
		.max_burst_sz = (uint32_t)fmin(burst_bytes, UINT32_MAX),
		.typical_pkt_sz = (uint16_t)config->pacing.typical_packet_bytes,
	};
	int err = ibv_modify_qp_rate_limit(qp, &attr);

	if (!err)
		return 0;
	fail(STATUS_SETUP, "cannot pace packets at %u kb/s: %s", attr.rate_limit, strerror(err));
	if (attr.max_burst_sz || attr.typical_pkt_sz)
		log_hint("not every device takes --burst_size and --typical_pkt_size");
	return -1;
}

void rate_limit_explain(const struct device *device, const struct config *config, bool by_hardware)
{
	bool several = config->workload.qps > 1;

	if (!by_hardware) {
		if (several && config->pacing.kind == PACING_ANY &&
		    static_rate_is_sure(device, config) &&
		    exact_static_rate(config) != IBV_RATE_MAX)
			log_note("--rate_limit holds for the sum of the %u QPs; "
				 "--rate_limit_type=HW gives each that rate, as stock does",
				 config->workload.qps);
		return;
	}
	if (several)
		log_note("the device limits the rate of each of the %u QPs; "
			 "--rate_limit_type=SW limits their sum",
			 config->workload.qps);
	if (config->pacing.burst && config->pacing.kind != PACING_PACKET)
		log_warning("--burst_size has no effect on the device's static rate; "
			    "--rate_limit_type=SW sends in bursts");
}
