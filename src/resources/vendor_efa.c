#include "resources/vendor.h"

#ifdef HAVE_EFADV

#include "base/failure.h"

#include <infiniband/efadv.h>

/* EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE. Older headers lack it, and only the library must be new. */
#define WRITE_CAPABILITY (1 << 3)

#ifdef HAVE_STRUCT_EFADV_QP_INIT_ATTR_SL
#define TAKES_SERVICE_LEVEL true
#define SERVICE_LEVEL_FIELD(level) .sl = (level) == UNSET ? 0 : (uint8_t)(level)
#else
#define TAKES_SERVICE_LEVEL false
#define SERVICE_LEVEL_FIELD(level)
#endif

static int check_rdma(const struct device *device, const struct efadv_device_attr *abilities,
		      const struct workload *workload)
{
	bool reads = workload->verb == VERB_READ;
	uint32_t needed = reads ? EFADV_DEVICE_ATTR_CAPS_RDMA_READ : WRITE_CAPABILITY;

	if (!(abilities->device_caps & needed))
		return fail(STATUS_UNSUPPORTED, "%s, or this libefa, cannot %s over SRD",
			    device->name, reads ? "read" : "write");
	if (workload_largest_size(workload) > abilities->max_rdma_size)
		return fail(STATUS_UNSUPPORTED,
			    "--size %u is above the limit of %s, %u (max_rdma_size)",
			    workload_largest_size(workload), device->name,
			    abilities->max_rdma_size);
	return 0;
}

static int check_srd(const struct device *device, const struct config *config)
{
	struct efadv_device_attr abilities = {};

	if (efadv_query_device(device->context, &abilities, sizeof(abilities)))
		return fail(STATUS_UNSUPPORTED, "-c SRD needs an EFA device, and %s is not one",
			    device->name);
	if (config->path.service_level > 0 && !TAKES_SERVICE_LEVEL)
		return fail(STATUS_SETUP, "--sl over SRD needs a build against a newer libefa");
	if (config->workload.verb == VERB_SEND)
		return 0;
	return check_rdma(device, &abilities, &config->workload);
}

static struct ibv_qp *create_qp(const struct endpoint *endpoint, struct connection *,
				struct ibv_qp_init_attr_ex *attr)
{
	struct efadv_qp_init_attr own = { .driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD,
					  SERVICE_LEVEL_FIELD(
						  endpoint->plan.config->path.service_level) };

	return efadv_create_qp_ex(endpoint->plan.device->context, attr, &own, sizeof(own));
}

static bool retries_unready(const struct device *device)
{
	struct efadv_device_attr abilities = {};

	return !efadv_query_device(device->context, &abilities, sizeof(abilities)) &&
	       (abilities.device_caps & EFADV_DEVICE_ATTR_CAPS_RNR_RETRY);
}

const struct vendor_ops efa_ops = {
	.check = check_srd,
	.create_qp = create_qp,
	.retries_unready = retries_unready,
};

#else

const struct vendor_ops efa_ops;

#endif
