#pragma once

#include "stats/histogram.h"
#include "traffic/receiver.h"
#include "traffic/sender.h"

/*
 * One thread's traffic over one endpoint. Other threads touch a running lane only through
 * lane_stop() and the fields marked as published.
 */

enum stop {
	STOP_NONE,
	STOP_SENDING, /* finish what is in flight, and go on receiving */
	STOP_WAITING, /* the peer has sent its last ping: finish our answer, and wait for no more */
	STOP_ALL,
};

/* Lets the lanes of a run start at one time. Zero it for each run. */
struct gate {
	UNSHARED uint32_t expected, arrived;
	uint64_t agreed_ticks; /* or 0: the start, set by one that has yet to arrive */
	uint64_t start_ticks;
};

/* Does not wait. The last to arrive sets the time at which it opens. */
void gate_arrive(struct gate *gate);

struct lane_job {
	uint32_t size_bytes;
	uint64_t count; /* on each connection, or ENDLESS */
	struct window window;
	double ticks_per_ns;
	double paced_per_s; /* this lane's share of a software rate limit, or 0 */
	uint32_t burst;
	bool mean_only; /* nobody will see more of a timed latency than its mean and its rate */
	struct gate *gate;
	bool background; /* starts at once, and lets the others start when its queue is full */
	int notice_fd;	 /* an eventfd, written when the sending is over */
};

struct latency_record {
	struct histogram *in_window, *in_margins;
	struct histogram *current; /* one of those; nullptr in the warm-up */
	uint64_t *samples;	   /* or nullptr */
	uint64_t sample_count, sample_room;
	uint64_t lost_pings;
};

struct lane {
	UNSHARED enum stop stop;

	/* Published: these, and each meter's count of messages. */
	UNSHARED uint64_t started_ns; /* 0 until the timed part begins */
	bool sent_all;
	uint64_t left_of_batch; /* shows life while the meter waits for a batch of exchanges to end
				 */

	const struct endpoint *endpoint;
	const struct layout *layout;
	bool initiates; /* sends without waiting for the peer's first message */
	int (*loop)(struct lane *lane);
	void *context; /* of a loop from another module */
	struct lane_job job;
	struct fault fault;
	struct sender sender;
	struct receiver receiver;
	struct credits credits;
	struct checker checker;
	struct latency_record latency;
	uint32_t probes_sent;
	struct trace_lane *trace; /* nullptr without --trace */
};

struct lane_plan {
	const struct endpoint *endpoint;
	const struct layout *layout;
	bool initiates;
	uint64_t kept_samples;
	uint32_t trace_thread; /* from 1; 0 without --trace */
};

/* These return -1 with `fault` set. Open a lane before the peer may send. */
int lane_open(struct lane *lane, const struct lane_plan *plan);

/* Before the peer may begin the run. */
int lane_prepare(struct lane *lane, const struct lane_job *job, bool first_run);

int lane_run(struct lane *lane);
void lane_close(struct lane *lane);

/* Whether lane_run() has anything to do, which the target of plain RDMA has not. */
bool lane_has_work(const struct lane *lane);

bool lane_receives(const struct lane *lane);

static inline bool lane_has_stock_peer(const struct lane *lane)
{
	return lane->endpoint->plan.stock_peer;
}

/* A lane asleep on its completion channel sees this only after a signal. */
static inline void lane_stop(struct lane *lane, enum stop stop)
{
	if (stop > SAMPLE(lane->stop))
		PUBLISH(lane->stop, stop);
}

/* For the loops. */

/* Waits for the run's other lanes, starts the meters, and returns the time at which all start. */
uint64_t lane_start(struct lane *lane);

/* Counts exchanges that have just ended. Returns their histogram, or nullptr before the start. */
ALWAYS_INLINE struct histogram *lane_count_answers(struct lane *lane, uint64_t end, uint64_t count)
{
	struct latency_record *latency = &lane->latency;
	struct meter *meter = &lane->sender.meter;
	uint64_t answered = meter->last.messages + count;

	if (meter_opens(meter, end))
		latency->current = latency->in_window;

	struct histogram *histogram = latency->current;

	if (UNLIKELY(meter_note(meter, end, answered, answered)) && meter->phase == METER_AFTER)
		latency->current = latency->in_margins;
	return histogram;
}

/* Records one latency sample, unless the lane has not started. */
ALWAYS_INLINE void lane_record(struct lane *lane, uint64_t begin, uint64_t end)
{
	struct latency_record *latency = &lane->latency;
	struct histogram *histogram = lane_count_answers(lane, end, 1);

	if (UNLIKELY(!histogram))
		return;
	histogram_record(histogram, end - begin);
	if (UNLIKELY(latency->sample_count < latency->sample_room))
		latency->samples[latency->sample_count++] = end - begin;
}

static inline void lane_record_batch(struct lane *lane, uint64_t begin, uint64_t end,
				     uint64_t count)
{
	histogram_record_total(lane_count_answers(lane, end, count), end - begin, count);
}

void lane_finish_sending(struct lane *lane);
int stream_run(struct lane *lane);
int ping_pong_prepare(struct lane *lane, bool before_connecting);
int ping_pong_run(struct lane *lane);
