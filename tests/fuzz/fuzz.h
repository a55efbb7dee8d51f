#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each target defines this. Call failure_clear() first, and assert() what must hold. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
