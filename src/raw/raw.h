#pragma once

#include "raw/rules.h"
#include "traffic/lane.h"

/* What the raw Ethernet tests add to a lane: frames, rules, and the loops that only they need. */

/* Fits the layout to the frames, or refuses options that cannot work. */
int raw_plan(struct layout *layout, const struct config *config);

/* For an open lane. `rules` must outlive its runs, and be closed before its endpoint. */
int raw_open(struct lane *lane, struct rules *rules);

/* Sends frames back from the buffers that they came to: all of them, or one in --reply_every. */
int reflector_run(struct lane *lane);

/* Sends bursts, and times each frame that is to be answered. */
int bursts_run(struct lane *lane);

/* Times the creation of flow rules. The lane's context is the rules. */
int rule_rate_run(struct lane *lane);
