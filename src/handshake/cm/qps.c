#include "handshake/cm/qps.h"

#include "base/allocate.h"
#include "base/failure.h"
#include "base/wait.h"
#include "handshake/channel/address.h"
#include "handshake/channel/io.h"
#include "handshake/wire.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* More at once would overflow the queues of management datagrams, which retry only slowly. */
#define MAX_IN_PROGRESS 64

#define RETRY_PAUSE_NS (2 * NS_PER_MS)
#define TEARDOWN_NS NS_PER_S

/* Between two of ours, a request's private data is this and the link's index. */
#define REQUEST_MARKER UINT64_C(0x72646d6170657266)

static bool is_datagram(const struct peer *peer)
{
	return peer->config->workload.transport == TRANSPORT_UD;
}

static int open_id(const struct peer *peer, struct rdma_cm_id **id)
{
	return cm_id_open(id, peer->cm_qps->events, peer->config,
			  is_datagram(peer) ? RDMA_PS_UDP : RDMA_PS_TCP);
}

int cm_qps_open(struct peer *peer)
{
	struct cm_qps *qps = peer->cm_qps = allocate(1, sizeof(*qps), "rdma_cm's connections");

	if (!qps)
		return -1;
	qps->events = cm_events_open();
	if (!qps->events)
		return -1;
	if (peer_is_server(peer))
		return 0;
	if (open_id(peer, &qps->listener))
		return -1;
	if (rdma_bind_addr(qps->listener, (struct sockaddr *)&peer->channel.local) ||
	    rdma_listen(qps->listener, 0))
		return cm_fail_to("listen for the data connections");
	return 0;
}

static int fail_to_connect(const struct peer *peer, enum rdma_cm_event_type type, int status)
{
	return fail(STATUS_SETUP, "connected %u of %u QPs with %s, then %s",
		    peer->cm_qps->connected, peer->link_count, peer_name(peer).text,
		    cm_trouble(type, status).text);
}

static struct rdma_conn_param parameters_of(const struct peer *peer, const struct link *link)
{
	const struct connection *connection = link->connection;
	uint32_t reads = workload_reads(link->endpoint->plan.workload)
				 ? MIN(connection->local.outstanding_reads, RDMA_MAX_RESP_RES - 1)
				 : 0;

	return (struct rdma_conn_param){
		.responder_resources = (uint8_t)reads,
		.initiator_depth = (uint8_t)reads,
		.retry_count = peer->config->path.retry_count,
		.rnr_retry_count = peer->config->path.retry_count,
		.srq = link->endpoint->srq != nullptr,
		.qp_num = connection->qp->qp_num,
	};
}

/* The client's side */

static int start(const struct peer *peer, struct link *link)
{
	struct sockaddr_storage source = peer->channel.local;
	int error;

	if (open_id(peer, &link->id))
		return -1;
	link->id->context = link;
	address_set_port(&source, 0);
	error = cm_resolve_address(link->id, &source, &peer->channel.remote);
	return error ? fail_to_connect(peer, RDMA_CM_EVENT_ADDR_ERROR, -error) : 0;
}

static int start_more(struct peer *peer)
{
	struct cm_qps *qps = peer->cm_qps;
	/*
	 * A stock server may not be listening yet. It numbers its QPs as requests arrive, and only
	 * InfiniBand's connection manager lets us find out later which is which.
	 */
	bool in_turn = !peer->native &&
		       (!qps->connected || is_datagram(peer) || peer->adapters->devices[0].iwarp);
	uint32_t limit = MIN(peer->link_count, qps->connected + (in_turn ? 1 : MAX_IN_PROGRESS));

	for (; qps->started < limit; qps->started++)
		if (start(peer, &peer->links[qps->started]))
			return -1;
	return 0;
}

static int start_again(const struct peer *peer, struct link *link)
{
	rdma_destroy_id(link->id);
	link->id = nullptr;
	return wait_for(nullptr, 0, monotonic_ns() + RETRY_PAUSE_NS) < 0 ? -1 : start(peer, link);
}

static int request(const struct peer *peer, struct link *link)
{
	struct rdma_conn_param parameters = parameters_of(peer, link);
	uint8_t data[CM_PRIVATE_BYTES];
	struct wire wire = wire_writer(data, sizeof(data));

	wire_u64(&wire, &(uint64_t){ REQUEST_MARKER });
	wire_u32(&wire, &(uint32_t){ (uint32_t)(link - peer->links) });
	if (peer->native) {
		parameters.private_data = data;
		parameters.private_data_len = sizeof(data);
	}
	if (!rdma_connect(link->id, &parameters))
		return 0;
	return cm_was_refused_at_once(errno) ? start_again(peer, link)
					     : cm_fail_to("request a connection");
}

static int take_datagram_reply(const struct peer *peer, struct link *link,
			       const struct rdma_ud_param *reply)
{
	const struct workload *workload = &peer->config->workload;

	if (cm_qp_make_ready_for_datagrams(peer, link, &reply->ah_attr))
		return -1;
	link->connection->remote_qkey = reply->qkey;
	if (!peer->native && (workload->latency || workload->bidirectional))
		return cm_qp_introduce(peer, link, reply->qp_num);
	return 0;
}

static int advance_client(struct peer *peer, const struct rdma_cm_event *event)
{
	struct link *link = event->id->context;
	int error;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		error = cm_resolve_route(link->id);
		return error ? fail_to_connect(peer, RDMA_CM_EVENT_ROUTE_ERROR, -error) : 0;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return request(peer, link);
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		peer->cm_qps->connected++;
		if (cm_qp_make_ready(peer, link, &event->param.conn))
			return -1;
		return rdma_establish(link->id) ? cm_fail_to("complete a connection") : 0;
	case RDMA_CM_EVENT_ESTABLISHED: /* without a response first: UD and iWARP */
		peer->cm_qps->connected++;
		return is_datagram(peer) ? take_datagram_reply(peer, link, &event->param.ud) : 0;
	case RDMA_CM_EVENT_REJECTED:
	case RDMA_CM_EVENT_UNREACHABLE:
		return start_again(peer, link);
	default:
		return fail_to_connect(peer, event->event, event->status);
	}
}

/* The server's side */

/* Stock's requests bear no index, but a datagram's that is sent again has the same port. */
static uint32_t index_for_stock(const struct peer *peer, const struct sockaddr_storage *from)
{
	uint32_t started = peer->cm_qps->started;

	for (uint32_t i = 0; is_datagram(peer) && i < started; i++)
		if (address_port(&peer->links[i].id->route.addr.dst_storage) == address_port(from))
			return i;
	return started;
}

/* nullptr for a request that is none of our client's, such as the next client's first. */
static struct link *link_requested(const struct peer *peer, const struct cm_event *taken)
{
	const struct sockaddr_storage *from = &taken->event.id->route.addr.dst_storage;
	struct wire wire = wire_reader(taken->private_data, sizeof(taken->private_data));
	uint64_t marker = REQUEST_MARKER;
	uint32_t index = 0;

	if (peer->native) {
		wire_u64(&wire, &marker);
		wire_u32(&wire, &index);
	} else {
		index = index_for_stock(peer, from);
	}
	if (marker != REQUEST_MARKER || index >= peer->link_count ||
	    (peer->links[index].id && !is_datagram(peer)) ||
	    !address_same_host(from, &peer->channel.remote))
		return nullptr;
	return &peer->links[index];
}

static int make_ready(struct peer *peer, struct link *link, const struct rdma_conn_param *offered)
{
	peer->cm_qps->started++;
	if (!is_datagram(peer))
		return cm_qp_make_ready(peer, link, offered);
	/* The way back is that of the control connection. No further event follows. */
	peer->cm_qps->connected++;
	return cm_qp_make_ready_for_datagrams(peer, link, &peer->channel.path);
}

static int answer(struct peer *peer, const struct cm_event *taken)
{
	const struct rdma_conn_param *offered = &taken->event.param.conn;
	struct link *link = link_requested(peer, taken);
	struct rdma_conn_param parameters;
	struct rdma_cm_id *earlier;

	if (!link) {
		cm_refuse(taken->event.id);
		return 0;
	}
	/* The kernel forgets a datagram request that it has answered, though the answer be lost. */
	earlier = link->id;
	link->id = taken->event.id;
	if (earlier)
		rdma_destroy_id(earlier);
	else if (make_ready(peer, link, offered))
		return -1;
	parameters = parameters_of(peer, link);
	parameters.responder_resources =
		MIN(parameters.responder_resources, offered->responder_resources);
	parameters.initiator_depth = MIN(parameters.initiator_depth, offered->initiator_depth);
	return rdma_accept(link->id, &parameters) ? cm_fail_to("accept a connection") : 0;
}

static int advance_server(struct peer *peer, const struct cm_event *taken)
{
	if (taken->event.event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return answer(peer, taken);
	if (taken->event.event != RDMA_CM_EVENT_ESTABLISHED)
		return fail_to_connect(peer, taken->event.event, taken->event.status);
	peer->cm_qps->connected++;
	return 0;
}

/* Both sides */

/* Sleeps for a second at most. */
static int wait_for_news(const struct peer *peer, uint64_t deadline_ns)
{
	struct pollfd fds[] = { { .fd = peer->cm_qps->events->fd, .events = POLLIN },
				peer_watch_fd(peer) };
	uint64_t tick_ns = monotonic_ns() + NS_PER_S;

	return wait_for(fds, ARRAY_LENGTH(fds), MIN(deadline_ns, tick_ns)) < 0 ? -1 : 0;
}

/* The control connection goes first: it may say why the peer is turning our requests down. */
static int attend(struct peer *peer)
{
	struct peer_news news = {};

	if (peer_attend(peer, &news))
		return -1;
	return news.closed ? peer_fail_as_lost(peer) : 0;
}

static int advance(struct peer *peer, uint64_t deadline_ns)
{
	struct cm_event taken;
	int result;

	if (peer_is_server(peer) && start_more(peer))
		return -1;
	result = cm_events_take(peer->cm_qps->events, &taken);
	if (result <= 0)
		return result ? -1 : wait_for_news(peer, deadline_ns);
	return peer_is_server(peer) ? advance_client(peer, &taken.event)
				    : advance_server(peer, &taken);
}

/* Nothing acknowledges a datagram's reply, so only the client's next step shows that all came. */
static int answer_repeats(struct peer *peer, uint64_t deadline_ns)
{
	while (monotonic_ns() < deadline_ns) {
		if (attend(peer))
			return -1;
		if (peer_is_ahead(peer))
			return 0;
		if (advance(peer, deadline_ns))
			return -1;
	}
	return 0;
}

int cm_qps_connect(struct peer *peer, uint64_t patience_ns)
{
	struct cm_qps *qps = peer->cm_qps;

	while (qps->connected < peer->link_count) {
		uint64_t deadline_ns = monotonic_ns() + patience_ns;

		for (uint32_t before = qps->connected; qps->connected == before;) {
			if (monotonic_ns() >= deadline_ns)
				return fail(
					STATUS_SETUP,
					"rdma_cm connected only %u of %u QPs with %s within --timeout: does it have -R too, and the same -q and -c?",
					before, peer->link_count, peer_name(peer).text);
			if (attend(peer) || advance(peer, deadline_ns))
				return -1;
		}
	}
	if (qps->listener && is_datagram(peer) &&
	    answer_repeats(peer, monotonic_ns() + patience_ns))
		return -1;
	if (qps->listener)
		rdma_destroy_id(qps->listener);
	qps->listener = nullptr;
	return 0;
}

/* Some releases of stock wait for us to disconnect; its answer shows that it has heard us. */
static void disconnect_from_stock(struct peer *peer)
{
	uint64_t deadline_ns = monotonic_ns() + TEARDOWN_NS;
	uint32_t left = peer->link_count;
	struct cm_event taken;

	for (uint32_t i = 0; i < peer->link_count; i++)
		rdma_disconnect(peer->links[i].id);
	while (left && peer->channel.state == CHANNEL_OPEN && monotonic_ns() < deadline_ns) {
		int result = cm_events_take(peer->cm_qps->events, &taken);

		if (result > 0)
			left -= taken.event.event == RDMA_CM_EVENT_DISCONNECTED;
		else if (result || wait_for_news(peer, deadline_ns) || channel_pump(&peer->channel))
			return;
	}
}

void cm_qps_close(struct peer *peer)
{
	struct cm_qps *qps = peer->cm_qps;

	if (!qps)
		return;
	if (!peer->native && peer->confirmed && !is_datagram(peer))
		disconnect_from_stock(peer);
	for (uint32_t i = 0; i < peer->link_count; i++)
		if (peer->links[i].id)
			rdma_destroy_id(peer->links[i].id);
	if (qps->listener)
		rdma_destroy_id(qps->listener);
	if (qps->events)
		rdma_destroy_event_channel(qps->events);
	free(qps);
	peer->cm_qps = nullptr;
}
