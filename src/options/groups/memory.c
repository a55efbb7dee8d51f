#include "options/table.h"

#include "base/compiler.h"
#include "base/units.h"

/* clang-format off */
static const struct option_row rows[] = {
	{ .name = "mr_per_qp", FLAG(memory.mr_per_qp), .tests = BANDWIDTH_TESTS,
	  .help = "Give each QP a buffer and a registration of its own" },
	{ .name = "use_hugepages", .tests = ALL_TESTS,
	  .help = "Take the buffers from the reserved huge pages" },
	{ .name = "mmap", .argument = "FILE", .type = &value_path, CONFIG(memory.file_path),
	  .tests = IB_TESTS, .strict = true,
	  .help = "Map this file as the buffer" },
	{ .name = "mmap-offset", .argument = "SIZE", .type = &value_size, CONFIG(memory.file_offset),
	  .max = 0x1p53, .tests = IB_TESTS,
	  .help = "Where in the file the buffer starts" },
	{ .name = "payload_file_path", .argument = "FILE", .type = &value_path,
	  CONFIG(memory.payload_path),
	  .tests = IB_TESTS & ~TEST_BIT(TEST_WRITE_LAT), .origin = ORIGIN_NEW_STOCK,
	  .help = "Fill messages with this file's words, written as 0x01234567,0x89abcdef" },
	{ .name = "odp", FLAG(memory.odp), .tests = ALL_TESTS,
	  .help = "Register memory for on-demand paging" },
	{ .name = "use-null-mr", FLAG(memory.null_mr),
	  .tests = WRITE_TESTS | READ_TESTS, .strict = true, .origin = ORIGIN_NEW_STOCK,
	  .help = "Use a null memory region, which reads as zeros and discards what it is given" },
	{ .name = "disable_pcie_relaxed", FLAG(memory.strict_ordering), .tests = ALL_TESTS,
	  .help = "Register memory without relaxed PCIe ordering" },
	{ .name = "use_cuda", .argument = "INDEX", INTEGER(memory.gpu_index, 0, 65535),
	  .tests = ALL_TESTS,
	  .help = "Put the buffers on this CUDA GPU" },
	{ .name = "use_cuda_bus_id", .argument = "ADDRESS", .type = &value_text,
	  CONFIG(memory.gpu_bus_id), .tests = ALL_TESTS,
	  .help = "Put the buffers on the CUDA GPU at this PCI address" },
	{ .name = "use_cuda_dmabuf", FLAG(memory.dmabuf), .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Register CUDA memory as a dma-buf, without trying peer memory first" },
	{ .name = "use_cuda_pcie_mapping", FLAG(memory.pcie_mapping),
	  .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Have the CUDA dma-buf mapped over PCIe" },
	{ .name = "use_data_direct", FLAG(memory.data_direct),
	  .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Register the CUDA dma-buf on an mlx5 adapter's direct path" },
	{ .name = "cuda_mem_type", .argument = "N", INTEGER(memory.cuda_memory_type, 0, 4),
	  .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Kind of CUDA memory: 0 device (the default), 1 managed, 2 allocated on the host, 3 registered on the host, 4 malloc" },
	{ .name = "use_rocm", .argument = "INDEX", INTEGER(memory.gpu_index, 0, 65535),
	  .tests = ALL_TESTS,
	  .help = "Put the buffers on this ROCm GPU" },
	{ .name = "use_rocm_dmabuf", FLAG(memory.dmabuf), .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Register ROCm memory as a dma-buf, without trying peer memory first" },
	{ .name = "use_opencl", .argument = "INDEX", INTEGER(memory.gpu_index, 0, 65535),
	  .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Allocate the buffers through this OpenCL device; needs --odp" },
	{ .name = "opencl_platform_id", .argument = "INDEX", INTEGER(memory.opencl_platform, 0, 65535),
	  .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "OpenCL platform of that device" },
	{ .name = "gpu_touch", .argument = "WHEN", CONFIG(memory.gpu_touch),
	  CHOICES({ "once", TOUCH_ONCE }, { "infinite", TOUCH_ALWAYS }),
	  .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Have the GPU access the buffers during the test: once or infinite; needs --odp" },
	{ .name = "use_ib_dm_dmabuf", .argument = "DEVICE", .type = &value_text,
	  CONFIG(memory.adapter_name), .tests = ALL_TESTS, .origin = ORIGIN_NEW_STOCK,
	  .help = "Put the buffers in this adapter's own memory" },
};
/* clang-format on */

static void resolve_kind(struct draft *draft)
{
	static const struct {
		const char *option;
		enum memory_kind kind;
	} kinds[] = {
		{ "mmap", MEMORY_FILE },
		{ "use_cuda", MEMORY_CUDA },
		{ "use_cuda_bus_id", MEMORY_CUDA },
		{ "use_rocm", MEMORY_ROCM },
		{ "use_opencl", MEMORY_OPENCL },
		{ "use_ib_dm_dmabuf", MEMORY_ADAPTER },
	};
	struct memory_config *memory = &draft->config.memory;

	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		if (!config_has(&draft->config, kinds[i].option))
			continue;
		refuse_if(draft, kinds[i].option, memory->kind != MEMORY_HOST,
			  "cannot be used with another option that says where the buffers are");
		memory->kind = kinds[i].kind;
	}
	drop_if(draft, "use_hugepages", memory->kind != MEMORY_HOST,
		"has an effect only on host memory");
	if (config_has(&draft->config, "use_hugepages"))
		memory->kind = MEMORY_HUGE_PAGES;
	drop_if(draft, "mmap-offset", memory->kind != MEMORY_FILE, "has no effect without --mmap");
}

static void resolve_gpu(struct draft *draft)
{
	struct memory_config *memory = &draft->config.memory;
	bool cuda = memory->kind == MEMORY_CUDA, opencl = memory->kind == MEMORY_OPENCL;
	bool paged = memory->cuda_memory_type == CUDA_MANAGED ||
		     memory->cuda_memory_type == CUDA_PAGEABLE;

	refuse_if(draft, "use_cuda_dmabuf", !cuda, "needs --use_cuda or --use_cuda_bus_id");
	refuse_if(draft, "use_cuda_pcie_mapping", !cuda || !memory->dmabuf,
		  "needs --use_cuda_dmabuf");
	refuse_if(draft, "use_data_direct", !cuda || !memory->dmabuf, "needs --use_cuda_dmabuf");
	refuse_if(draft, "cuda_mem_type", !cuda, "needs --use_cuda or --use_cuda_bus_id");
	refuse_if(draft, "cuda_mem_type", paged && !memory->odp, "1 and 4 need --odp");
	refuse_if(draft, "cuda_mem_type",
		  memory->dmabuf && (paged || memory->cuda_memory_type == CUDA_HOST_REGISTERED),
		  "must be 0 or 2 with --use_cuda_dmabuf");
	refuse_if(draft, "use_rocm_dmabuf", memory->kind != MEMORY_ROCM, "needs --use_rocm");
	refuse_if(draft, "use_opencl", !memory->odp, "needs --odp");
	refuse_if(draft, "opencl_platform_id", !opencl, "needs --use_opencl");
	refuse_if(draft, "gpu_touch", !memory->odp || !(cuda || opencl),
		  "needs --odp, and --use_cuda or --use_opencl");
	memory->pcie_mapping |= memory->data_direct;
	if (memory->gpu_bus_id)
		memory->gpu_index = UNSET;
}

static void resolve(struct draft *draft)
{
	static const char polled[] =
		"needs --write_with_imm here, as the CPU cannot poll that memory";
	static const char copied[] =
		"has the CPU poll by copying from the GPU, which counts as latency; --write_with_imm avoids that";
	static const char unchecked[] = "cannot be used with --data_validation";
	const struct workload *workload = &draft->config.workload;
	const struct memory_config *memory = &draft->config.memory;
	bool polls_memory = workload_polls_memory(workload);
	bool on_gpu = memory->cuda_memory_type == CUDA_DEVICE;

	resolve_kind(draft);
	resolve_gpu(draft);
	refuse_if(draft, "use_cuda", polls_memory && on_gpu, polled);
	refuse_if(draft, "use_cuda_bus_id", polls_memory && on_gpu, polled);
	refuse_if(draft, "use_ib_dm_dmabuf", polls_memory, polled);
	warn_if(draft, "use_rocm", polls_memory, copied);
	warn_if(draft, "use_opencl", polls_memory, copied);
	warn_if(draft, "cuda_mem_type", polls_memory && memory->cuda_memory_type == CUDA_MANAGED,
		copied);
	refuse_if(draft, "use-null-mr", polls_memory, polled);
	refuse_if(draft, "use-null-mr", workload->validate, unchecked);
	yield_if(draft, "payload_file_path", workload->validate, unchecked);
	drop_if(draft, "payload_file_path", memory->null_mr && workload->verb == VERB_WRITE,
		"has no effect with --use-null-mr, whose writes carry zeros");
	yield_if(draft, "gpu_touch", workload->validate, unchecked);
}

const struct option_group memory_options = { "Memory", rows, ARRAY_LENGTH(rows), resolve };
