#pragma once

#include "tools/check/survey.h"

/* The test that a probe runs. */
#define PROBE_TEST TEST_SEND_BW

/*
 * Sends a small and an MTU-sized message each way over every route, with the options that `config`
 * was given, and prints what became of each. Fails if none works, or if any corrupts data.
 */
int probes_run(const struct survey *survey, const struct config *config, struct sink *out);
