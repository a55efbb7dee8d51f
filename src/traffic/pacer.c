#include "traffic/pacer.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

void pacer_start(struct pacer *pacer, uint64_t now)
{
	pacer->origin_ticks = now;
	pacer->due = 0;
	/* A fixed seed gives every run the same schedule, so that runs compare. */
	pacer->random[0] = 0x330e;
	pacer->random[1] = 0xabcd;
	pacer->random[2] = 0x1234;
}

uint64_t pacer_next_release(const struct pacer *pacer, uint64_t left)
{
	double period = pacer->ticks_per_message * (double)MIN(pacer->burst, left);

	return pacer->origin_ticks + (uint64_t)(pacer->due + period) + 1;
}

uint64_t pacer_release(struct pacer *pacer, uint64_t now, uint64_t left)
{
	if (now < pacer_next_release(pacer, left))
		return 0;

	double elapsed = (double)(now - pacer->origin_ticks);
	double period = pacer->ticks_per_message * pacer->burst;

	pacer->due = fmax(pacer->due, elapsed - period - pacer->max_arrears);

	uint64_t bursts = MAX((uint64_t)((elapsed - pacer->due) / period), 1);
	uint64_t released = MIN(bursts * pacer->burst, left);

	pacer->due += pacer->ticks_per_message * (double)released;
	return released;
}

uint64_t pacer_take_time(struct pacer *pacer)
{
	double periods = pacer->poisson ? -log1p(-erand48(pacer->random)) : 1;

	pacer->due += pacer->ticks_per_message * periods;
	return pacer->origin_ticks + (uint64_t)pacer->due;
}
