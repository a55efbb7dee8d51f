#include "handshake/stock/sequence.h"

static void add_latency(struct sequence *sequence, const struct workload *workload)
{
	if (workload->verb != VERB_SEND)
		sequence->before_connecting = "XD";
	if (workload->verb == VERB_WRITE)
		sequence->closing = "";
}

static void add_one_sided(struct sequence *sequence, const struct workload *workload)
{
	if (!workload->bidirectional) {
		sequence->after_last_run = "XR";
	} else if (workload->end == END_NEVER) {
		sequence->closing = "";
	} else {
		sequence->before_run = "X";
		sequence->after_run = workload->sweep ? "XR" : "R";
	}
}

static void add_two_sided(struct sequence *sequence, const struct workload *workload)
{
	if (workload->end == END_NEVER)
		sequence->closing = "";
	else if (workload->sweep && workload->bidirectional)
		sequence->after_run = workload->verb == VERB_SEND ? "RX" : "XR";
	else if (workload->sweep)
		sequence->after_run = "X";
	else if (workload->bidirectional && workload->end == END_BY_COUNT)
		sequence->after_run = "R";
}

struct sequence stock_sequence(const struct workload *workload)
{
	struct sequence sequence = {
		.before_connecting = "D",
		.after_connecting = workload->verb == VERB_SEND ? "XD" : "DX",
		.before_run = workload_is_two_sided(workload) ? "X" : "",
		.after_run = "",
		.after_last_run = "",
		.closing = "X",
	};

	if (workload->latency)
		add_latency(&sequence, workload);
	else if (workload_is_two_sided(workload))
		add_two_sided(&sequence, workload);
	else
		add_one_sided(&sequence, workload);
	return sequence;
}
