#include "options/table.h"

#include "base/compiler.h"
#include "base/units.h"

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "rate_limit", .argument = "RATE", .type = &value_decimal, DRAFT(rate),
	  .min = 1e-9, .max = 1e12, .tests = STREAM_TESTS, .scope = SCOPE_INHERITED,
	  .help = "Send no faster than this, in --rate_units" },
	{ .name = "rate_units", .argument = "UNIT", DRAFT(rate_unit),
	  CHOICES({ "g", RATE_IN_GBITS }, { "M", RATE_IN_MIB }, { "p", RATE_IN_MESSAGES }),
	  .preset = "g", .tests = STREAM_TESTS, .scope = SCOPE_INHERITED, .follows = "rate_limit",
	  .help = "g for Gb/s, M for MiB/s, or p for messages a second" },
	{ .name = "rate_limit_type", .argument = "TYPE", CONFIG(pacing.kind),
	  CHOICES({ "HW", PACING_HARDWARE }, { "SW", PACING_SOFTWARE }, { "PP", PACING_PACKET }),
	  .default_words = "HW for one QP where it can give the rate, otherwise SW",
	  .tests = STREAM_TESTS, .scope = SCOPE_INHERITED, .follows = "rate_limit",
	  .help = "What holds the rate: HW the QP's static rate, SW the sending loop, or PP packet pacing" },
	{ .name = "burst_size", .argument = "N", INTEGER(pacing.burst, 0, INT32_MAX),
	  .tests = STREAM_TESTS, .scope = SCOPE_INHERITED, .follows = "rate_limit",
	  .help = "Messages to send back to back between pauses" },
	{ .name = "typical_pkt_size", .argument = "SIZE", .type = &value_size,
	  CONFIG(pacing.typical_packet_bytes), .max = 65535, .tests = TEST_BIT(TEST_RAW_BW),
	  .help = "Packet size that packet pacing should expect" },
};
/* clang-format on */

static void resolve(struct draft *draft)
{
	struct config *config = &draft->config;
	struct pacing_config *pacing = &config->pacing;
	bool unlimited = draft->rate == 0;
	bool in_messages = draft->rate_unit == RATE_IN_MESSAGES;

	drop_if(draft, "rate_units", unlimited, "has no effect without --rate_limit");
	drop_if(draft, "rate_limit_type", unlimited, "has no effect without --rate_limit");
	yield_if(draft, "burst_size",
		 unlimited && pacing->burst && config->workload.test != TEST_RAW_BURST_LAT,
		 "needs --rate_limit");
	refuse_if(draft, "typical_pkt_size",
		  pacing->typical_packet_bytes && pacing->kind != PACING_PACKET,
		  "needs --rate_limit_type=PP");
	refuse_if(draft, "rate_limit_type", pacing->kind != PACING_SOFTWARE && in_messages,
		  "must be SW for a rate in messages a second");
	refuse_if(draft, "rate_limit_type",
		  pacing->kind == PACING_PACKET && !test_is_raw(config->workload.test),
		  "PP is for raw Ethernet");
	yield_if(draft, "rate_limit_type",
		 pacing->kind == PACING_HARDWARE && config->control.rdma_cm_qps,
		 "HW cannot be used with --rdma_cm, which sets the QP's rate itself");
	if (unlimited)
		return;

	if (in_messages)
		pacing->messages_per_s = draft->rate;
	else
		pacing->bytes_per_s =
			draft->rate *
			(draft->rate_unit == RATE_IN_MIB ? (double)MIB : GIGABIT_BYTES);
	if (pacing->kind == PACING_NONE)
		pacing->kind = in_messages || config->control.rdma_cm_qps ||
					       test_is_raw(config->workload.test)
				       ? PACING_SOFTWARE
				       : PACING_ANY;
}

const struct option_group pacing_options = { "Rate limit", rows, ARRAY_LENGTH(rows), resolve };
