#include "traffic/lane.h"

#include "base/allocate.h"
#include "traffic/tracing.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#define SPIN_BEFORE_START_NS 20000

static int open_latency_record(struct latency_record *record, uint64_t kept_samples)
{
	record->in_window = allocate(1, sizeof(struct histogram), "a histogram");
	record->in_margins = allocate(1, sizeof(struct histogram), "a histogram");
	record->sample_room = kept_samples;
	if (kept_samples)
		record->samples = allocate(kept_samples, sizeof(uint64_t), "the samples");
	return record->in_window && record->in_margins && (record->samples || !kept_samples) ? 0
											     : -1;
}

static int recorded_unless_set(struct fault *fault)
{
	if (!fault->kind)
		fault->kind = FAULT_RECORDED;
	return -1;
}

int lane_open(struct lane *lane, const struct lane_plan *plan)
{
	const struct endpoint *endpoint = plan->endpoint;
	const struct workload *workload = endpoint->plan.workload;
	struct checker *checker = workload->validate ? &lane->checker : nullptr;
	struct fault *fault = &lane->fault;

	lane->endpoint = endpoint;
	lane->layout = plan->layout;
	lane->initiates = plan->initiates;
	lane->loop = workload->latency ? ping_pong_run : stream_run;
	if ((checker && checker_open(checker, endpoint, plan->layout, fault)) ||
	    sender_open(&lane->sender, endpoint, checker, &lane->credits, fault) ||
	    credits_open(&lane->credits, &lane->sender.poster) ||
	    receiver_open(&lane->receiver, endpoint, plan->layout, checker, &lane->credits, fault))
		return recorded_unless_set(fault);
	if (plan->trace_thread && lane_has_work(lane) && lane_open_trace(lane, plan->trace_thread))
		return recorded_unless_set(fault);
	if (workload->latency && lane_has_work(lane) &&
	    (open_latency_record(&lane->latency, plan->kept_samples) ||
	     ping_pong_prepare(lane, true)))
		return recorded_unless_set(fault);
	return 0;
}

void lane_close(struct lane *lane)
{
	free(lane->latency.in_window);
	free(lane->latency.in_margins);
	free(lane->latency.samples);
	lane->latency = (struct latency_record){};
	trace_lane_close(lane->trace);
	lane->sender.trace = lane->trace = nullptr;
	receiver_close(&lane->receiver);
	credits_close(&lane->credits);
	sender_close(&lane->sender);
	checker_close(&lane->checker);
}

bool lane_receives(const struct lane *lane)
{
	return lane->receiver.queues ||
	       (lane->credits.kind == CREDITS_FOR_WRITES && lane->endpoint->plan.target_count);
}

bool lane_has_work(const struct lane *lane)
{
	return lane->sender.queue_count || lane_receives(lane);
}

int lane_prepare(struct lane *lane, const struct lane_job *job, bool first_run)
{
	const struct workload *workload = lane->endpoint->plan.workload;

	lane->job = *job;
	lane->stop = STOP_NONE;
	lane->started_ns = 0;
	lane->sent_all = !lane->sender.queue_count;
	lane->checker.payload_bytes = job->size_bytes;
	sender_prepare(&lane->sender, lane->layout, job->size_bytes);
	sender_load(&lane->sender, 0);
	meter_start(&lane->sender.meter, clock_ticks(), WHOLE_RUN);
	meter_start(&lane->receiver.meter, clock_ticks(), WHOLE_RUN);
	if (workload->validate && first_run && checker_fill_targets(&lane->checker))
		return -1;
	if (receiver_prepare(&lane->receiver, job->size_bytes, first_run) ||
	    credits_prepare(&lane->credits, job->ticks_per_ns))
		return -1;
	return workload->latency && lane_has_work(lane) ? ping_pong_prepare(lane, false) : 0;
}

int lane_run(struct lane *lane)
{
	if (lane->trace)
		trace_lane_begin(lane->trace, lane->job.size_bytes);

	int result = lane->loop(lane);

	if (lane->trace)
		trace_lane_end(lane->trace);
	meter_stop(&lane->receiver.meter, lane->receiver.received);
	return result;
}

void gate_arrive(struct gate *gate)
{
	if (__atomic_add_fetch(&gate->arrived, 1, __ATOMIC_ACQ_REL) == gate->expected)
		PUBLISH(gate->start_ticks, gate->agreed_ticks ? gate->agreed_ticks : clock_ticks());
}

static uint64_t pass_gate(struct lane *lane)
{
	struct gate *gate = lane->job.gate;
	uint64_t spin_ticks = (uint64_t)(SPIN_BEFORE_START_NS * lane->job.ticks_per_ns);

	gate_arrive(gate);
	while (SAMPLE(lane->stop) != STOP_ALL) {
		uint64_t start_ticks = SAMPLE(gate->start_ticks), now = clock_ticks();

		if (start_ticks && now >= start_ticks)
			return start_ticks;
		if (!start_ticks || start_ticks - now > spin_ticks)
			sched_yield();
	}
	return clock_ticks();
}

uint64_t lane_start(struct lane *lane)
{
	/* The watcher must not take the warm-up's count for the run's. */
	PUBLISH(lane->sender.meter.last.messages, 0);
	__atomic_store_n(&lane->started_ns, monotonic_ns(), __ATOMIC_RELEASE);

	uint64_t start_ticks = lane->job.background ? clock_ticks() : pass_gate(lane);

	meter_start(&lane->sender.meter, start_ticks, lane->job.window);
	meter_start(&lane->receiver.meter, start_ticks, lane->job.window);
	lane->latency.current =
		lane->job.window.open_after ? lane->latency.in_margins : lane->latency.in_window;
	return start_ticks;
}

void lane_finish_sending(struct lane *lane)
{
	struct sender *sender = &lane->sender;

	if (lane->sent_all)
		return;
	if (sender->meter.phase != METER_AFTER)
		sender_snapshot(sender, false);
	meter_stop(&sender->meter, sender->posted);
	__atomic_store_n(&lane->sent_all, true, __ATOMIC_RELEASE);
	eventfd_write(lane->job.notice_fd, 1);
}
