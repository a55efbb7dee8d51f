#pragma once

#include "resources/memory/cuda_api.h"

/* The kernel of --gpu_touch. The caller has entered the context. Zeroed is closed. */
struct cuda_touch {
	void *module, *function, *stream, *event;
};

int cuda_touch_open(struct cuda_touch *touch, const struct cuda_api *api);
int cuda_touch_run(const struct cuda_touch *touch, const struct cuda_api *api, uint64_t address,
		   uint32_t words, uint32_t passes);
void cuda_touch_close(struct cuda_touch *touch, const struct cuda_api *api);
