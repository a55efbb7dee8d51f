#include "resources/device.h"

#include "base/failure.h"
#include "base/log.h"
#include "resources/port.h"
#include "resources/sysfs.h"
#include "trace/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static size_t count_paths(const char *pattern)
{
	glob_t found = {};
	size_t count = glob(pattern, GLOB_NOSORT, nullptr, &found) ? 0 : found.gl_pathc;

	globfree(&found);
	return count;
}

/* libibverbs leaves out, in silence, each device that lacks one of these layers. */
static int fail_for_no_device(void)
{
	if (access("/sys/class/infiniband", F_OK)) {
		fail(STATUS_SETUP, "no RDMA device: this kernel has no RDMA support loaded");
		log_hint("load the adapter's driver and ib_uverbs with modprobe");
	} else if (!count_paths("/sys/class/infiniband/*")) {
		fail(STATUS_SETUP, "no RDMA device: the kernel has found no adapter");
		log_hint("load the adapter's RDMA driver, or add Soft-RoCE to an interface: "
			 "rdma link add rxe0 type rxe netdev INTERFACE");
	} else if (!count_paths("/sys/class/infiniband_verbs/uverbs*")) {
		fail(STATUS_SETUP, "no RDMA device: the kernel offers its adapters to no program");
		log_hint("run modprobe ib_uverbs");
	} else if (!count_paths("/dev/infiniband/uverbs*")) {
		fail(STATUS_SETUP, "no RDMA device: /dev/infiniband has no uverbs file");
		log_hint("a container needs that directory passed in: --device /dev/infiniband");
	} else {
		fail(STATUS_SETUP, "no RDMA device: libibverbs has no provider for the adapters");
		log_hint("install ibverbs-providers, or the vendor's own provider");
	}
	log_hint("to try the benchmarks with no adapter, put rdmaperf-sim before the command");
	return -1;
}

static int fail_for_unknown_name(struct ibv_device **list, const char *name)
{
	char known[256] = "";
	size_t used = 0;

	for (; *list && used < sizeof(known); list++)
		used += (size_t)snprintf(known + used, sizeof(known) - used, "%s%s",
					 used ? ", " : "", ibv_get_device_name(*list));
	return fail(STATUS_SETUP, "no RDMA device is named '%s'; this host has %s", name, known);
}

static int fail_to_open(struct ibv_device *listed)
{
	char path[IBV_SYSFS_PATH_MAX];
	int err = errno;

	fail(STATUS_SETUP, "cannot open %s: %s", ibv_get_device_name(listed), strerror(err));
	snprintf(path, sizeof(path), "/dev/infiniband/%s", listed->dev_name);
	if (err == EACCES && access(path, R_OK | W_OK))
		log_hint("this user needs permission to read and write %s", path);
	else if (err == EPERM)
		log_hint("a container must be given the device: --device %s", path);
	return -1;
}

static int numa_node_of(const struct ibv_device *listed)
{
	return listed ? (int)sysfs_number(-1, "%s/device/numa_node", listed->ibdev_path) : -1;
}

static int device_open(struct device *device, struct ibv_device *listed,
		       const struct config *config)
{
	bool dual = config->workload.dual_port;
	int err;

	device->context = trace_allocated(TRACE_DEVICE, ibv_open_device(listed));
	if (!device->context)
		return fail_to_open(listed);
	device->name = ibv_get_device_name(device->context->device);
	device->iwarp = listed->transport_type == IBV_TRANSPORT_IWARP;
	device->numa_node = numa_node_of(listed);

	err = ibv_query_device_ex(device->context, nullptr, &device->attr);
	if (err)
		return fail(STATUS_SETUP, "cannot query %s: %s", device->name, strerror(err));
	if (fcntl(device->context->async_fd, F_SETFL, O_NONBLOCK))
		return fail(STATUS_SETUP, "cannot watch the events of %s: %s", device->name,
			    strerror(errno));

	device->port_count = dual ? 2 : 1;
	for (uint32_t i = 0; i < device->port_count; i++)
		if (port_open(&device->ports[i], device, dual ? i + 1 : config->device.port,
			      config))
			return -1;
	return 0;
}

static bool has_active_port(struct ibv_device *listed, uint8_t port)
{
	/* sysfs answers without the firmware calls of opening the device. */
	int state = (int)sysfs_number(-1, "%s/ports/%u/state", listed->ibdev_path, port);
	struct ibv_context *context;
	struct ibv_port_attr attr;
	bool active;

	if (state >= 0)
		return state == IBV_PORT_ACTIVE;
	context = trace_allocated(TRACE_DEVICE, ibv_open_device(listed));
	if (!context)
		return false;
	active = !ibv_query_port(context, port, &attr) && attr.state == IBV_PORT_ACTIVE;
	TRACE_RELEASE_WITH(ibv_close_device, TRACE_DEVICE, context);
	return active;
}

/* With no active port anywhere, the first device: opening it then says what is wrong. */
static struct ibv_device *default_device(struct ibv_device **list, uint8_t port)
{
	if (!list[1] || has_active_port(list[0], port))
		return list[0];
	for (struct ibv_device **other = list + 1; *other; other++) {
		if (has_active_port(*other, port)) {
			log_note("using %s, as port %u of %s is not active",
				 ibv_get_device_name(*other), port, ibv_get_device_name(list[0]));
			return *other;
		}
	}
	return list[0];
}

static struct ibv_device *named_device(struct ibv_device **list, const char *name)
{
	for (; *list; list++)
		if (!strcmp(ibv_get_device_name(*list), name))
			return *list;
	return nullptr;
}

static void list_device(struct device_list *devices, const char *name,
			const struct ibv_device *listed)
{
	snprintf(devices->names[devices->count], sizeof(devices->names[0]), "%s", name);
	devices->numa_nodes[devices->count++] = numa_node_of(listed);
}

void devices_list(struct device_list *devices, const struct config *config)
{
	const struct device_config *asked = &config->device;
	struct ibv_device **list = ibv_get_device_list(nullptr);

	devices->count = 0;
	if (!list)
		return;
	for (uint32_t i = 0; i < asked->count; i++)
		list_device(devices, asked->names[i], named_device(list, asked->names[i]));
	for (size_t i = 0; !asked->count && list[i] && devices->count < MAX_DEVICES; i++)
		if (has_active_port(list[i], asked->port))
			list_device(devices, ibv_get_device_name(list[i]), list[i]);
	ibv_free_device_list(list);
}

static int open_from_list(struct adapters *adapters, struct ibv_device **list,
			  const struct config *config)
{
	if (!list[0])
		return fail_for_no_device();
	if (!config->device.count)
		return device_open(&adapters->devices[adapters->count++],
				   default_device(list, config->device.port), config);

	for (uint32_t i = 0; i < config->device.count; i++) {
		struct ibv_device *listed = named_device(list, config->device.names[i]);

		if (!listed)
			return fail_for_unknown_name(list, config->device.names[i]);
		if (device_open(&adapters->devices[adapters->count++], listed, config))
			return -1;
	}
	return 0;
}

int adapters_open(struct adapters *adapters, const struct config *config)
{
	struct ibv_device **list = ibv_get_device_list(nullptr);
	int result;

	memset(adapters, 0, sizeof(*adapters));
	if (!list && errno == ENOSYS)
		return fail_for_no_device();
	if (!list)
		return fail(STATUS_SETUP, "cannot list the RDMA devices: %s", strerror(errno));
	result = open_from_list(adapters, list, config);
	ibv_free_device_list(list);
	return result;
}

void adapters_close(struct adapters *adapters)
{
	for (uint32_t i = 0; i < adapters->count; i++)
		if (adapters->devices[i].context &&
		    TRACE_RELEASE_WITH(ibv_close_device, TRACE_DEVICE,
				       adapters->devices[i].context))
			log_warning("cannot close a device: %s", strerror(errno));
	memset(adapters, 0, sizeof(*adapters));
}
