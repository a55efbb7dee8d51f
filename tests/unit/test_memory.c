#include "base/failure.h"
#include "resources/memory.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#undef fail
#include <cmocka.h>

#define PAGES 64

/* A driver from before relaxed ordering, which pins nothing. */
struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	static struct ibv_mr mr;

	mr = (struct ibv_mr){ .pd = pd, .addr = addr, .length = length, .lkey = (uint32_t)iova };
	errno = EINVAL;
	return access & IBV_ACCESS_RELAXED_ORDERING ? nullptr : &mr;
}

int ibv_dereg_mr(struct ibv_mr *)
{
	return 0;
}

static void refused_relaxed_ordering_is_dropped(void **)
{
	struct region_request request = { .bytes = 100, .access = IBV_ACCESS_RELAXED_ORDERING };
	struct region region;

	assert_int_equal(region_open(&region, nullptr, &(struct memory_config){}, &request), 0);
	assert_false(region.relaxed_ordering);
	region_close(&region);
	region_close(&region);
}

static void pages_are_present_without_pinning(void **)
{
	struct region_request request = { .bytes = PAGES * (size_t)getpagesize() };
	unsigned char present[PAGES];
	struct region region;

	assert_int_equal(
		region_open(&region, nullptr, &(struct memory_config){ .odp = true }, &request), 0);
	assert_int_equal(mincore(region.host, region.bytes, present), 0);
	for (size_t i = 0; i < PAGES; i++)
		assert_true(present[i] & 1);
	region_close(&region);
}

static void scatter_to_cqe_is_off_only_for_device_memory(void **)
{
	struct config config = {};

	setenv("MLX5_SCATTER_TO_CQE", "1", 1);
	assert_int_equal(memory_prepare(&config), 0);
	assert_string_equal(getenv("MLX5_SCATTER_TO_CQE"), "1");
	for (enum memory_kind kind = MEMORY_CUDA; kind <= MEMORY_ADAPTER; kind++) {
		setenv("MLX5_SCATTER_TO_CQE", "1", 1);
		config.memory.kind = kind;
		assert_int_equal(memory_prepare(&config), 0);
		assert_string_equal(getenv("MLX5_SCATTER_TO_CQE"), "0");
	}
}

static void paging_is_checked_for_transport_verb_and_role(void **)
{
	static const struct {
		enum transport transport;
		enum verb verb;
		bool client, srq;
		const char *lacks;
	} cases[] = {
		{ TRANSPORT_RC, VERB_WRITE, true, false, nullptr },
		{ TRANSPORT_RC, VERB_ATOMIC, false, false, "atomics on RC" },
		{ TRANSPORT_RC, VERB_SEND, false, false, nullptr },
		{ TRANSPORT_RC, VERB_SEND, false, true, "receives from an SRQ on RC" },
		{ TRANSPORT_UC, VERB_WRITE, true, false, "writes on UC" },
		{ TRANSPORT_UD, VERB_SEND, true, false, nullptr },
		{ TRANSPORT_UD, VERB_SEND, false, false, "receives on UD" },
		{ TRANSPORT_XRC, VERB_READ, true, false, "reads on XRC" },
	};
	struct device device = { .name = "card", .attr.odp_caps.general_caps = IBV_ODP_SUPPORT };

	device.attr.odp_caps.per_transport_caps.rc_odp_caps =
		IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_RECV;
	device.attr.odp_caps.per_transport_caps.ud_odp_caps = IBV_ODP_SUPPORT_SEND;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct config config = {
			.workload = { .transport = cases[i].transport, .verb = cases[i].verb },
			.control.host = cases[i].client ? "server" : nullptr,
			.queue.srq = cases[i].srq,
			.memory.odp = true,
		};

		failure_clear();
		assert_int_equal(memory_check(&config, &device), cases[i].lacks ? -1 : 0);
		if (cases[i].lacks)
			assert_non_null(strstr(failure_reason(), cases[i].lacks));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(refused_relaxed_ordering_is_dropped),
		cmocka_unit_test(pages_are_present_without_pinning),
		cmocka_unit_test(scatter_to_cqe_is_off_only_for_device_memory),
		cmocka_unit_test(paging_is_checked_for_transport_verb_and_role),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
