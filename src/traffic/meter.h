#pragma once

#include "base/compiler.h"
#include "stats/track.h"

/*
 * Times one direction of a run. The window runs from the last completion before it should open to
 * the first after it should close: a whole number of messages, and every stall in between.
 */

struct mark {
	uint64_t ticks;
	uint64_t messages;
};

/* In ticks after the start. */
struct window {
	uint64_t open_after, close_after;
};

#define WHOLE_RUN ((struct window){ 0, UINT64_MAX })

enum meter_phase {
	METER_BEFORE,
	METER_OPEN,
	METER_AFTER
};

struct meter {
	uint64_t due_ticks; /* of the next call to meter_advance() */
	struct mark last;   /* the watcher samples `messages` */
	uint64_t start_ticks;
	struct window window;
	enum meter_phase phase;
	struct mark opened, closed;
	uint64_t next_point_ticks;
	struct track track;
};

void meter_start(struct meter *meter, uint64_t now, struct window window);

void meter_advance(struct meter *meter, struct mark mark, uint64_t posted);

/* Call with a time read after polling, and before posting more. False: the phase is the same. */
ALWAYS_INLINE bool meter_note(struct meter *meter, uint64_t now, uint64_t posted,
			      uint64_t completed)
{
	bool due = now >= meter->due_ticks;

	if (UNLIKELY(due))
		meter_advance(meter, (struct mark){ now, completed }, posted);
	meter->last.ticks = now;
	PUBLISH(meter->last.messages, completed);
	return due;
}

/* Whether a completion at `now` will be the first that the window counts. */
ALWAYS_INLINE bool meter_opens(const struct meter *meter, uint64_t now)
{
	return UNLIKELY(now >= meter->due_ticks) && meter->phase == METER_BEFORE &&
	       now - meter->start_ticks >= meter->window.open_after;
}

/* Closes the window at the last completion, if it is still open. */
void meter_stop(struct meter *meter, uint64_t posted);
