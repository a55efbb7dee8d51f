/* Protection, thread, parent and XRC domains. */
#include "sim.h"

EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	LOCKED;
	struct pd *pd = call_fails(__func__) ? nullptr : object_new(OBJECT_PD, sizeof(*pd));

	if (!pd)
		return nullptr;
	pd->verbs = (struct ibv_pd){ context, ++sim.serial };
	return &pd->verbs;
}

static struct ibv_pd *parent_domain_alloc(struct ibv_context *context,
					  struct ibv_parent_domain_init_attr *attr)
{
	LOCKED;
	struct pd *pd;

	if (!attr->pd)
		return fail_with(EINVAL);
	pd = call_fails("ibv_alloc_parent_domain") ? nullptr : object_new(OBJECT_PD, sizeof(*pd));
	if (!pd)
		return nullptr;
	pd->verbs = (struct ibv_pd){ context, attr->pd->handle };
	pd->inner = (struct pd *)attr->pd;
	pd->inner->users++;
	pd->td = (struct td *)attr->td;
	if (pd->td)
		pd->td->users++;
	return &pd->verbs;
}

EXPORT int ibv_dealloc_pd(struct ibv_pd *verbs)
{
	LOCKED;
	struct pd *pd = (struct pd *)verbs;

	if (pd->users)
		return errno = EBUSY;
	if (pd->inner)
		pd->inner->users--;
	if (pd->td)
		pd->td->users--;
	object_free(OBJECT_PD, pd);
	return call_fails(__func__);
}

static struct ibv_td *td_alloc(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	LOCKED;
	struct td *td;

	if (attr->comp_mask)
		return fail_with(EINVAL);
	td = call_fails("ibv_alloc_td") ? nullptr : object_new(OBJECT_TD, sizeof(*td));
	if (!td)
		return nullptr;
	td->verbs.context = context;
	return &td->verbs;
}

static int td_dealloc(struct ibv_td *td)
{
	LOCKED;

	if (((struct td *)td)->users)
		return errno = EBUSY;
	object_free(OBJECT_TD, td);
	return call_fails("ibv_dealloc_td");
}

/* Each call makes a new domain: none is shared through its file. */
static struct ibv_xrcd *xrcd_open(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	LOCKED;
	struct xrcd *xrcd;

	if (attr->comp_mask != (IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS))
		return fail_with(EINVAL);
	xrcd = call_fails("ibv_open_xrcd") ? nullptr : object_new(OBJECT_XRCD, sizeof(*xrcd));
	if (!xrcd)
		return nullptr;
	xrcd->verbs.context = context;
	xrcd->id = ++sim.serial;
	return &xrcd->verbs;
}

static int xrcd_close(struct ibv_xrcd *xrcd)
{
	LOCKED;

	if (((struct xrcd *)xrcd)->users)
		return errno = EBUSY;
	object_free(OBJECT_XRCD, xrcd);
	return call_fails("ibv_close_xrcd");
}

void domain_ops_install(struct context *context)
{
	const struct device_settings *settings = settings_of(&context->verbs.context);

	context->verbs.open_xrcd = xrcd_open;
	context->verbs.close_xrcd = xrcd_close;
	if (settings->no_thread_domains)
		return;
	context->verbs.alloc_td = td_alloc;
	context->verbs.dealloc_td = td_dealloc;
	context->verbs.alloc_parent_domain = parent_domain_alloc;
}
