#include "trace/lane.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define EVENTS 300000

static struct trace_ring ring;
static bool produced_all;

static void push_numbered(uint64_t number)
{
	const uint64_t values[] = { ~number, ~number + 1, ~number + 2, ~number + 3, ~number + 4 };

	ring_push(&ring, TRACE_POST, (uint32_t)number, 3 * number, number, values,
		  number % (TRACE_MAX_VALUES + 1));
}

/* Every number must come, or be accounted for by a loss in its place. Returns the next one due. */
static uint64_t consume(uint64_t number)
{
	uint64_t position = ring.tail, head = ring_head(&ring);
	struct trace_event event = {};

	while (position < head) {
		position = ring_peek(&ring, position, &event);
		if (event.type == TRACE_LOST) {
			number += event.values[TRACE_LOST_COUNT];
			continue;
		}
		assert_int_equal(event.sequence, number);
		assert_int_equal(event.qp, number);
		assert_int_equal(event.time, 3 * number);
		for (uint64_t i = 0; i < number % (TRACE_MAX_VALUES + 1); i++)
			assert_int_equal(event.values[i], ~number + i);
		number++;
	}
	ring_release(&ring, position);
	return number;
}

static void overflow_becomes_one_record(void **)
{
	struct trace_event event = {};

	assert_int_equal(ring_open(&ring, 1024), 0);
	for (uint64_t number = 0; number < 1000; number++)
		push_numbered(number);

	uint64_t taken = consume(0);

	assert_in_range(taken, 1024 / 8 / RING_MAX_EVENT_WORDS, 1024 / 8 / RING_HEAD_WORDS);
	push_numbered(1000);
	ring_peek(&ring, ring.tail, &event);
	assert_int_equal(event.type, TRACE_LOST);
	assert_int_equal(event.values[TRACE_LOST_COUNT], 1000 - taken);
	assert_int_equal(consume(taken), 1001);
	ring_close(&ring);
}

static void the_producer_counts_its_own_room(void **)
{
	assert_int_equal(ring_open(&ring, 1024), 0);
	push_numbered(0);
	assert_int_equal(consume(0), 1);
	push_numbered(1);
	assert_int_equal(ring.room, 128 - ring.head);
	assert_true(offsetof(struct trace_ring, tail) >= UNSHARED_BYTES);
	ring_close(&ring);
}

static void expect(const struct trace_event *event, enum trace_type type, uint64_t sequence,
		   const uint64_t *values)
{
	assert_int_equal(event->type, type);
	assert_int_equal(event->qp, 7);
	assert_int_equal(event->sequence, sequence);
	for (unsigned int i = 0; i < trace_declarations[type].field_count; i++)
		assert_int_equal(event->values[i], values[i]);
}

static void packed_events_come_out_whole_or_are_counted_as_lost(void **)
{
	const uint64_t depth = 15000, start = UINT64_C(1) << 40, rounds = 100;
	struct trace_post post;
	struct trace_queue queue = {
		.qp = 7, .depth = depth, .producer = start, .consumer = start, .posts = &post
	};
	struct trace_lane lane = { .ring = &ring, .sample_due_ticks = UINT64_MAX };
	struct trace_event event = {};
	uint64_t events = 0, stopped_ticks = 0;

	assert_int_equal(ring_open(&ring, 1024), 0);
	for (uint64_t round = 1; round <= rounds; round++) {
		trace_posted(&lane, &queue, 100 * round, depth, 0, true);
		trace_completed(&lane, &queue, 100 * round + 30, depth);
	}
	for (uint64_t position = 0; position < ring.head; events += 2) {
		uint64_t before = start + events / 4 * depth, after = before + depth;

		position = ring_peek(&ring, position, &event);
		assert_true(trace_unpack(&event, &stopped_ticks));
		if (events % 4 == 0) {
			expect(&event, TRACE_POST, before + 1,
			       (uint64_t[]){ depth, after, before, 0 });
		} else {
			expect(&event, TRACE_COMPLETE, before + 1,
			       (uint64_t[]){ 30, depth, after, after, depth });
			assert_int_equal(stopped_ticks, 30);
		}
	}
	assert_in_range(events, 4, 4 * rounds - 4);
	assert_int_equal(events + ring.lost, 4 * rounds);
	ring_close(&ring);
}

static void *produce(void *unused)
{
	for (uint64_t number = 0; number < EVENTS; number++) {
		push_numbered(number);
		if (number % 4096 == 0)
			sched_yield();
	}
	__atomic_store_n(&produced_all, true, __ATOMIC_RELEASE);
	return unused;
}

static void two_threads_account_for_every_event(void **)
{
	uint64_t number = 0;
	pthread_t producer;

	assert_int_equal(ring_open(&ring, 16384), 0);
	assert_int_equal(pthread_create(&producer, nullptr, produce, nullptr), 0);
	while (!__atomic_load_n(&produced_all, __ATOMIC_ACQUIRE))
		number = consume(number);
	pthread_join(producer, nullptr);
	assert_int_equal(consume(number) + ring.lost, EVENTS);
	ring_close(&ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(overflow_becomes_one_record),
		cmocka_unit_test(the_producer_counts_its_own_room),
		cmocka_unit_test(packed_events_come_out_whole_or_are_counted_as_lost),
		cmocka_unit_test(two_threads_account_for_every_event),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
