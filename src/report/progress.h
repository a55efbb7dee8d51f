#pragma once

#include "report/figures.h"

/* A line on a terminal's stderr that is redrawn in place. Any line logged erases it first. */
struct progress {
	bool enabled;
	bool shown;
	uint64_t start_ns;
};

void progress_start(struct progress *progress);

/* Draws nothing in the first two seconds. A share below 0 is that of an endless run. */
void progress_draw(struct progress *progress, const struct config *config, uint32_t size_bytes,
		   double share_done, double per_s);

/* Call before writing to the terminal in any other way than by logging. */
void progress_erase(struct progress *progress);
