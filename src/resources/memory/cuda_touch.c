#include "resources/memory/cuda_touch.h"

#include "resources/memory/kind.h"

#define BLOCK_THREADS 128

/* A thread for each word. The driver compiles it for the GPU at hand, so we need no toolkit. */
static const char kernel[] =
	".version 6.0\n"
	".target sm_50\n"
	".address_size 64\n"
	".visible .entry touch(.param .u64 start, .param .u32 stride, .param .u32 words,\n"
	"                      .param .u32 passes)\n"
	"{\n"
	"    .reg .pred %yes;\n"
	"    .reg .u32 %block, %width, %index, %stride, %words, %left, %value;\n"
	"    .reg .u64 %address;\n"
	"    ld.param.u64 %address, [start];\n"
	"    ld.param.u32 %stride, [stride];\n"
	"    ld.param.u32 %words, [words];\n"
	"    ld.param.u32 %left, [passes];\n"
	"    mov.u32 %block, %ctaid.x;\n"
	"    mov.u32 %width, %ntid.x;\n"
	"    mov.u32 %index, %tid.x;\n"
	"    mad.lo.u32 %index, %block, %width, %index;\n"
	"    setp.ge.u32 %yes, %index, %words;\n"
	"    @%yes ret;\n"
	"    mad.wide.u32 %address, %index, %stride, %address;\n"
	"again:\n"
	"    ld.volatile.u32 %value, [%address];\n"
	"    sub.u32 %left, %left, 1;\n"
	"    setp.ne.u32 %yes, %left, 0;\n"
	"    @%yes bra again;\n"
	"    ret;\n"
	"}\n";

int cuda_touch_open(struct cuda_touch *touch, const struct cuda_api *api)
{
	int result = api->module_load(&touch->module, kernel);

	if (!result)
		result = api->module_function(&touch->function, touch->module, "touch");
	if (!result)
		result = api->stream_create(&touch->stream, CUDA_STREAM_NON_BLOCKING);
	/* Waiting on such an event sleeps, where waiting on the stream would spin on a core. */
	if (!result)
		result = api->event_create(&touch->event, CUDA_EVENT_BLOCKING_SYNC);
	return cuda_check(api, result, "load the kernel of --gpu_touch");
}

int cuda_touch_run(const struct cuda_touch *touch, const struct cuda_api *api, uint64_t address,
		   uint32_t words, uint32_t passes)
{
	uint32_t stride = TOUCH_STRIDE_BYTES;
	uint32_t blocks = (uint32_t)(round_up(words, BLOCK_THREADS) / BLOCK_THREADS);
	void *arguments[] = { &address, &stride, &words, &passes };
	int result = api->launch(touch->function, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0,
				 touch->stream, arguments, nullptr);

	if (!result)
		result = api->event_record(touch->event, touch->stream);
	if (!result)
		result = api->event_wait(touch->event);
	return cuda_check(api, result, "run the kernel of --gpu_touch");
}

void cuda_touch_close(struct cuda_touch *touch, const struct cuda_api *api)
{
	if (touch->event)
		api->event_destroy(touch->event);
	if (touch->stream)
		api->stream_destroy(touch->stream);
	if (touch->module)
		api->module_unload(touch->module);
	*touch = (struct cuda_touch){};
}
