/* Completion channels and asynchronous events. */
#include "sim.h"

#include <poll.h>
#include <sys/eventfd.h>

enum {
	ACK_WAIT_MS = 2000
};

int event_queue_open(struct event_queue *queue)
{
	TAILQ_INIT(&queue->events);
	queue->fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
	return queue->fd < 0 ? errno : 0;
}

void event_queue_close(struct event_queue *queue)
{
	for (struct event *event = TAILQ_FIRST(&queue->events), *next; event; event = next) {
		next = TAILQ_NEXT(event, link);
		free(event);
	}
	close(queue->fd);
}

static void queue_put(struct event_queue *queue, struct event event)
{
	struct event *copy = malloc(sizeof(*copy));

	if (!copy) {
		sim_log("no memory for an event");
		return;
	}
	*copy = event;
	TAILQ_INSERT_TAIL(&queue->events, copy, link);
	eventfd_write(queue->fd, 1);
}

/* Blocks in read(), which gives the caller's signals and O_NONBLOCK their usual effect. */
static int queue_take(struct event_queue *queue, struct ibv_async_event *taken)
{
	for (uint64_t count; read(queue->fd, &count, sizeof(count)) > 0;) {
		LOCKED;
		struct event *event = TAILQ_FIRST(&queue->events);

		if (!event)
			continue;
		TAILQ_REMOVE(&queue->events, event, link);
		*taken = event->verbs;
		if (event->unacked)
			++*event->unacked;
		free(event);
		return 0;
	}
	return -1;
}

static void queue_purge(struct event_queue *queue, void *object)
{
	for (struct event *event = TAILQ_FIRST(&queue->events), *next; event; event = next) {
		uint64_t count;

		next = TAILQ_NEXT(event, link);
		if (!event->unacked || event->verbs.element.qp != object)
			continue;
		TAILQ_REMOVE(&queue->events, event, link);
		free(event);
		/* A reader that has taken the count already finds no event, and reads again. */
		(void)!preadv2(queue->fd, &(struct iovec){ &count, sizeof(count) }, 1, -1,
			       RWF_NOWAIT);
	}
}

void event_raise_port(struct context *context, enum ibv_event_type type, int port)
{
	queue_put(&context->async,
		  (struct event){ .verbs = { .element.port_num = port, .event_type = type } });
}

void event_raise(struct ibv_context *context, enum ibv_event_type type, void *object,
		 unsigned *unacked)
{
	queue_put(&context_of(context)->async,
		  (struct event){ .verbs = { .element.qp = object, .event_type = type },
				  .unacked = unacked });
}

void event_raise_completion(struct cq *cq)
{
	struct channel *channel = (struct channel *)cq->verbs.channel;

	if (channel)
		queue_put(&channel->queue, (struct event){ .verbs.element.cq = &cq->verbs,
							   .unacked = &cq->unacked });
}

int events_retire(struct ibv_context *context, struct ibv_comp_channel *channel, void *object,
		  const unsigned *unacked)
{
	for (int waited_ms = 0; *unacked; waited_ms++) {
		if (waited_ms == ACK_WAIT_MS) {
			sim_log("%u events were never acknowledged; libibverbs would hang here",
				*unacked);
			return errno = EBUSY;
		}
		sim_unlock(nullptr);
		poll(nullptr, 0, 1);
		sim_lock();
	}
	queue_purge(&context_of(context)->async, object);
	if (channel)
		queue_purge(&((struct channel *)channel)->queue, object);
	return 0;
}

EXPORT int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	return queue_take(&context_of(context)->async, event);
}

EXPORT void ibv_ack_async_event(struct ibv_async_event *event)
{
	LOCKED;

	if (event->event_type == IBV_EVENT_CQ_ERR)
		((struct cq *)event->element.cq)->unacked--;
	else if (event->event_type != IBV_EVENT_PORT_ERR)
		((struct qp *)event->element.qp)->unacked--;
}

EXPORT struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	LOCKED;
	struct channel *channel =
		call_fails(__func__) ? nullptr : object_new(OBJECT_CHANNEL, sizeof(*channel));
	int error;

	if (!channel)
		return nullptr;
	error = event_queue_open(&channel->queue);
	if (error) {
		object_free(OBJECT_CHANNEL, channel);
		return fail_with(error);
	}
	channel->verbs = (struct ibv_comp_channel){ .context = context, .fd = channel->queue.fd };
	return &channel->verbs;
}

EXPORT int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	LOCKED;

	if (channel->refcnt)
		return errno = EBUSY;
	event_queue_close(&((struct channel *)channel)->queue);
	object_free(OBJECT_CHANNEL, channel);
	return call_fails(__func__);
}

EXPORT int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	struct ibv_async_event event;

	if (data_call_fails(CALL_GET_CQ_EVENT) ||
	    queue_take(&((struct channel *)channel)->queue, &event))
		return -1;
	*cq = event.element.cq;
	*cq_context = event.element.cq->cq_context;
	return 0;
}

EXPORT void ibv_ack_cq_events(struct ibv_cq *cq, unsigned count)
{
	LOCKED;

	((struct cq *)cq)->unacked -= count;
}
