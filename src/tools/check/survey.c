#include "tools/check/survey.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "options/table.h"
#include "resources/gid_table.h"
#include "resources/port.h"
#include "resources/sysfs.h"

#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* The buffers of a bandwidth test as it comes, and with --all. */
#define DEFAULT_TEST_BYTES (128 * KIB)
#define SWEEP_BYTES (16 * MIB)

struct surveyor {
	struct survey *survey;
	const struct config *config;
	struct sink *out;
	struct adapters adapters;	     /* the device being looked at, with one port */
	char obstacle[FAILURE_REASON_BYTES]; /* what last kept an active port from use */
};

static double gbits(uint64_t bits_per_s)
{
	return (double)bits_per_s / 1e9;
}

static rlim_t locked_memory_limit(void)
{
	struct rlimit lock;

	return getrlimit(RLIMIT_MEMLOCK, &lock) ? RLIM_INFINITY : lock.rlim_cur;
}

static void print_host(struct surveyor *surveyor)
{
	rlim_t limit = locked_memory_limit();
	struct host_facts facts;

	adapters_describe(&surveyor->adapters, &facts);
	sink_print(surveyor->out, "%s: kernel %s, locked memory ", facts.host, facts.kernel);
	if (limit == RLIM_INFINITY)
		sink_print(surveyor->out, "unlimited\n");
	else
		sink_print(surveyor->out, "%ju KiB\n", (uintmax_t)(limit / KIB));
}

/* Returns an errno value. Only trying can tell, as root is exempt and containers have own caps. */
static int try_to_register(struct ibv_context *context, size_t bytes)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);
	void *buffer = pd ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
			  : MAP_FAILED;
	struct ibv_mr *mr = buffer != MAP_FAILED
				    ? ibv_reg_mr(pd, buffer, bytes, IBV_ACCESS_LOCAL_WRITE)
				    : nullptr;
	int error = mr ? 0 : errno ? errno : EIO;

	if (mr)
		ibv_dereg_mr(mr);
	if (buffer != MAP_FAILED)
		munmap(buffer, bytes);
	if (pd)
		ibv_dealloc_pd(pd);
	return error;
}

static bool can_register(struct surveyor *surveyor, const struct device *device)
{
	int error = try_to_register(device->context, DEFAULT_TEST_BYTES);
	bool tight = locked_memory_limit() <= SWEEP_BYTES;

	if (error) {
		snprintf(surveyor->obstacle, sizeof(surveyor->obstacle),
			 "%s cannot register even 128 KiB of memory: %s%s", device->name,
			 strerror(error), tight ? "; raise 'ulimit -l'" : "");
		sink_print(surveyor->out, "  warning: %s\n", surveyor->obstacle);
	} else if (tight && try_to_register(device->context, SWEEP_BYTES)) {
		sink_print(surveyor->out, "  warning: locked memory is too small for --all, which "
					  "needs 16 MiB: raise 'ulimit -l'\n");
	}
	return !error;
}

static void print_device(struct sink *out, const struct host_facts *facts)
{
	sink_print(out, "%s: part %#x:%u", facts->device, facts->vendor_id, facts->part_id);
	if (*facts->driver)
		sink_print(out, ", driver %s", facts->driver);
	if (*facts->firmware)
		sink_print(out, ", firmware %s", facts->firmware);
	if (facts->device_numa_node >= 0)
		sink_print(out, ", NUMA node %d", facts->device_numa_node);
	if (facts->pcie_bits_per_s)
		sink_print(out, ", PCIe x%u at %.0f Gb/s", facts->pcie_lanes,
			   gbits(facts->pcie_bits_per_s));
	sink_print(out, "\n");
}

static void warn_of_slow_pcie(struct sink *out, const struct host_facts *facts,
			      uint64_t port_bits_per_s)
{
	if (!facts->pcie_bits_per_s || facts->pcie_bits_per_s >= port_bits_per_s)
		return;
	sink_print(out, "    warning: the PCIe link carries at most %.0f of this port's %g Gb/s",
		   gbits(facts->pcie_bits_per_s), gbits(port_bits_per_s));
	if (facts->pcie_lanes < facts->pcie_max_lanes)
		sink_print(out, ": it has %u of the card's %u lanes, so reseat it or change slots",
			   facts->pcie_lanes, facts->pcie_max_lanes);
	sink_print(out, "\n");
}

static void add_route(struct surveyor *surveyor, const struct port *port,
		      const struct gid_choice *gid)
{
	struct survey *survey = surveyor->survey;

	if (survey->route_count == MAX_ROUTES) {
		sink_print(surveyor->out,
			   "    warning: that one is beyond the first %d, and is "
			   "not tried; name it with -d and -x\n",
			   MAX_ROUTES);
		return;
	}

	struct route *route = &survey->routes[survey->route_count++];

	*route = (struct route){ .port = port->number,
				 .has_gid = gid,
				 .mtu_bytes = mtu_to_bytes(port->attr.active_mtu) };
	snprintf(route->device, sizeof(route->device), "%s", port->device->name);
	if (gid)
		route->gid = *gid;
}

static void print_gid(struct sink *out, const struct port *port, const struct gid_choice *gid)
{
	char interface[IF_NAMESIZE];
	struct ibv_gid_entry entry;

	if (port->device->iwarp)
		sink_print(out, "    GID -x %u (iWARP)", gid->index);
	else
		sink_print(out, "    GID %s", gid_choice_text(gid).text);
	if (!ibv_query_gid_ex(port->device->context, port->number, gid->index, &entry, 0) &&
	    entry.ndev_ifindex && if_indextoname(entry.ndev_ifindex, interface))
		sink_print(out, " on %s", interface);
	sink_print(out, "\n");
}

static void survey_gids(struct surveyor *surveyor, const struct port *port, bool usable)
{
	int asked = surveyor->config->device.gid_index;
	bool by_gid = (port->ethernet && !port->device->iwarp) || asked != UNSET;
	struct gid_table table;

	if (gid_table_read(&table, port))
		table.count = 0;
	for (uint32_t i = 0; i < table.count; i++) {
		const struct gid_choice *gid = &table.entries[i];

		print_gid(surveyor->out, port, gid);
		if (usable && by_gid && (asked == UNSET || asked == (int)gid->index))
			add_route(surveyor, port, gid);
	}
	if (usable && !by_gid)
		add_route(surveyor, port, nullptr);
	if (usable && by_gid && !table.count)
		sink_print(surveyor->out,
			   "    warning: it has no GID: give its interface an IP address\n");
	free(table.entries);
}

static void survey_port(struct surveyor *surveyor, struct port *port,
			const struct host_facts *facts, bool registers)
{
	struct sink *out = surveyor->out;
	int error = ibv_query_port(port->device->context, port->number, &port->attr);
	bool active = !error && port->attr.state == IBV_PORT_ACTIVE;

	if (error) {
		sink_print(out, "  port %u: %s\n", port->number, strerror(error));
		return;
	}
	port->ethernet = port->attr.link_layer == IBV_LINK_LAYER_ETHERNET;
	sink_print(out, "  port %u: %s, %s", port->number, ibv_port_state_str(port->attr.state),
		   port->device->iwarp					? "iWARP"
		   : port->ethernet					? "Ethernet"
		   : port->attr.link_layer == IBV_LINK_LAYER_INFINIBAND ? "InfiniBand"
									: "own link layer");
	if (active && port_bits_per_s(port))
		sink_print(out, ", %g Gb/s", gbits(port_bits_per_s(port)));
	if (active)
		sink_print(out, ", MTU %u of %u", mtu_to_bytes(port->attr.active_mtu),
			   mtu_to_bytes(port->attr.max_mtu));
	if (active && port->attr.lid)
		sink_print(out, ", LID %#x", port->attr.lid);
	sink_print(out, "\n");
	if (active)
		warn_of_slow_pcie(out, facts, port_bits_per_s(port));
	survey_gids(surveyor, port, active && registers);
}

static void survey_open_device(struct surveyor *surveyor, struct device *device)
{
	const struct config *config = surveyor->config;
	struct host_facts facts;

	adapters_describe(&surveyor->adapters, &facts);
	print_device(surveyor->out, &facts);

	bool registers = can_register(surveyor, device);

	for (uint32_t number = 1; number <= device->attr.orig_attr.phys_port_cnt; number++) {
		struct port port = { .device = device, .number = (uint8_t)number };

		if (!config_has(config, "ib-port") || number == config->device.port)
			survey_port(surveyor, &port, &facts, registers);
	}
}

static void survey_device(struct surveyor *surveyor, struct ibv_device *listed)
{
	struct device *device = &surveyor->adapters.devices[0];
	int error;

	surveyor->adapters.count = 1;
	*device = (struct device){
		.name = ibv_get_device_name(listed),
		.iwarp = listed->transport_type == IBV_TRANSPORT_IWARP,
		.numa_node = (int)sysfs_number(-1, "%s/device/numa_node", listed->ibdev_path),
	};
	device->context = ibv_open_device(listed);
	error = device->context ? ibv_query_device_ex(device->context, nullptr, &device->attr)
				: errno;
	if (error || !device->context)
		sink_print(surveyor->out, "%s: cannot be opened: %s\n", device->name,
			   strerror(error));
	else
		survey_open_device(surveyor, device);
	adapters_close(&surveyor->adapters);
}

static bool is_asked_for(const struct device_config *asked, const char *name)
{
	for (uint32_t i = 0; i < asked->count; i++)
		if (!strcmp(asked->names[i], name))
			return true;
	return !asked->count;
}

/* Opening the device as a benchmark would gives the same cause and the same hints. */
static int fail_with_cause(struct surveyor *surveyor)
{
	if (*surveyor->obstacle)
		return fail(STATUS_SETUP, "%s", surveyor->obstacle);
	if (!adapters_open(&surveyor->adapters, surveyor->config))
		fail(STATUS_SETUP, "the devices changed while they were being checked");
	adapters_close(&surveyor->adapters);
	return -1;
}

int survey_take(struct survey *survey, const struct config *config, struct sink *out)
{
	struct surveyor surveyor = { .survey = survey, .config = config, .out = out };
	struct ibv_device **list = ibv_get_device_list(nullptr);

	survey->route_count = 0;
	print_host(&surveyor);
	for (struct ibv_device **listed = list; listed && *listed; listed++)
		if (is_asked_for(&config->device, ibv_get_device_name(*listed)))
			survey_device(&surveyor, *listed);
	if (list)
		ibv_free_device_list(list);
	if (sink_flush(out))
		return -1;
	return survey->route_count ? 0 : fail_with_cause(&surveyor);
}
