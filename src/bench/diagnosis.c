#include "bench/diagnosis.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "resources/gid.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A peer that fails says why before its QPs go, but the network may deliver the two either way. */
#define PEER_REASON_NS (100 * NS_PER_MS)

static const char *completion_cause(enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_RETRY_EXC_ERR:
		return "the peer's QP did not answer";
	case IBV_WC_RNR_RETRY_EXC_ERR:
		return "the peer had no receive posted";
	case IBV_WC_REM_ACCESS_ERR:
		return "the peer's buffer is too small, or not open to this verb";
	case IBV_WC_REM_INV_REQ_ERR:
		return "the peer's QP does not take this verb, size or number of reads";
	case IBV_WC_LOC_LEN_ERR:
		return "the message is larger than the receive or than the path allows";
	case IBV_WC_LOC_PROT_ERR:
		return "the device could not reach our own buffer";
	case IBV_WC_REM_OP_ERR:
		return "the peer's device could not reach its buffer";
	case IBV_WC_WR_FLUSH_ERR:
		return "the QP had left the ready state";
	default:
		return "the device refused it";
	}
}

static int hear_peer(struct peer *peer)
{
	uint64_t deadline_ns = monotonic_ns() + PEER_REASON_NS;
	struct peer_news news = {};
	struct pollfd channel;

	do {
		if (peer_attend(peer, &news))
			return -1;
		if (news.closed)
			return peer_fail_as_lost(peer);
		channel = peer_watch_fd(peer);
	} while (wait_for(&channel, 1, deadline_ns) > 0 && monotonic_ns() < deadline_ns);
	return failure_status() ? -1 : 0;
}

/* On a lossy transport, a stream's requests complete whether or not they arrive. */
static bool has_got_through(const struct lane *lane)
{
	const struct workload *workload = lane->endpoint->plan.workload;

	return lane->receiver.received ||
	       (lane->sender.meter.last.messages &&
		(workload->latency || !transport_is_lossy(workload->transport)));
}

void diagnose_path(const struct bench *bench, const struct worker *worker, uint32_t index)
{
	const struct connection *connection = &worker->endpoint->connections[index];

	if (!bench->alone && !(bench->crew.seen_bytes_per_s > 0) && !has_got_through(&worker->lane))
		gid_explain(connection->port, &connection->remote);
}

static void hint_at_mismatch(const struct bench *bench)
{
	if (bench->alone)
		log_hint(
			"frames may have been lost, or the other side has stopped or has other addresses");
	else if (!bench->peer.native)
		log_hint(
			"the peer is stock perftest, which must be given the same test and options");
}

static int diagnose_completion(struct bench *bench, const struct worker *worker, const char *qp)
{
	const struct fault *fault = &worker->lane.fault;

	if (adapters_check_ports(&bench->adapters) || hear_peer(&bench->peer))
		return -1;
	for (uint32_t i = 0; i < bench->adapters.count; i++)
		if (fault->status == IBV_WC_WR_FLUSH_ERR &&
		    device_take_events(&bench->adapters.devices[i]))
			return -1;
	fail(STATUS_TRAFFIC, "a %s on %s failed: %s (%s, status %d, vendor status %#x)",
	     fault->kind == FAULT_SEND ? "request" : "receive", qp, completion_cause(fault->status),
	     ibv_wc_status_str(fault->status), (int)fault->status, fault->vendor_status);
	if (fault->status == IBV_WC_RETRY_EXC_ERR)
		diagnose_path(bench, worker, fault->connection);
	else if (fault->status == IBV_WC_REM_ACCESS_ERR ||
		 fault->status == IBV_WC_REM_INV_REQ_ERR || fault->status == IBV_WC_LOC_LEN_ERR)
		hint_at_mismatch(bench);
	return -1;
}

int diagnose_fault(struct bench *bench, const struct worker *worker, int status)
{
	const struct fault *fault = &worker->lane.fault;
	char qp[48];

	if (fault->kind == FAULT_NONE || fault->kind == FAULT_RECORDED)
		return -1;
	snprintf(qp, sizeof(qp), "QP %u (QPN %#x)", worker->plan.first_index + fault->connection,
		 worker->endpoint->connections[fault->connection].local.qpn);
	switch (fault->kind) {
	case FAULT_CALL:
		if (adapters_check_ports(&bench->adapters))
			return -1;
		return fail(status, "%s failed: %s", fault->call, strerror(fault->error));
	case FAULT_LENGTH:
		fail(bench->config.workload.validate ? STATUS_DATA : STATUS_TRAFFIC,
		     "a message on %s has %" PRIu64 " bytes, not %" PRIu64, qp, fault->found,
		     fault->expected);
		hint_at_mismatch(bench);
		return -1;
	case FAULT_BYTE:
		return fail(STATUS_DATA,
			    "wrong data in message %" PRIu64 " on %s at offset %" PRIu64
			    ": found 0x%02" PRIx64 ", expected 0x%02" PRIx64,
			    fault->message + 1, qp, fault->offset, fault->found, fault->expected);
	case FAULT_IMMEDIATE:
	case FAULT_ATOMIC:
		return fail(STATUS_DATA,
			    "wrong %s message %" PRIu64 " on %s: found %#" PRIx64
			    ", expected %#" PRIx64,
			    fault->kind == FAULT_ATOMIC ? "value returned by" : "immediate data in",
			    fault->message + 1, qp, fault->found, fault->expected);
	default:
		return diagnose_completion(bench, worker, qp);
	}
}

/* Stock, having lost some of our messages too, waits for them and never says that it has done. */
static bool both_wait_for_lost(const struct bench *bench)
{
	const struct workload *workload = &bench->config.workload;

	return workload->bidirectional && workload->end == END_BY_COUNT &&
	       workload_counts_loss(workload) && crew_has_sent_all(&bench->crew);
}

int diagnose_stall(struct bench *bench, const struct stall *stall)
{
	const struct workload *workload = &bench->config.workload;
	const struct worker *worker = stall->worker;
	bool moved = has_got_through(&worker->lane);
	bool met_stock = moved && !bench->peer.native && !bench->alone;

	if (adapters_check_ports(&bench->adapters))
		return -1;
	fail(STATUS_TRAFFIC, "no progress for %.1f s (%s): %s on %s",
	     seconds_from_ns(stall->waited_ns),
	     stall->until_end ? "until the end of --duration" : "--timeout",
	     stall->sending ? (moved ? "requests stopped completing" : "no request has completed")
			    : (moved ? "messages from the peer stopped arriving"
				     : "nothing arrived from the peer"),
	     worker->plan.device->name);
	diagnose_path(bench, worker, 0);
	if (met_stock && workload_is_ping_pong(workload) && transport_is_lossy(workload->transport))
		log_hint("a message may have been lost, and stock perftest never sends one again");
	else if (met_stock && !stall->sending && both_wait_for_lost(bench))
		log_hint(
			"%" PRIu64 " of %" PRIu64
			" messages from the peer arrived; stock perftest does not finish if it has lost any of ours",
			crew_totals(&bench->crew).received, workload->iterations * workload->qps);
	else
		hint_at_mismatch(bench);
	return -1;
}
