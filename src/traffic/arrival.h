#pragma once

#include "resources/endpoint.h"
#include "traffic/layout.h"

/*
 * A plain write leaves no completion at its target, and on UC none is owed to the sender either.
 * All that can be known is whether the target's buffer changed.
 */

int arrival_mark(const struct endpoint *endpoint, const struct layout *layout, uint32_t size_bytes);

/* 1 if a write has ended on a mark, 0 if none has, or -1. */
int arrival_seen(const struct endpoint *endpoint, const struct layout *layout, uint32_t size_bytes);
