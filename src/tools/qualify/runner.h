#pragma once

#include "tools/qualify/record.h"

/*
 * Runs and records every case, and records the verdict as the process's failure. With repeats it
 * goes through the plan again, so that drift shows as noise and not as a difference between cases.
 */
void runner_run(const struct plan *plan, struct record *record);
