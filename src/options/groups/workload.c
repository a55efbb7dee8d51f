#include "options/table.h"

#include "base/compiler.h"
#include "base/units.h"

#define SWEEP_LAST_BYTES (8 * MIB)
#define ATOMIC_BYTES 8

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "size", .key = 's', .argument = "SIZES", .type = &value_sizes, CONFIG(workload),
	  .default_words = "65536 for bandwidth, 2 for latency, 8 for atomics",
	  .tests = ALL_TESTS, .scope = SCOPE_WORKLOAD,
	  .help = "Bytes in a message; a list (64,4k,1M) or a range that doubles (64:1M) runs each" },
	{ .name = "all", .key = 'a', FLAG(workload.sweep),
	  .tests = IB_TESTS & ~ATOMIC_TESTS, .strict = true, .scope = SCOPE_WORKLOAD,
	  .help = "Run every power of two from 2 bytes to 8 MiB, or to the largest that the transport carries" },
	{ .name = "iters", .key = 'n', .argument = "N", INTEGER(workload.iterations, 1, 1e12),
	  .default_words = "5000 for ib_write_bw, otherwise 1000",
	  .tests = ALL_TESTS, .scope = SCOPE_WORKLOAD,
	  .help = "Messages for each QP and size" },
	{ .name = "duration", .key = 'D', SECONDS(workload.duration_ns, NS_PER_MS),
	  .tests = ALL_TESTS & ~TEST_BIT(TEST_RAW_BURST_LAT), .scope = SCOPE_WORKLOAD,
	  .default_words = "none",
	  .help = "Run each size for this long, in place of a count" },
	{ .name = "margin", .key = 'f', SECONDS(workload.margin_ns, 0),
	  .default_words = "a quarter of the duration, rounded down to whole seconds",
	  .tests = ALL_TESTS & ~TEST_BIT(TEST_RAW_BURST_LAT), .scope = SCOPE_WORKLOAD,
	  .help = "Time left unmeasured at each end of a timed run" },
	{ .name = "run_infinitely", .type = &value_flag, DRAFT(endless),
	  .tests = BANDWIDTH_TESTS, .strict = true, .scope = SCOPE_WORKLOAD,
	  .help = "Run until interrupted, with a row every --duration or --interval, or else every 5 seconds" },
	{ .name = "repeat", .argument = "N", INTEGER(workload.repeats, 1, 1000), .preset = "1",
	  .tests = IB_TESTS, .strict = true, .scope = SCOPE_WORKLOAD, .origin = ORIGIN_OURS,
	  .help = "Run each size this many times, and give the median and the spread" },
	{ .name = "connection", .key = 'c', .argument = "TYPE", CONFIG(workload.transport),
	  CHOICES({ "RC", TRANSPORT_RC }, { "XRC", TRANSPORT_XRC }, { "UC", TRANSPORT_UC },
		  { "UD", TRANSPORT_UD }, { "DC", TRANSPORT_DC }, { "SRD", TRANSPORT_SRD },
		  { "RawEth", TRANSPORT_RAW }),
	  .preset = "RC", .tests = IB_TESTS, .scope = SCOPE_WORKLOAD,
	  .help = "Transport of the QPs" },
	{ .name = "qp", .key = 'q', .argument = "N", INTEGER(workload.qps, 1, 16384), .preset = "1",
	  .default_words = "1, or one for each thread",
	  .tests = BANDWIDTH_TESTS, .strict = true, .scope = SCOPE_WORKLOAD,
	  .help = "QPs that carry traffic" },
	{ .name = "bidirectional", .key = 'b', FLAG(workload.bidirectional),
	  .tests = BANDWIDTH_TESTS, .strict = true, .scope = SCOPE_WORKLOAD,
	  .help = "Both sides send at once" },
	{ .name = "reversed", FLAG(workload.reversed),
	  .tests = BANDWIDTH_TESTS, .scope = SCOPE_WORKLOAD,
	  .help = "The server sends, and the client receives" },
	{ .name = "dualport", .key = 'O', FLAG(workload.dual_port),
	  .tests = IB_BANDWIDTH_TESTS, .strict = true, .scope = SCOPE_WORKLOAD,
	  .help = "Run as many QPs again on the device's second port" },
	{ .name = "atomic_type", .key = 'A', .argument = "TYPE", CONFIG(workload.atomic_kind),
	  CHOICES({ "CMP_AND_SWAP", ATOMIC_COMPARE_SWAP }, { "FETCH_AND_ADD", ATOMIC_FETCH_ADD }),
	  .preset = "FETCH_AND_ADD", .tests = ATOMIC_TESTS, .strict = true, .scope = SCOPE_WORKLOAD,
	  .help = "The operation: CMP_AND_SWAP or FETCH_AND_ADD" },
	{ .name = "write_with_imm", FLAG(workload.immediate),
	  .tests = WRITE_TESTS, .strict = true, .scope = SCOPE_WORKLOAD, .origin = ORIGIN_NEW_STOCK,
	  .help = "Writes carry immediate data, and complete at the receiver" },
	{ .name = "send_with_imm", FLAG(workload.immediate),
	  .tests = SEND_TESTS, .strict = true, .scope = SCOPE_WORKLOAD, .origin = ORIGIN_NEW_STOCK,
	  .help = "Sends carry immediate data" },
	{ .name = "mcg", .key = 'g', FLAG(workload.multicast),
	  .tests = SEND_TESTS, .strict = true, .scope = SCOPE_WORKLOAD,
	  .help = "Send over UD to a multicast group" },
	{ .name = "data_validation", FLAG(workload.validate),
	  .tests = IB_TESTS, .strict = true, .scope = SCOPE_WORKLOAD, .origin = ORIGIN_NEW_STOCK,
	  .help = "Check the data that arrives, and exit with 4 at the first wrong byte" },
	{ .name = "perform_warm_up", FLAG(workload.warm_up),
	  .tests = IB_TESTS, .scope = SCOPE_WORKLOAD,
	  .help = "Send some unmeasured messages first" },
	{ .name = "latency_gap", .argument = "TIME", .type = &value_time, CONFIG(workload.gap_ns),
	  .max = 3600e9, .unit_ns = NS_PER_US, .preset = "0",
	  .tests = IB_LATENCY_TESTS | TEST_BIT(TEST_RAW_LAT), .strict = true, .scope = SCOPE_WORKLOAD,
	  .help = "Microseconds to pause before each message; the pause is not counted as latency" },
	{ .name = "rate", .argument = "RATE", .type = &value_per_second,
	  CONFIG(workload.schedule_per_s),
	  .tests = IB_LATENCY_TESTS, .strict = true, .scope = SCOPE_WORKLOAD, .origin = ORIGIN_OURS,
	  .help = "Send this many messages a second, and time each from when it was due" },
	{ .name = "poisson", FLAG(workload.poisson),
	  .tests = IB_LATENCY_TESTS, .strict = true, .scope = SCOPE_WORKLOAD, .origin = ORIGIN_OURS,
	  .help = "Space the messages of --rate at random, as a Poisson process" },
	{ .name = "load", .argument = "SIZE", .implied = "65536", .type = &value_size,
	  CONFIG(workload.load_size_bytes), .min = 1, .max = MAX_MESSAGE_BYTES,
	  .tests = IB_LATENCY_TESTS, .strict = true, .scope = SCOPE_WORKLOAD, .origin = ORIGIN_OURS,
	  .help = "Measure while a stream of writes, of 64 KiB each or this size, fills the link" },
};
/* clang-format on */

static void resolve_transport(struct draft *draft)
{
	struct workload *workload = &draft->config.workload;

	drop_if(draft, "connection", workload->multicast && workload->transport != TRANSPORT_UD,
		"has no effect with --mcg, which runs on UD");
	refuse_if(draft, "connection", workload->transport == TRANSPORT_RAW,
		  "RawEth is for the raw_ethernet programs");
	refuse_if(draft, "connection", !transport_carries(workload->transport, workload->verb),
		  workload->transport == TRANSPORT_UD	? "UD carries only sends"
		  : workload->transport == TRANSPORT_UC ? "UC carries only sends and writes"
							: "SRD carries no atomics");
	if (workload->multicast)
		workload->transport = TRANSPORT_UD;
	if (test_is_raw(workload->test))
		workload->transport = TRANSPORT_RAW;
}

static void resolve_sizes(struct draft *draft)
{
	struct workload *workload = &draft->config.workload;
	bool atomic = workload->verb == VERB_ATOMIC;

	drop_if(draft, "all", draft->endless, "has no effect with --run_infinitely");
	drop_if(draft, "size", workload->sweep, "has no effect with --all");
	refuse_if(draft, "size",
		  atomic && (workload->size_count > 1 || workload->sizes[0] != ATOMIC_BYTES),
		  "must be 8 for atomics");
	refuse_if(draft, "size", workload->size_count > 1 && draft->endless,
		  "takes one size with --run_infinitely");
	refuse_if(draft, "size", workload->size_count > 1 && test_is_raw(workload->test),
		  "takes one size for raw Ethernet");
	if (workload->sweep) {
		workload->size_count = 0;
		for (uint32_t size = 2; size <= SWEEP_LAST_BYTES; size *= 2)
			workload->sizes[workload->size_count++] = size;
	} else if (!workload->size_count) {
		workload->size_count = 1;
		workload->sizes[0] = atomic ? ATOMIC_BYTES : workload->latency ? 2 : 65536;
	}
}

static void resolve_end(struct draft *draft)
{
	struct workload *workload = &draft->config.workload;
	uint64_t interval_ns = draft->config.output.interval_ns;
	bool has_duration = workload->duration_ns != 0;

	workload->end = draft->endless ? END_NEVER : has_duration ? END_BY_TIME : END_BY_COUNT;
	drop_if(draft, "iters", has_duration, "has no effect with --duration");
	/* It is kept, as a stock peer compares it with its own. */
	warn_if(draft, "iters", draft->endless, "does not end a run with --run_infinitely");
	drop_if(draft, "margin", workload->end != END_BY_TIME,
		"has no effect unless a run is timed");
	refuse_if(draft, "margin", 2 * workload->margin_ns >= workload->duration_ns,
		  "must be less than half of --duration");
	refuse_if(draft, "repeat", draft->endless && workload->repeats > 1,
		  "cannot be used with --run_infinitely");

	if (!has_duration && !workload->iterations)
		workload->iterations = workload->test == TEST_WRITE_BW ? 5000 : 1000;
	if (workload->end == END_NEVER && !has_duration)
		workload->duration_ns = interval_ns ? interval_ns : 5 * NS_PER_S;
	if (workload->end == END_BY_TIME && !config_has(&draft->config, "margin"))
		workload->margin_ns = workload->duration_ns / (4 * NS_PER_S) * NS_PER_S;
}

static void resolve_qps(struct draft *draft)
{
	struct config *config = &draft->config;
	struct workload *workload = &config->workload;

	if (!config_has(config, "qp") && !config->given.adopted && !workload->latency) {
		if (workload->qps < config->placement.threads)
			workload->qps = config->placement.threads;
		if (workload->qps < config->device.count)
			workload->qps = config->device.count;
	}
	refuse_if(draft, "mcg", workload->qps > 1,
		  "takes one QP, and so one thread and one device");
	refuse_if(draft, "mcg", workload->bidirectional, "cannot be used with --bidirectional");
	refuse_if(draft, "mcg", workload->dual_port, "cannot be used with --dualport");
	if (workload->dual_port)
		workload->qps *= 2;
}

static void resolve(struct draft *draft)
{
	struct workload *workload = &draft->config.workload;

	workload->verb = test_verb(workload->test);
	workload->latency = LATENCY_TESTS & TEST_BIT(workload->test);
	workload->bidirectional |= draft->config.raw.forward;
	resolve_transport(draft);
	resolve_sizes(draft);
	resolve_end(draft);
	resolve_qps(draft);
	refuse_if(draft, "load", workload->transport == TRANSPORT_SRD,
		  "writes over RC, which a device with SRD does not have");
	warn_if(draft, "perform_warm_up",
		!workload->latency && (workload_is_two_sided(workload) || workload->validate),
		"has no effect where messages use up receives or are validated");
	refuse_if(draft, "poisson", workload->schedule_per_s == 0, "needs --rate");
	refuse_if(draft, "rate", workload->gap_ns != 0, "cannot be used with --latency_gap");
}

const struct option_group workload_options = { "Workload", rows, ARRAY_LENGTH(rows), resolve };
