/* Stock's bandwidth report: a value an exchange, in the sender's display unit. */
#include "base/failure.h"
#include "base/units.h"
#include "handshake/stock/session.h"
#include "handshake/wire.h"

#include <endian.h>

#define VALUE_BYTES 8
#define MAX_VALUES 9
#define MILLION 1e6

struct stock_report {
	uint64_t size_bytes, messages;
	double peak, average, millions_per_s;
	struct {
		double average, millions_per_s;
	} ports[2];
};

static void wire_report(struct wire *wire, struct stock_report *report, bool per_port)
{
	wire_u64(wire, &report->size_bytes);
	wire_u64(wire, &report->messages);
	wire_figure(wire, &report->peak);
	wire_figure(wire, &report->average);
	wire_figure(wire, &report->millions_per_s);
	for (size_t i = 0; per_port && i < ARRAY_LENGTH(report->ports); i++) {
		wire_figure(wire, &report->ports[i].average);
		wire_figure(wire, &report->ports[i].millions_per_s);
	}
}

static struct stock_report report_of(const struct measurement *ours, uint32_t size_bytes,
				     bool gbits)
{
	double units = size_bytes / (gbits ? GIGABIT_BYTES : (double)MIB);
	struct stock_report report = {
		.size_bytes = size_bytes,
		.messages = ours->sent.messages,
		.peak = units * ours->sent.peak_per_s,
		.average = units * ours->sent.per_s,
		.millions_per_s = ours->sent.per_s / MILLION,
	};

	for (size_t i = 0; i < ARRAY_LENGTH(report.ports); i++) {
		report.ports[i].average = units * ours->ports[i].per_s;
		report.ports[i].millions_per_s = ours->ports[i].per_s / MILLION;
	}
	return report;
}

/* The message rate has no unit, so the peer's unit need not be known. */
static void take_report(struct measurement *theirs, const struct stock_report *report)
{
	*theirs = (struct measurement){};
	theirs->sent.messages = report->messages;
	theirs->sent.per_s = report->millions_per_s * MILLION;
	for (size_t i = 0; i < ARRAY_LENGTH(report->ports); i++)
		theirs->ports[i].per_s = report->ports[i].millions_per_s * MILLION;
	if (report->average > 1 / MILLION / MILLION)
		theirs->sent.peak_per_s = theirs->sent.per_s * (report->peak / report->average);
}

int stock_report_early(struct peer *peer, uint32_t size_bytes)
{
	struct stock_session *session = peer->session;
	uint64_t value = htobe64(size_bytes);

	if (stock_open_turn(peer, &value, sizeof(value)))
		return -1;
	session->spoke_early = true;
	return 0;
}

int stock_trade_report(struct peer *peer, const struct measurement *ours,
		       struct measurement *theirs, uint32_t *size_bytes)
{
	const struct stock_session *session = peer->session;
	const struct config *config = peer->config;
	struct stock_report report = report_of(ours, *size_bytes, session->gbits);
	uint8_t out[MAX_VALUES * VALUE_BYTES], in[sizeof(out)];
	struct wire writer = wire_writer(out, sizeof(out)), reader = wire_reader(in, sizeof(in));

	wire_report(&writer, &report, config->output.per_port);
	for (size_t at = 0; at < writer.at; at += VALUE_BYTES)
		if (stock_exchange(peer, out + at, in + at, VALUE_BYTES))
			return -1;
	/* A side that sent no traffic, or was interrupted, reports whatever was in its memory. */
	if (!config_is_target(config) || config->workload.end == END_NEVER)
		return 0;
	wire_report(&reader, &report, config->output.per_port);
	if (!report.size_bytes || report.size_bytes > UINT32_MAX)
		return fail(
			STATUS_TRAFFIC,
			"%s sent something else than its results: give stock perftest the same options on both sides",
			peer_name(peer).text);
	take_report(theirs, &report);
	*size_bytes = (uint32_t)report.size_bytes;
	return 1;
}
