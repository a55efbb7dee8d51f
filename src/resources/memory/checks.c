#include "base/failure.h"
#include "base/log.h"
#include "resources/memory/kind.h"
#include "resources/memory/payload.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool memory_is_host_visible(const struct memory_config *config)
{
	if (config->kind == MEMORY_CUDA)
		return config->cuda_memory_type >= CUDA_HOST_ALLOCATED;
	return config->kind == MEMORY_HOST || config->kind == MEMORY_HUGE_PAGES ||
	       config->kind == MEMORY_FILE;
}

bool memory_is_paged_on_demand(const struct memory_config *config)
{
	if (config->kind == MEMORY_CUDA)
		return config->odp && config->cuda_memory_type != CUDA_DEVICE && !config->dmabuf;
	return config->odp && config->kind != MEMORY_ROCM && config->kind != MEMORY_ADAPTER;
}

int memory_prepare(const struct config *config)
{
	const struct memory_config *memory = &config->memory;

	if (memory->odp && !memory_is_paged_on_demand(memory))
		log_warning("--odp does not apply: this kind of memory cannot be paged");
	/* mlx5 delivers small messages inside their completion, and has the CPU copy them out. */
	if (!memory_is_host_visible(memory) && setenv("MLX5_SCATTER_TO_CQE", "0", 1))
		return fail(STATUS_SETUP, "cannot set MLX5_SCATTER_TO_CQE: %s", strerror(errno));
	return memory->payload_path ? payload_load(memory->payload_path) : 0;
}

static uint32_t paging_offered(const struct ibv_device_attr_ex *attr, enum transport transport)
{
	switch (transport) {
	case TRANSPORT_RC:
		return attr->odp_caps.per_transport_caps.rc_odp_caps;
	case TRANSPORT_UC:
		return attr->odp_caps.per_transport_caps.uc_odp_caps;
	case TRANSPORT_UD:
		return attr->odp_caps.per_transport_caps.ud_odp_caps;
	case TRANSPORT_XRC:
		return attr->xrc_odp_caps;
	default: /* libibverbs does not list the others */
		return UINT32_MAX;
	}
}

static int check_paging(const struct config *config, const struct device *device)
{
	const struct workload *workload = &config->workload;
	bool receives = workload->verb == VERB_SEND && config_is_target(config);
	bool shared = config->queue.srq || workload->transport == TRANSPORT_XRC;
	const struct {
		bool needed;
		uint32_t ability;
		const char *name;
	} operations[] = {
		{ workload->verb == VERB_WRITE, IBV_ODP_SUPPORT_WRITE, "writes" },
		{ workload->verb == VERB_READ, IBV_ODP_SUPPORT_READ, "reads" },
		{ workload->verb == VERB_ATOMIC, IBV_ODP_SUPPORT_ATOMIC, "atomics" },
		{ workload->verb == VERB_SEND && config_sends(config), IBV_ODP_SUPPORT_SEND,
		  "sends" },
		{ receives && !shared, IBV_ODP_SUPPORT_RECV, "receives" },
		{ receives && shared, IBV_ODP_SUPPORT_SRQ_RECV, "receives from an SRQ" },
	};
	uint32_t offered = paging_offered(&device->attr, workload->transport);

	if (!(device->attr.odp_caps.general_caps & IBV_ODP_SUPPORT))
		return fail(STATUS_UNSUPPORTED, "--odp: %s has no on-demand paging", device->name);
	for (size_t i = 0; i < ARRAY_LENGTH(operations); i++)
		if (operations[i].needed && !(offered & operations[i].ability))
			return fail(STATUS_UNSUPPORTED,
				    "--odp: %s has no on-demand paging for %s on %s", device->name,
				    operations[i].name, transport_name(workload->transport));
	return 0;
}

static bool reads_what_arrives(const struct workload *workload)
{
	return workload->validate || workload_polls_memory(workload);
}

int memory_check(const struct config *config, const struct device *device)
{
	if (config->memory.kind == MEMORY_FILE && reads_what_arrives(&config->workload) &&
	    file_reserve(&config->memory))
		return -1;
	return memory_is_paged_on_demand(&config->memory) ? check_paging(config, device) : 0;
}
