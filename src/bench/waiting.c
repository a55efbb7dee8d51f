#include "bench/waiting.h"

#include "base/failure.h"
#include "base/units.h"
#include "bench/diagnosis.h"

#include <sys/eventfd.h>

#define HEARTBEAT_NS NS_PER_S

uint64_t watch_next_heartbeat_ns(const struct bench *bench)
{
	return monotonic_ns() + MIN(HEARTBEAT_NS, bench->config.control.timeout_ns / 4);
}

int watch_sleep(struct bench *bench, uint64_t wake_ns)
{
	struct pollfd fds[2 + MAX_DEVICES] = { { .fd = bench->crew.notice_fd, .events = POLLIN },
					       peer_watch_fd(&bench->peer) };
	struct pollfd *events = fds + 2;
	int signal_number = 0;
	eventfd_t notices;

	for (uint32_t i = 0; i < bench->adapters.count; i++)
		events[i] = (struct pollfd){ .fd = bench->adapters.devices[i].context->async_fd,
					     .events = POLLIN };

	int ready = wait_for_or_signal(fds, 2 + bench->adapters.count, wake_ns, &signal_number);

	if (ready < 0)
		return ready == WAIT_SIGNALLED ? signal_number : -1;
	if (fds[0].revents)
		eventfd_read(fds[0].fd, &notices);
	for (uint32_t i = 0; i < bench->adapters.count; i++)
		if (events[i].revents && device_take_events(&bench->adapters.devices[i]))
			return -1;
	return 0;
}

int watch_setup(struct bench *bench, int (*task)(struct worker *worker))
{
	struct crew *crew = &bench->crew;
	struct peer_news news = {};
	int result = 0;

	for (uint32_t i = 0; !result && i < crew->count; i++)
		result = worker_start(&crew->workers[i], task);
	while (!result && crew_is_busy(crew)) {
		result = peer_attend(&bench->peer, &news);
		if (!result)
			result = news.closed ? peer_fail_as_lost(&bench->peer)
					     : watch_sleep(bench, watch_next_heartbeat_ns(bench));
	}
	if (result > 0)
		fail_by_signal(result);
	crew_join(crew);
	if (result)
		return -1;
	return crew_failed_worker(crew)
		       ? diagnose_fault(bench, crew_failed_worker(crew), STATUS_SETUP)
		       : 0;
}
