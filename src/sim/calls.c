#include "sim.h"

static _Atomic uint64_t calls;
static const char *_Atomic failed;

int call_fails(const char *function)
{
	const struct settings *settings = &sim.settings;

	if (*settings->fail_name && strcmp(settings->fail_name, function))
		return 0;
	if (++calls != settings->fail_call)
		return 0;
	failed = function;
	sim_log("failing call %ju, %s", (uintmax_t)settings->fail_call, function);
	return errno = EIO;
}

int data_call_fails(enum data_call call)
{
	static const char *const names[DATA_CALLS] = {
		[CALL_POST_SEND] = "ibv_post_send",
		[CALL_WR_COMPLETE] = "ibv_wr_complete",
		[CALL_POST_RECV] = "ibv_post_recv",
		[CALL_POST_SRQ_RECV] = "ibv_post_srq_recv",
		[CALL_POLL_CQ] = "ibv_poll_cq",
		[CALL_REQ_NOTIFY_CQ] = "ibv_req_notify_cq",
		[CALL_GET_CQ_EVENT] = "ibv_get_cq_event",
	};
	static atomic_bool counted[DATA_CALLS];

	if (*sim.settings.fail_name)
		return call_fails(names[call]);
	if (counted[call] || atomic_exchange(&counted[call], true))
		return 0;
	return call_fails(names[call]);
}

uint64_t calls_made(const char **failed_function)
{
	*failed_function = failed;
	return calls;
}
