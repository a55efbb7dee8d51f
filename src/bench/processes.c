#include "bench/processes.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "bench/bench.h"
#include "trace/recorder.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int partner_fork(struct partner *partner)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail(STATUS_SETUP, "cannot create a socket pair: %s", strerror(errno));

	pid_t child = fork();

	if (child < 0) {
		fail(STATUS_SETUP, "cannot start a process: %s", strerror(errno));
		close(ends[0]);
		close(ends[1]);
		return -1;
	}
	*partner = (struct partner){ .open = true, .child = child, .fd = ends[child != 0] };
	close(ends[child == 0]);
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGTERM);
	return 0;
}

int partner_reap(struct partner *partner, uint64_t deadline_ns)
{
	struct pollfd gone = { .fd = partner->fd };
	int status = 0;

	shutdown(partner->fd, SHUT_WR);
	if (wait_for(&gone, 1, deadline_ns) <= 0)
		kill(partner->child, SIGKILL);
	waitpid(partner->child, &status, 0);
	close(partner->fd);
	partner->open = false;
	return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL + WTERMSIG(status);
}

void partner_close(struct partner *partner, uint64_t timeout_ns)
{
	/* A child leaves its end to be closed by its exit, which is what the parent waits for. */
	if (!partner->open || !partner->child)
		return;

	int status = partner_reap(partner, monotonic_ns() + timeout_ns);

	if (status && !failure_status())
		fail(status < STATUS_SIGNAL ? status : STATUS_TRAFFIC,
		     "the other end of --loopback ended with status %d", status);
}

static void tell_partner(const struct partner *partner, uint16_t port)
{
	if (partner->open)
		send(partner->fd, &port, sizeof(port), MSG_NOSIGNAL);
}

int partner_await_port(const struct partner *partner, uint16_t *port)
{
	struct pollfd told = { .fd = partner->fd, .events = POLLIN };

	if (wait_for(&told, 1, NO_DEADLINE) < 0)
		return -1;
	if (read(partner->fd, port, sizeof(*port)) != sizeof(*port))
		return fail(STATUS_SETUP, "the process that was to listen for a client has ended");
	return 0;
}

int accept_one_client(struct bench *bench)
{
	const struct partner *partner = &bench->partner;
	struct listener listener = {};
	int result = listener_open(&listener, &bench->config);

	if (!result && !bench->config.control.loopback)
		result = report_waiting(&bench->report, listener.port);
	if (!result) {
		tell_partner(partner, listener.port);
		result = listener_accept(&listener, &bench->peer.channel,
					 partner->open ? partner->fd : -1);
	}
	if (!result && bench->config.serving.keep_serving)
		tell_partner(partner, listener.port);
	listener_close(&listener);
	/* A parent that gave up has said why. */
	if (result > 0 && partner->child)
		fail(STATUS_SETUP, "the other end of --loopback has ended");
	return result ? -1 : 0;
}

static void become_silent_end(struct bench *bench)
{
	struct config *config = &bench->config;

	log_set_name("the other end");
	config->output =
		(struct output_config){ .silent = true, .interval_ns = config->output.interval_ns };
	config->device.counters = nullptr;
	/* Two ends in the same bytes of a file would overwrite each other's messages. */
	if (config->memory.kind == MEMORY_FILE)
		config->memory.kind = MEMORY_HOST;
	config->trace.path = nullptr;
	trace_abandon();
}

/* The process that the user started drives the test, so with --reversed it is the one to listen. */
static int reach_own_host(struct bench *bench)
{
	struct control_config *control = &bench->config.control;

	adapters_close(&bench->adapters);
	if (partner_fork(&bench->partner))
		return -1;
	if (!bench->partner.child)
		become_silent_end(bench);
	if ((bench->partner.child != 0) == bench->config.workload.reversed) {
		control->host = nullptr;
		return accept_one_client(bench);
	}
	if (partner_await_port(&bench->partner, &control->port))
		return -1;
	return channel_connect(&bench->peer.channel, &bench->config);
}

int processes_reach_peer(struct bench *bench)
{
	const struct config *config = &bench->config;

	if (config->control.loopback)
		return reach_own_host(bench);
	if (config->control.host)
		return channel_connect(&bench->peer.channel, config);
	return config->serving.keep_serving ? serve_clients(bench) : accept_one_client(bench);
}
