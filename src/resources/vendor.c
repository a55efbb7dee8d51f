#include "resources/vendor.h"

/* What drivers report as vendor_id: a PCI vendor, or in a few cases an IEEE OUI. */
enum {
	VENDOR_ALIBABA = 0x1ded,
	VENDOR_AMAZON = 0x1d0f,
	VENDOR_BROADCOM = 0x14e4,
	VENDOR_CHELSIO = 0x1425,
	VENDOR_HUAWEI = 0x19e5,
	VENDOR_INTEL = 0x8086,
	VENDOR_MELLANOX = 0x15b3,
	VENDOR_MELLANOX_OUI = 0x02c9,
	VENDOR_NEBULA = 0x1f0f,
	VENDOR_QLOGIC = 0x1077,
	VENDOR_SOFT_IWARP = 0x626d74,
	VENDOR_SOFT_ROCE = 0xffffff,
	VENDOR_YUNSILICON = 0x1f67,
};

#define PART_CONNECTX_3 0x1003

static uint32_t vendor_of(const struct device *device)
{
	return device->attr.orig_attr.vendor_id;
}

bool device_is_mellanox(const struct device *device)
{
	return vendor_of(device) == VENDOR_MELLANOX || vendor_of(device) == VENDOR_MELLANOX_OUI;
}

bool device_is_efa(const struct device *device)
{
	return vendor_of(device) == VENDOR_AMAZON;
}

bool device_is_software(const struct device *device)
{
	uint32_t vendor = vendor_of(device);

	/* Soft-RoCE has no part number, and on older kernels no vendor either. */
	if (vendor == VENDOR_SOFT_ROCE || !vendor)
		return !device->attr.orig_attr.vendor_part_id;
	return vendor == VENDOR_SOFT_IWARP;
}

bool device_ignores_static_rate(const struct device *device)
{
	uint32_t vendor = vendor_of(device);

	return device_is_software(device) || device_is_efa(device) || vendor == VENDOR_BROADCOM ||
	       vendor == VENDOR_INTEL;
}

bool device_builds_requests(const struct device *device, bool with_inline_data)
{
	/* bnxt_re writes the header of only a batch's last request, and marks no data as inline. */
	if (vendor_of(device) == VENDOR_BROADCOM)
		return false;
	/* On Soft-RoCE, a request given its data by ibv_wr_set_inline_data() stops the QP. */
	return !with_inline_data || !device_is_software(device);
}

uint32_t device_cq_limit(const struct device *device)
{
	uint32_t reported = (uint32_t)device->attr.orig_attr.max_cqe;

	/* irdma adds one entry and doubles the sum, but reports what the hardware holds in all. */
	return vendor_of(device) == VENDOR_INTEL ? reported / 2 - 1 : reported;
}

uint32_t device_srq_limit(const struct device *device)
{
	uint32_t reported = (uint32_t)device->attr.orig_attr.max_srq_wr;

	/* bnxt_re refuses the very number that it reports. */
	return reported - (reported && vendor_of(device) == VENDOR_BROADCOM);
}

static bool is_intel_x722(uint32_t part)
{
	return part == 0x374c || part == 0x374d || (part >= 0x37cd && part <= 0x37d3) ||
	       part == 0x37d9;
}

static uint32_t nebula_inline_bytes(uint32_t part, bool datagram)
{
	if (part >= 0x3500 && part <= 0x3505)
		return datagram ? 434 : 465;
	return datagram ? 0 : 32;
}

static uint32_t common_inline_bytes(const struct workload *workload)
{
	if (workload->transport == TRANSPORT_DC)
		return 150;
	if (workload->verb == VERB_WRITE)
		return 220;
	return workload->transport == TRANSPORT_UD ? 188 : 236;
}

uint32_t device_default_inline_bytes(const struct device *device, const struct workload *workload)
{
	uint32_t part = device->attr.orig_attr.vendor_part_id;

	if (!workload_is_ping_pong(workload))
		return 0;
	switch (vendor_of(device)) {
	case VENDOR_MELLANOX:
	case VENDOR_MELLANOX_OUI:
	case VENDOR_CHELSIO:
		return common_inline_bytes(workload);
	case VENDOR_BROADCOM:
	case VENDOR_ALIBABA:
		return 96;
	case VENDOR_AMAZON:
	case VENDOR_HUAWEI:
	case VENDOR_YUNSILICON:
		return 32;
	case VENDOR_NEBULA:
		return nebula_inline_bytes(part, workload->transport == TRANSPORT_UD);
	case VENDOR_QLOGIC:
		return 128;
	case VENDOR_INTEL:
		return is_intel_x722(part) ? 48 : 101;
	default:
		return 0;
	}
}

enum ibv_mtu port_default_mtu(const struct port *port)
{
	if (device_is_mellanox(port->device) && port->attr.active_mtu == IBV_MTU_4096 &&
	    port->device->attr.orig_attr.vendor_part_id == PART_CONNECTX_3)
		return IBV_MTU_2048;
	return port->attr.active_mtu;
}
