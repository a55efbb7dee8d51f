#pragma once

#include "report/figures.h"
#include "report/sink.h"

/* --explain: what limited a run, and where each side's device sits. */

int explain_run(struct sink *sink, const struct config *config, const struct setting *setting,
		const struct run *run);

void explain_placement(struct sink *sink, const struct setting *setting);
