#include "sim.h"

#include <stdarg.h>

struct process sim;

static pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned objects;

void sim_log(const char *format, ...)
{
	char text[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fprintf(stderr, "rdmaperf-sim: %s\n", text);
}

int sim_lock(void)
{
	return pthread_mutex_lock(&process_lock);
}

bool sim_trylock(void)
{
	return !pthread_mutex_trylock(&process_lock);
}

void sim_unlock(int *)
{
	pthread_mutex_unlock(&process_lock);
}

static void fork_prepare(void)
{
	sim_lock();
}

static void fork_resume(void)
{
	sim_unlock(nullptr);
}

/* As with hardware, a child cannot use its parent's objects, but can open the device afresh. */
static void fork_start_child(void)
{
	if (sim.node) {
		windows_forget();
		node_forget_all();
		schedule_forget();
		null_forget();
		memset(&sim.node, 0, sizeof(sim) - offsetof(struct process, node));
		objects = 0;
	}
	stats_forget();
	fork_resume();
}

static void device_classify(struct device *device)
{
	bool iwarp = device->settings->link == LINK_IWARP;

	device->verbs.node_type = iwarp ? IBV_NODE_RNIC : IBV_NODE_CA;
	device->verbs.transport_type = iwarp ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
	if (model_has(device->settings, ROUTES_BY_GID)) {
		device->verbs.node_type = IBV_NODE_UNSPECIFIED;
		device->verbs.transport_type = IBV_TRANSPORT_UNSPECIFIED;
	}
}

static void process_init(void)
{
	settings_load(&sim.settings);
	for (unsigned i = 0; i < DEVICES; i++) {
		struct device *device = &sim.devices[i];
		struct ibv_device *verbs = &device->verbs;

		model_apply(&sim.settings.devices[i]);
		device->index = i;
		device->settings = &sim.settings.devices[i];
		device_classify(device);
		snprintf(verbs->name, sizeof(verbs->name), "sim%u", i);
		snprintf(verbs->dev_name, sizeof(verbs->dev_name), "simverbs%u", i);
		snprintf(verbs->dev_path, sizeof(verbs->dev_path),
			 "/sys/class/infiniband_verbs/simverbs%u", i);
		snprintf(verbs->ibdev_path, sizeof(verbs->ibdev_path), "%.200s/sim%u",
			 *sim.settings.sysfs_path ? sim.settings.sysfs_path
						  : "/sys/class/infiniband",
			 i);
	}
	pthread_atfork(fork_prepare, fork_resume, fork_start_child);
}

void sim_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, process_init);
}

static int node_start(void)
{
	int error;

	sim.node = node_create();
	if (!sim.node)
		return errno;
	error = thread_start();
	if (error) {
		node_forget_all();
		sim.node = nullptr;
	}
	return error;
}

void *object_new(enum object_kind kind, size_t bytes)
{
	void *object;
	int error = posix_memalign(&object, CACHE_LINE, roundup(bytes, CACHE_LINE));

	if (error)
		return fail_with(error);
	error = objects ? 0 : node_start();
	if (error) {
		free(object);
		return fail_with(error);
	}
	objects++;
	sim.alive[kind]++;
	return memset(object, 0, bytes);
}

void object_free(enum object_kind kind, void *object)
{
	free(object);
	sim.alive[kind]--;
	if (--objects)
		return;
	thread_stop();
	node_forget_all();
	sim.node = nullptr;
}

/* Goes round the table, so that a stale number stays invalid for as long as possible. */
uint32_t table_add(struct table *table, void *object)
{
	for (uint32_t tries = 1; tries < TABLE_SIZE; tries++) {
		table->last = table->last % (TABLE_SIZE - 1) + 1;
		if (!table->objects[table->last]) {
			table->objects[table->last] = object;
			return table->last;
		}
	}
	return 0;
}
