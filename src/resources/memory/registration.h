#pragma once

#include "resources/memory/kind.h"

/* Registers region->address, which the CPU has mapped: pinned, or on demand with --odp. */
int register_host_pages(struct region *region, const struct region_order *order);
