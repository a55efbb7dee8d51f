/* --keep-serving: a process for each client, so that no client can harm the server or another. */
#include "bench/processes.h"

#include "base/allocate.h"
#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "bench/bench.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

/* For a process to notice that its client was killed. */
#define NOTICE_NS (100 * NS_PER_MS)

struct server {
	struct listener listener;
	int departures; /* an epoll descriptor over the children's sockets */
	uint32_t capacity, serving;
	struct partner *children;
};

static void reap_departed(struct server *server)
{
	struct epoll_event departure;

	while (epoll_wait(server->departures, &departure, 1, 0) > 0) {
		struct partner *child = departure.data.ptr;

		epoll_ctl(server->departures, EPOLL_CTL_DEL, child->fd, nullptr);
		partner_reap(child, NO_DEADLINE);
		server->serving--;
	}
}

void processes_announce_leaving(const struct bench *bench)
{
	const struct config *config = &bench->config;

	if (config->serving.keep_serving && !config->control.over_rdma_cm && bench->partner.open)
		send(bench->partner.fd, "", 1, MSG_NOSIGNAL);
}

/* A client can end, and the next arrive, while the first's process still releases its queues. */
static void await_room(struct server *server, uint64_t timeout_ns)
{
	struct pollfd leaving[WAIT_MAX_FDS], gone = { .fd = server->departures, .events = POLLIN };

	for (uint32_t i = 0; i < server->capacity; i++)
		leaving[i] = (struct pollfd){ .fd = server->children[i].fd, .events = POLLIN };
	if (wait_for(leaving, server->capacity, monotonic_ns() + NOTICE_NS) > 0)
		wait_for(&gone, 1, monotonic_ns() + timeout_ns / 2);
	reap_departed(server);
}

/* Returns true in the child. What fails here fails this client only. */
static bool hand_over(struct server *server, struct bench *bench)
{
	struct partner *child = server->children;

	if (server->serving == server->capacity)
		await_room(server, bench->config.control.timeout_ns);
	if (server->serving == server->capacity) {
		fail(STATUS_SETUP, "the server already has %u clients, which is its --max-clients",
		     server->capacity);
	} else {
		while (child->open)
			child++;
		if (!failure_status() && !partner_fork(child) && !child->child) {
			bench->partner = *child;
			return true;
		}
	}
	if (failure_status()) {
		peer_close(&bench->peer);
		if (failure_status() < STATUS_SIGNAL)
			failure_clear();
		return false;
	}
	channel_close(&bench->peer.channel);
	server->serving++;

	struct epoll_event departure = { .data.ptr = child };

	if (epoll_ctl(server->departures, EPOLL_CTL_ADD, child->fd, &departure))
		fail(STATUS_SETUP, "cannot watch a client's process: %s", strerror(errno));
	return false;
}

static void close_server(struct server *server, bool in_child, uint64_t timeout_ns)
{
	uint64_t deadline_ns = monotonic_ns() + timeout_ns;

	listener_close(&server->listener);
	for (uint32_t i = 0; server->children && i < server->capacity; i++) {
		struct partner *child = &server->children[i];

		if (!child->open || !child->child)
			continue;
		if (in_child) {
			close(child->fd);
			continue;
		}
		kill(child->child, SIGTERM);
		partner_reap(child, deadline_ns);
	}
	free(server->children);
	if (server->departures >= 0)
		close(server->departures);
}

static int serve_together(struct bench *bench)
{
	struct server server = { .capacity = bench->config.serving.max_clients,
				 .departures = epoll_create1(EPOLL_CLOEXEC) };
	bool in_child = false;

	if (server.departures < 0)
		fail(STATUS_SETUP, "cannot watch the clients' processes: %s", strerror(errno));
	else if ((server.children = allocate(server.capacity, sizeof(struct partner), "clients")) &&
		 !listener_open(&server.listener, &bench->config))
		report_waiting(&bench->report, server.listener.port);
	while (!in_child && !failure_status()) {
		int woken =
			listener_accept(&server.listener, &bench->peer.channel, server.departures);

		reap_departed(&server);
		if (!woken)
			in_child = hand_over(&server, bench);
	}
	close_server(&server, in_child, bench->config.control.timeout_ns);
	return in_child ? 0 : -1;
}

/* An rdma_cm listener does not survive a fork, so each process listens for itself. */
static int serve_in_turn(struct bench *bench)
{
	struct control_config *control = &bench->config.control;
	struct partner *partner = &bench->partner;

	while (!failure_status() && !partner_fork(partner)) {
		struct pollfd gone = { .fd = partner->fd };
		uint16_t again;

		if (!partner->child)
			return accept_one_client(bench);
		if (partner_await_port(partner, &control->port) ||
		    partner_await_port(partner, &again) || wait_for(&gone, 1, NO_DEADLINE) < 0)
			kill(partner->child, SIGTERM);
		partner_reap(partner, monotonic_ns() + control->timeout_ns);
	}
	return -1;
}

int serve_clients(struct bench *bench)
{
	pid_t server = getpid();

	adapters_close(&bench->adapters);

	int result =
		bench->config.control.over_rdma_cm ? serve_in_turn(bench) : serve_together(bench);

	/* The server itself ran no test, and must not replace the last client's results. */
	if (getpid() == server)
		bench->config.output.silent = true;
	return result;
}
