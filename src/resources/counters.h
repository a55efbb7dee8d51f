#pragma once

#include "resources/device.h"

/* The ports' counters in sysfs. */
struct counters {
	uint32_t count;
	uint32_t named_count; /* the first so many are -W's */
	struct counter *items;
};

/*
 * Takes those that -W names, which must exist, and with `standard` also the error, congestion and
 * retransmission counters that the ports have. Reading costs firmware calls, hence the choice.
 */
int counters_open(struct counters *counters, const struct adapters *adapters,
		  const struct config *config, bool standard);

/* Gives the change since the last reading: all of -W's first, in order, then those that moved. */
int counters_read(struct counters *counters, struct counter_changes *changes);

const char *counters_name(const struct counters *counters, uint32_t index);

void counters_close(struct counters *counters);
