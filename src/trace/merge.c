#include "trace/merge.h"

#include "base/allocate.h"

#include <stdlib.h>

static const struct trace_event *front(const struct merge_queue *queue)
{
	return &queue->first->events[queue->first->taken];
}

/* Ties go to the lower thread, so that the order does not depend on the file's rounds. */
static bool is_before(const struct merge_queue *one, const struct merge_queue *other)
{
	return front(one)->time < front(other)->time ||
	       (front(one)->time == front(other)->time && one < other);
}

static void heap_insert(struct merge *merge, struct merge_queue *queue)
{
	uint32_t at = merge->heap_size++;

	for (; at && is_before(queue, merge->heap[(at - 1) / 2]); at = (at - 1) / 2)
		merge->heap[at] = merge->heap[(at - 1) / 2];
	merge->heap[at] = queue;
}

static void heap_replace_top(struct merge *merge, struct merge_queue *queue)
{
	uint32_t at = 0;

	for (uint32_t child = 1; child < merge->heap_size; at = child, child = 2 * at + 1) {
		if (child + 1 < merge->heap_size &&
		    is_before(merge->heap[child + 1], merge->heap[child]))
			child++;
		if (is_before(queue, merge->heap[child]))
			break;
		merge->heap[at] = merge->heap[child];
	}
	merge->heap[at] = queue;
}

/* Takes the earliest event and, if no other thread has any, its followers up to `until_ns`. */
static int release_earliest(struct merge *merge, uint64_t until_ns)
{
	struct merge_queue *queue = merge->heap[0];
	struct merge_block *block = queue->first;
	const struct trace_event *event = &block->events[block->taken];
	const struct trace_event *end =
		merge->heap_size == 1 ? &block->events[block->filled] : event + 1;
	int result;

	do
		result = tool_take_event(merge->tool, event++);
	while (!result && event < end && event->time <= until_ns);
	block->taken = (uint32_t)(event - block->events);
	if (block->taken == block->filled) {
		queue->first = block->next;
		block->next = merge->spare;
		merge->spare = block;
	}
	heap_replace_top(merge, queue->first ? queue : merge->heap[--merge->heap_size]);
	return result;
}

int merge_release(struct merge *merge, uint64_t until_ns)
{
	while (merge->heap_size && front(merge->heap[0])->time <= until_ns)
		if (release_earliest(merge, until_ns))
			return -1;
	return 0;
}

static struct merge_block *take_block(struct merge *merge)
{
	if (!merge->spare && merge->block_count < MERGE_BLOCKS) {
		merge->block_count++;
		return allocate(1, sizeof(struct merge_block), "a trace's events");
	}
	while (!merge->spare)
		if (release_earliest(merge, 0))
			return nullptr;

	struct merge_block *block = merge->spare;

	merge->spare = block->next;
	block->next = nullptr;
	block->taken = block->filled = 0;
	return block;
}

struct trace_event *merge_add(struct merge *merge, uint16_t thread, uint64_t time_ns)
{
	struct merge_queue *queue = &merge->queues[thread];
	bool has_room = queue->first && queue->last->filled < MERGE_BLOCK_EVENTS;
	struct merge_block *block = has_room ? queue->last : take_block(merge);

	if (!block)
		return nullptr;

	struct trace_event *event = &block->events[block->filled++];

	event->time = time_ns;
	event->thread = thread;
	if (has_room)
		return event;
	if (queue->first) {
		queue->last->next = block;
	} else {
		queue->first = block;
		heap_insert(merge, queue);
	}
	queue->last = block;
	return event;
}

static void free_blocks(struct merge_block *block)
{
	while (block) {
		struct merge_block *next = block->next;

		free(block);
		block = next;
	}
}

void merge_close(struct merge *merge)
{
	while (merge->heap_size)
		free_blocks(merge->heap[--merge->heap_size]->first);
	free_blocks(merge->spare);
	merge->spare = nullptr;
}
