#include "handshake/native/deputy.h"

#include "base/allocate.h"
#include "base/units.h"
#include "handshake/native/link.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* More than the second between calls of peer_attend(), and less than the shortest silence. */
static const struct itimerspec overdue = { .it_value = { 1, 100 * NS_PER_MS } };
static const struct itimerspec at_once = { .it_value = { 0, 1 } };

struct deputy {
	pthread_t thread;
	pthread_mutex_t lock;
	int timer_fd;
	bool started, dismissed;
};

static void *stand_in(void *argument)
{
	struct peer *peer = argument;
	struct deputy *deputy = peer->deputy;
	struct native_session *session = peer->session;
	uint64_t expirations;

	for (bool done = false; !done;) {
		if (read(deputy->timer_fd, &expirations, sizeof(expirations)) < 0 && errno != EINTR)
			break;
		pthread_mutex_lock(&deputy->lock);
		session->held_up = true;
		done = deputy->dismissed || native_serve(peer);
		session->held_up = false;
		pthread_mutex_unlock(&deputy->lock);
	}
	return nullptr;
}

int deputy_open(struct peer *peer)
{
	struct deputy *deputy = allocate(1, sizeof(*deputy), "the heartbeat");

	if (!deputy)
		return -1;
	peer->deputy = deputy;
	deputy->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	deputy->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (deputy->timer_fd < 0)
		return fail(STATUS_SETUP, "cannot create a timer: %s", strerror(errno));
	deputy_postpone(peer);

	int error = pthread_create(&deputy->thread, nullptr, stand_in, peer);

	deputy->started = !error;
	return error ? fail(STATUS_SETUP, "cannot start a thread: %s", strerror(error)) : 0;
}

void deputy_close(struct peer *peer)
{
	struct deputy *deputy = peer->deputy;

	if (!deputy)
		return;
	if (deputy->started) {
		pthread_mutex_lock(&deputy->lock);
		deputy->dismissed = true;
		timerfd_settime(deputy->timer_fd, 0, &at_once, nullptr);
		pthread_mutex_unlock(&deputy->lock);
		pthread_join(deputy->thread, nullptr);
	}
	if (deputy->timer_fd >= 0)
		close(deputy->timer_fd);
	free(deputy);
	peer->deputy = nullptr;
}

void deputy_hold(const struct peer *peer)
{
	if (peer->deputy)
		pthread_mutex_lock(&peer->deputy->lock);
}

int deputy_release(const struct peer *peer, int result)
{
	if (peer->deputy)
		pthread_mutex_unlock(&peer->deputy->lock);
	return result;
}

void deputy_postpone(const struct peer *peer)
{
	if (peer->deputy)
		timerfd_settime(peer->deputy->timer_fd, 0, &overdue, nullptr);
}
