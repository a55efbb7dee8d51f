#include "trace/lane.h"

#include "base/allocate.h"
#include "base/units.h"
#include "stats/clock.h"
#include "trace/recorder.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>

#define SAMPLE_PERIOD_NS (10 * NS_PER_MS)

static int open_queues(struct trace_lane *lane, uint32_t count, uint32_t send_depth)
{
	size_t posts_each = 1;

	while (posts_each < send_depth)
		posts_each *= 2;
	lane->sends = allocate(count, sizeof(*lane->sends), "the trace");
	lane->receives = allocate(count, sizeof(*lane->receives), "the trace");
	if (!lane->sends || !lane->receives)
		return -1;

	struct trace_post *posts = allocate(count * posts_each, sizeof(*posts), "the trace");

	if (!posts)
		return -1;
	lane->sends->posts = posts;
	for (uint32_t i = 0; i < count; i++)
		lane->sends[i] = (struct trace_queue){ .depth = send_depth,
						       .posts = posts + i * posts_each,
						       .post_mask = (uint32_t)posts_each - 1 };
	lane->connection_count = count;
	return 0;
}

struct trace_lane *trace_lane_open(uint32_t thread, uint32_t connection_count, uint32_t send_depth)
{
	struct trace_lane *lane = allocate(1, sizeof(*lane), "the trace");

	if (!lane || open_queues(lane, connection_count, send_depth) ||
	    !(lane->source = trace_add_source(thread))) {
		trace_lane_close(lane);
		return nullptr;
	}
	lane->ring = &lane->source->ring;
	return lane;
}

void trace_lane_close(struct trace_lane *lane)
{
	if (!lane)
		return;
	if (lane->sends)
		free(lane->sends->posts);
	free(lane->sends);
	free(lane->receives);
	free(lane);
}

/* The time off the CPU has an arbitrary origin. It takes in a stopped process and a paused VM. */
static struct thread_usage read_usage(uint64_t now)
{
	struct timespec on_cpu;
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &on_cpu);
	return (struct thread_usage){
		.ticks = now,
		.off_cpu_ns = monotonic_ns() - (uint64_t)on_cpu.tv_sec * NS_PER_S -
			      (uint64_t)on_cpu.tv_nsec,
		.involuntary = (uint64_t)usage.ru_nivcsw,
		.voluntary = (uint64_t)usage.ru_nvcsw,
	};
}

static void begin_sample(struct trace_lane *lane, uint64_t now)
{
	PUBLISH(lane->source->cpu, sched_getcpu());
	lane->usage = read_usage(now);
	lane->sample_due_ticks = now + lane->sample_period_ticks;
}

void trace_lane_sample(struct trace_lane *lane, uint64_t now)
{
	struct thread_usage before = lane->usage;

	begin_sample(lane, now);
	RING_PUSH(lane->ring, TRACE_SWITCHES, 0, now, 0, now - before.ticks,
		  lane->usage.involuntary - before.involuntary,
		  lane->usage.voluntary - before.voluntary,
		  (uint64_t)MAX((int64_t)(lane->usage.off_cpu_ns - before.off_cpu_ns), 0));
}

void trace_lane_begin(struct trace_lane *lane, uint32_t size_bytes)
{
	__atomic_store_n(&lane->source->running, true, __ATOMIC_SEQ_CST);
	lane->sample_period_ticks = (uint64_t)(SAMPLE_PERIOD_NS * clock_ticks_per_ns());

	uint64_t now = clock_ticks();

	begin_sample(lane, now);
	RING_PUSH(lane->ring, TRACE_RUN_BEGIN, 0, now, 0, size_bytes);
	/* The queues were filled as they were opened. */
	for (uint32_t i = 0; i < lane->connection_count; i++)
		if (lane->receives[i].depth && !lane->receives[i].producer)
			trace_receives_posted(lane, &lane->receives[i], now,
					      lane->receives[i].depth);
}

void trace_unanswered(struct trace_lane *lane, const struct trace_queue *queue, uint64_t request,
		      uint64_t now, uint64_t since)
{
	uint64_t count = MIN(queue->producer - request + 1, queue->depth);

	RING_PUSH(lane->ring, TRACE_UNFINISHED, queue->qp, now, request, now - since,
		  trace_pack(count, count, queue->depth, false), 0);
}

void trace_lane_end(struct trace_lane *lane)
{
	uint64_t now = clock_ticks();

	for (uint32_t i = 0; i < lane->connection_count; i++) {
		struct trace_queue *queue = &lane->sends[i];

		if (queue->oldest_post != queue->next_post)
			trace_waited(lane, queue, TRACE_UNFINISHED, now,
				     trace_oldest_post(queue)->ticks, queue->consumer + 1,
				     queue->producer - queue->consumer);
		queue->oldest_post = queue->next_post;
		queue->consumer = queue->producer;
	}
	trace_lane_sample(lane, now);
	ring_push(lane->ring, TRACE_RUN_END, 0, now, 0, nullptr, 0);
	__atomic_store_n(&lane->source->running, false, __ATOMIC_SEQ_CST);
}
