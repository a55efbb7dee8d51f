#pragma once

#include "resources/memory/kind.h"

/* --gpu_touch. Has the GPU touch the region now and, with `keep_on`, until toucher_stop(). */
int toucher_start(struct region *region, bool keep_on);

void toucher_stop(struct region *region);
