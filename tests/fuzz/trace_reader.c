/* Any bytes as a trace, through each view. */
#include "fuzz.h"

#include "base/failure.h"
#include "tools/trace/views.h"

#include <assert.h>
#include <json.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A few compressed bytes can hold millions of events, which take long only to print. */
#define MOST_EVENTS_SHOWN 2000

struct tally {
	struct trace_tool tool;
	uint64_t events;
};

static int count_event(struct trace_tool *tool, const struct trace_event *event)
{
	assert(event->type < TRACE_TYPES && event->thread < TRACE_MAX_THREADS);
	((struct tally *)tool)->events++;
	return 0;
}

static void show(int (*view)(const struct view_order *), struct view_order order, int expected)
{
	char *text;
	size_t bytes;

	order.to = open_memstream(&text, &bytes);
	assert(order.to && lseek(order.fd, 0, SEEK_SET) == 0);
	assert(view(&order) == expected);
	fclose(order.to);
	for (size_t i = 0; i < bytes; i++)
		assert((text[i] >= ' ' && text[i] <= '~') || text[i] == '\n');
	if (view == view_export && bytes) {
		struct json_object *document = json_tokener_parse(text);

		assert(document);
		json_object_put(document);
	}
	free(text);
}

static void read_file(int fd, uint8_t choice)
{
	static const struct trace_handlers handlers = { .other_events = count_event };
	static int (*const views[])(const struct view_order *) = { view_report, view_report,
								   view_dump, view_export };
	struct tally tally = { .tool.handlers = &handlers };
	struct view_order order = { .fd = fd, .name = "input", .top = 1 + choice % 3 };
	struct trace_file file;

	failure_clear();
	assert(lseek(fd, 0, SEEK_SET) == 0);

	int result = trace_read(fd, order.name, &file, &tally.tool);

	assert(!result == !failure_status() && tally.events == file.events);
	if (choice & 4)
		order.wanted = (struct trace_selection){ .from_ns = 1, .slower_ns = choice };
	if (tally.events <= MOST_EVENTS_SHOWN)
		show(views[choice % 4], order, result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("trace", 0);

	assert(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	read_file(fd, (uint8_t)size);
	close(fd);
	return 0;
}
