#include "traffic/meter.h"

#include <sys/param.h>

static void schedule(struct meter *meter)
{
	uint64_t after = meter->next_point_ticks - meter->start_ticks;

	if (meter->phase == METER_BEFORE)
		after = MIN(after, meter->window.open_after);
	if (meter->phase == METER_OPEN)
		after = MIN(after, meter->window.close_after);
	meter->due_ticks = meter->start_ticks + after;
}

void meter_start(struct meter *meter, uint64_t now, struct window window)
{
	meter->last.ticks = meter->start_ticks = meter->next_point_ticks = now;
	PUBLISH(meter->last.messages, 0);
	meter->window = window;
	meter->phase = window.open_after ? METER_BEFORE : METER_OPEN;
	meter->opened = meter->closed = (struct mark){ now, 0 };
	meter->track.count = 0;
	track_add(&meter->track, (struct track_point){});
	schedule(meter);
}

static uint64_t add_point(struct meter *meter, struct mark mark, uint64_t posted)
{
	return track_add(&meter->track, (struct track_point){ mark.ticks - meter->start_ticks,
							      posted, mark.messages });
}

void meter_advance(struct meter *meter, struct mark mark, uint64_t posted)
{
	if (mark.ticks >= meter->next_point_ticks)
		meter->next_point_ticks = mark.ticks + add_point(meter, mark, posted);
	if (meter_opens(meter, mark.ticks)) {
		meter->opened = meter->last;
		meter->phase = METER_OPEN;
	}
	if (meter->phase == METER_OPEN &&
	    mark.ticks - meter->start_ticks >= meter->window.close_after) {
		meter->closed = mark;
		meter->phase = METER_AFTER;
	}
	schedule(meter);
}

void meter_stop(struct meter *meter, uint64_t posted)
{
	add_point(meter, meter->last, posted);
	if (meter->phase != METER_AFTER)
		meter->closed = meter->last;
	meter->phase = METER_AFTER;
}
