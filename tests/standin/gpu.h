#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * What the stand-ins for libcuda and libamdhip64 share: two GPUs whose memory faults when the CPU
 * touches it. Each call is a line of the file gpu-calls. GPU_STANDIN names a call that is to fail,
 * or a trait: "integrated" or "pageable".
 */

#define GPU_COUNT 2
#define GPU_PAGE 65536
#define GPU_REFUSED 1

bool gpu_is_told(const char *word);

/* Logs the call, whose name is the first word. Gives GPU_REFUSED if it is to fail, or else 0. */
int gpu_call(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Contexts, modules and the like, to be counted in the last line, "alive N". */
void gpu_count_object(int change);

/* The memory is full of rubbish, and does not start on a page. 0 if there is none. */
uint64_t gpu_allocate(size_t bytes, bool cpu_may_touch);
int gpu_release(uint64_t address);

/* Where the GPU itself sees the range, or nullptr if it is not all allocated. */
uint8_t *gpu_reach(uint64_t address, size_t bytes);

/* A descriptor in which the range starts at *offset, or -1 unless it is whole GPU pages. */
int gpu_export(uint64_t address, size_t bytes, uint64_t *offset);
