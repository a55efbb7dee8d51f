#include "resources/device.h"

#include "resources/port.h"
#include "resources/sysfs.h"
#include "resources/vendor.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

static void set_text(char fact[FACT_BYTES], const char *text)
{
	snprintf(fact, FACT_BYTES, "%.*s", FACT_BYTES - 1, text);
}

static void describe_host(struct host_facts *facts)
{
	struct utsname names;
	unsigned int node;

	if (!uname(&names)) {
		set_text(facts->host, names.nodename);
		set_text(facts->kernel, names.release);
	}
	set_text(facts->version, PACKAGE_VERSION);
	facts->cpu_numa_node = syscall(SYS_getcpu, nullptr, &node, nullptr) ? -1 : (int32_t)node;
}

static void describe_driver(const struct device *device, struct host_facts *facts)
{
	char path[PATH_MAX], target[PATH_MAX] = "";

	snprintf(path, sizeof(path), "%s/device/driver", device->context->device->ibdev_path);
	if (device_is_software(device))
		set_text(facts->driver, device->iwarp ? "siw" : "rdma_rxe");
	else if (readlink(path, target, sizeof(target) - 1) > 0)
		set_text(facts->driver, basename(target));
}

/* The share of a PCIe lane's transfers that line coding leaves for packets. */
static double pcie_coding_share(double gigatransfers_per_s)
{
	if (gigatransfers_per_s < 8)
		return 8.0 / 10;
	return gigatransfers_per_s < 64 ? 128.0 / 130 : 242.0 / 256;
}

static void describe_pcie(const struct device *device, struct host_facts *facts)
{
	const char *root = device->context->device->ibdev_path;
	double gigatransfers_per_s = sysfs_number(0, "%s/device/current_link_speed", root);

	facts->pcie_lanes = (uint32_t)sysfs_number(0, "%s/device/current_link_width", root);
	facts->pcie_max_lanes = (uint32_t)sysfs_number(0, "%s/device/max_link_width", root);
	facts->pcie_bits_per_s = (uint64_t)(gigatransfers_per_s * 1e9 * facts->pcie_lanes *
					    pcie_coding_share(gigatransfers_per_s));
}

/* -d may name a device twice, which gives it no second link. */
static bool is_repeat(const struct adapters *adapters, uint32_t index)
{
	for (uint32_t i = 0; i < index; i++)
		if (!strcmp(adapters->devices[i].name, adapters->devices[index].name))
			return true;
	return false;
}

void adapters_describe(const struct adapters *adapters, struct host_facts *facts)
{
	const struct device *first = &adapters->devices[0];
	size_t used = 0;

	*facts = (struct host_facts){ .device_numa_node = -1 };
	describe_host(facts);
	if (!adapters->count || !first->context)
		return;

	set_text(facts->firmware, first->attr.orig_attr.fw_ver);
	facts->vendor_id = first->attr.orig_attr.vendor_id;
	facts->part_id = first->attr.orig_attr.vendor_part_id;
	facts->port = first->ports[0].number;
	facts->device_numa_node = first->numa_node;
	describe_driver(first, facts);
	describe_pcie(first, facts);

	for (uint32_t i = 0; i < adapters->count && adapters->devices[i].context; i++) {
		const struct device *device = &adapters->devices[i];

		if (used < FACT_BYTES)
			used += (size_t)snprintf(facts->device + used, FACT_BYTES - used, "%s%s",
						 i ? "," : "", device->name);
		for (uint32_t j = 0; j < device->port_count && !is_repeat(adapters, i); j++)
			facts->link_bits_per_s += port_bits_per_s(&device->ports[j]);
	}
}
