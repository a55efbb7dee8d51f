/*
 * Finding other processes. A slot is a name in the abstract socket namespace and a node is a memfd,
 * so both vanish with their process. The socket only gives away its owner's pid; the kernel lets
 * no other user open that process's descriptors or memory.
 */
#include "sim.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#define FILE_NAME "rdmaperf-sim"
#define NODE_BYTES (sizeof(struct node) + ARENA_BYTES)
#define LAYOUT (sizeof(struct node) << 16 ^ sizeof(struct shared_qp) ^ offsetof(struct node, ports))

struct mapping {
	struct node *node;
	struct mapping *older; /* dead, but QPs may still point at it */
};

static struct {
	struct mapping *mappings[NODE_SLOTS];
	int file, listener;
} nodes = { .file = -1, .listener = -1 };

static socklen_t slot_address(uint32_t slot, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, FILE_NAME "/%u/%s/%u",
			geteuid(), sim.settings.fabric, slot);
}

/* Starts from the pid, so that a dead process's QP numbers are not soon used again. */
static uint32_t slot_claim(void)
{
	nodes.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	for (uint32_t i = 0; nodes.listener >= 0 && i < NODE_SLOTS - 1; i++) {
		uint32_t slot = 1 + (getpid() + i) % (NODE_SLOTS - 1);
		struct sockaddr_un address;
		socklen_t length = slot_address(slot, &address);

		if (!bind(nodes.listener, (struct sockaddr *)&address, length))
			return listen(nodes.listener, SOMAXCONN) ? 0 : slot;
	}
	if (errno == EADDRINUSE)
		sim_log("a fabric holds at most %d processes", NODE_SLOTS - 1);
	return 0;
}

static pid_t slot_owner(uint32_t slot)
{
	struct sockaddr_un address;
	socklen_t length = slot_address(slot, &address);
	struct ucred owner = {};
	socklen_t owner_length = sizeof(owner);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return 0;
	if (!connect(fd, (struct sockaddr *)&address, length))
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &owner, &owner_length);
	close(fd);
	return owner.uid == geteuid() ? owner.pid : 0;
}

static int file_open(pid_t pid)
{
	char path[32];
	DIR *directory;
	int fd = -1;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	directory = opendir(path);
	if (!directory)
		return -1;

	int parent = dirfd(directory);

	for (struct dirent *entry; parent >= 0 && fd < 0 && (entry = readdir(directory));) {
		char target[64] = "";

		if (readlinkat(parent, entry->d_name, target, sizeof(target) - 1) > 0 &&
		    !strcmp(target, "/memfd:" FILE_NAME " (deleted)"))
			fd = openat(parent, entry->d_name, O_RDWR | O_CLOEXEC);
	}
	closedir(directory);
	return fd;
}

static struct node *file_map(int fd)
{
	void *node = mmap(nullptr, NODE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE,
			  fd, 0);

	if (node == MAP_FAILED)
		return nullptr;
	madvise(node, NODE_BYTES, MADV_DONTDUMP);
	return node;
}

/* Unmaps the node on failure. */
static bool mapping_add(struct node *node, uint32_t slot)
{
	struct mapping *mapping = slot ? malloc(sizeof(*mapping)) : nullptr;

	if (!mapping) {
		munmap(node, NODE_BYTES);
		return false;
	}
	*mapping = (struct mapping){ node, nodes.mappings[slot] };
	nodes.mappings[slot] = mapping;
	return true;
}

static void node_init(struct node *node)
{
	pthread_mutexattr_t robust;

	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&node->life, &robust);
	pthread_mutex_init(&node->ingress, &robust);
	pthread_mutexattr_destroy(&robust);
	node->layout = LAYOUT;
	node->pid = getpid();
	for (int device = 0; device < DEVICES; device++) {
		node->devices[device] = sim.settings.devices[device];
		for (int port = 0; port < PORTS; port++)
			node->ports[device][port].down = node->devices[device].port_down[port];
	}
	node->gone = true; /* until the device thread holds `life` */
}

struct node *node_create(void)
{
	struct node *node = nullptr;
	int error;

	nodes.file = memfd_create(FILE_NAME, MFD_CLOEXEC);
	if (nodes.file >= 0 && !ftruncate(nodes.file, NODE_BYTES))
		node = file_map(nodes.file);
	if (node) {
		node_init(node);
		node->slot = slot_claim();
		if (mapping_add(node, node->slot)) {
			/* Under Yama only ancestors could copy to us. Other users still cannot. */
			prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
			return node;
		}
	}
	error = errno;
	node_forget_all();
	return fail_with(error);
}

void node_forget_all(void)
{
	for (int slot = 0; slot < NODE_SLOTS; slot++) {
		for (struct mapping *mapping = nodes.mappings[slot], *older; mapping;
		     mapping = older) {
			older = mapping->older;
			munmap(mapping->node, NODE_BYTES);
			free(mapping);
		}
	}
	if (nodes.listener >= 0)
		close(nodes.listener);
	if (nodes.file >= 0)
		close(nodes.file);
	memset(&nodes, 0, sizeof(nodes));
	nodes.file = nodes.listener = -1;
}

bool node_is_alive(struct node *node)
{
	int error;

	if (node == sim.node)
		return true;
	if (node->gone)
		return false;
	error = pthread_mutex_trylock(&node->life);
	if (error == EBUSY)
		return true;
	node->gone = true;
	if (!error || error == EOWNERDEAD)
		pthread_mutex_unlock(&node->life);
	return false;
}

struct node *node_find(uint32_t slot)
{
	struct node *node;
	pid_t pid;
	int fd;

	if (!slot || slot >= NODE_SLOTS)
		return nullptr;
	if (nodes.mappings[slot] && node_is_alive(nodes.mappings[slot]->node))
		return nodes.mappings[slot]->node;
	pid = slot_owner(slot);
	fd = pid ? file_open(pid) : -1;
	if (fd < 0)
		return nullptr;
	node = lseek(fd, 0, SEEK_END) == NODE_BYTES ? file_map(fd) : nullptr;
	close(fd);
	if (!node)
		return nullptr;
	if (node->layout != LAYOUT || node->slot != slot || !node_is_alive(node)) {
		munmap(node, NODE_BYTES);
		return nullptr;
	}
	if (!mapping_add(node, slot))
		return nullptr;
	node_ring(node); /* to have it clear our connection from its backlog */
	return node;
}

void node_ring(struct node *node)
{
	node->doorbell++;
	syscall(SYS_futex, &node->doorbell, FUTEX_WAKE, 1, nullptr, nullptr, 0);
}

void node_wait(struct node *self, uint32_t seen, uint64_t deadline_ns)
{
	struct timespec deadline = { deadline_ns / NS_PER_S, deadline_ns % NS_PER_S };

	if (deadline_ns == NEVER)
		for (int fd; (fd = accept4(nodes.listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;)
			close(fd);
	syscall(SYS_futex, &self->doorbell, FUTEX_WAIT_BITSET, seen,
		deadline_ns == NEVER ? nullptr : &deadline, nullptr, FUTEX_BITSET_MATCH_ANY);
}

/* An object has at most two notices waiting, so the ring cannot fill. */
void node_notify(struct node *node, enum notice_kind kind, uint32_t index)
{
	node->notices[node->notices_head % NOTICES] = (struct notice){ kind, index };
	node->notices_head++;
	node_ring(node);
}

bool node_map(uint64_t offset, void *address, size_t bytes)
{
	return mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
		    nodes.file, ARENA_START + offset) != MAP_FAILED;
}
