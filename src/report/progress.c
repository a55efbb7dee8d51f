#include "report/progress.h"

#include "base/units.h"
#include "base/wait.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define QUIET_NS (2 * NS_PER_S)
#define ERASE_LINE "\033[K"

void progress_start(struct progress *progress)
{
	static char buffer[BUFSIZ];

	*progress = (struct progress){ .start_ns = monotonic_ns() };
	progress->enabled = isatty(STDERR_FILENO) && !setvbuf(stderr, buffer, _IOLBF, BUFSIZ);
}

/* A server started with & would otherwise draw over its client's line, or over the prompt. */
static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

void progress_draw(struct progress *progress, const struct config *config, uint32_t size_bytes,
		   double share_done, double per_s)
{
	uint64_t elapsed_ns = monotonic_ns() - progress->start_ns;
	struct bandwidth_unit unit = bandwidth_unit(&config->output);

	if (!progress->enabled || elapsed_ns < QUIET_NS || is_in_background())
		return;
	flockfile(stderr);
	fprintf(stderr, " %" PRIu64 " s, %" PRIu32 " bytes", elapsed_ns / NS_PER_S, size_bytes);
	if (share_done >= 0)
		fprintf(stderr, ", %.0f%% done", floor(fmin(share_done, 1) * 100));
	if (per_s > 0 && config->workload.latency)
		fprintf(stderr, ", %.0f exchanges/sec", per_s);
	else if (per_s > 0)
		fprintf(stderr, ", %.2f %s", per_s * size_bytes / unit.bytes_per_s, unit.name);
	fputs("\r", stderr);
	fflush(stderr);
	/* This waits in the line buffer, and so goes out ahead of whatever any thread logs next. */
	fputs(ERASE_LINE, stderr);
	funlockfile(stderr);
	progress->shown = true;
}

void progress_erase(struct progress *progress)
{
	if (progress->shown)
		fflush(stderr);
	progress->shown = false;
}
