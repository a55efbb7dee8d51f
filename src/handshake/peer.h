#pragma once

#include "handshake/channel.h"
#include "resources/endpoint.h"

#include <poll.h>

/*
 * The other end, in stock's protocol or the native one. A test's flow is:
 *
 *   peer_agree, peer_exchange_addresses, [endpoint_connect], peer_confirm,
 *   for each run: [post receives], peer_begin_run, [traffic], peer_end_run,
 *   peer_finish, peer_close
 *
 * Only the main thread calls these. While a step in brackets runs on other threads, it sleeps on
 * peer_watch_fd() and calls peer_attend() first, when that is ready, and at least once a second.
 * If it is held up for longer, another thread keeps up the heartbeat.
 * A native peer's own failure becomes ours, with its reason: wrong data as such, anything else as
 * a failure of set-up before peer_confirm() has passed, and of traffic after.
 */
struct peer {
	struct channel channel;
	bool native;
	uint32_t cycle_bytes, cache_line_bytes; /* the larger of the two sides' */
	uint32_t max_reads;			/* its device's; 0 when unknown */
	bool reorders;				/* both sides can take receives out of order */
	bool wants_details;			/* it will report our counters, or our latencies */
	struct host_facts facts;

	const struct protocol *protocol;
	void *session; /* the protocol's own */
	const struct config *config;
	const struct adapters *adapters;
	struct link *links; /* every connection, in the order exchanged */
	uint32_t link_count;
	struct cm_qps *cm_qps; /* with -R */
	struct deputy *deputy; /* for a native peer */
	bool confirmed;
};

/* Heartbeats may be a second apart, so a shorter --timeout would cut off a live peer. */
#define SHORTEST_SILENCE_NS (2 * NS_PER_S)

/* What a side sent, and over how long. */
struct period {
	uint64_t messages, ns;
};

/* What the peer has said or done since the run began. */
struct peer_news {
	bool sent_all;		/* its sending is over; a stock peer has begun the next exchange */
	uint64_t total_sent;	/* with `sent_all`, from a native peer */
	bool stop;		/* its user ended an endless run */
	bool closed;		/* a stock peer's connection ended: it may have finished, or died */
	struct period reported; /* all its intervals together */
	uint32_t held_ups;	/* heartbeats that said that its main thread is held up */
};

/*
 * Over peer->channel, settles the protocol, the workload, the MTU and the GIDs, changing `config`
 * and the ports to match. A native server's `config` then describes the client's test. If that
 * needs other ports (-O), it opens `adapters` again.
 */
int peer_agree(struct peer *peer, struct config *config, struct adapters *adapters);

/* In place of peer_agree(), for a test with no control channel. The steps up to the traffic then
 * do nothing, and peer_end_run() and peer_finish() are left out. */
int peer_do_without(struct peer *peer, struct config *config, struct adapters *adapters);

/*
 * Sends each connection's `local` and fills its `remote`, in the order given. With -R it also
 * connects the QPs, and endpoint_connect() is left out.
 */
int peer_exchange_addresses(struct peer *peer, struct endpoint *endpoints, uint32_t count);

/* Returns once both sides' QPs are ready. With a native peer, both may call it again to meet. */
int peer_confirm(struct peer *peer);

/* Runs are numbered from 0 over sizes and repeats. Receives must be posted by now. */
int peer_begin_run(struct peer *peer, uint32_t index);

/*
 * With a native peer, on both sides: an instant that is just ahead, by monotonic_ns(). Both find
 * the same, to within half a round trip of the channel.
 */
int peer_agree_on_start(struct peer *peer, uint64_t *start_ns);

struct pollfd peer_watch_fd(const struct peer *peer);

/*
 * Never blocks. Takes what has arrived, sends a heartbeat if one is due, and updates `news`, which
 * the caller zeroes for each run. Fails if a native peer has failed, gone, or been silent for
 * --timeout, and if any peer's host is dead.
 */
int peer_attend(struct peer *peer, struct peer_news *news);

/* Whether the peer's next step had arrived by the last peer_attend(). */
bool peer_is_ahead(const struct peer *peer);

/* During a run. A stock peer is told nothing. */
int peer_tell_sent_all(struct peer *peer, uint64_t total_sent);
int peer_tell_interval(struct peer *peer, struct period period);
int peer_tell_stop(struct peer *peer);

/*
 * Waits for the peer to end this run too, where the protocol has a step for that: without limit
 * while it may be busy and is alive. Returns 1 if it gave `theirs` (from stock, only `sent`), 0
 * if not, or -1. After a stock client's -a, `size_bytes` says which size that was.
 */
int peer_end_run(struct peer *peer, uint32_t index, const struct measurement *ours,
		 struct measurement *theirs, uint32_t *size_bytes);

/* The closing exchange. After it, neither side needs the other's QPs. */
int peer_finish(struct peer *peer);

/* Fails, naming the peer as lost: for news.closed once it cannot mean that the peer finished. */
int peer_fail_as_lost(const struct peer *peer);

/* Tells a native peer the reason if anything has failed, and closes. Call before the endpoints'. */
void peer_close(struct peer *peer);
