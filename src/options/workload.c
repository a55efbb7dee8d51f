#include "options/workload.h"

const char *test_program_name(enum test test)
{
	static const char *const names[] = {
		[TEST_WRITE_BW] = "ib_write_bw",
		[TEST_READ_BW] = "ib_read_bw",
		[TEST_SEND_BW] = "ib_send_bw",
		[TEST_ATOMIC_BW] = "ib_atomic_bw",
		[TEST_WRITE_LAT] = "ib_write_lat",
		[TEST_READ_LAT] = "ib_read_lat",
		[TEST_SEND_LAT] = "ib_send_lat",
		[TEST_ATOMIC_LAT] = "ib_atomic_lat",
		[TEST_RAW_BW] = "raw_ethernet_bw",
		[TEST_RAW_LAT] = "raw_ethernet_lat",
		[TEST_RAW_BURST_LAT] = "raw_ethernet_burst_lat",
		[TEST_RAW_FS_RATE] = "raw_ethernet_fs_rate",
		[TEST_ANY] = "rdmaperf serve",
	};

	return names[test];
}

const char *transport_name(enum transport transport)
{
	static const char *const names[] = {
		[TRANSPORT_RC] = "RC",	    [TRANSPORT_UC] = "UC",   [TRANSPORT_UD] = "UD",
		[TRANSPORT_RAW] = "RawEth", [TRANSPORT_XRC] = "XRC", [TRANSPORT_DC] = "DC",
		[TRANSPORT_SRD] = "SRD",
	};

	return names[transport];
}

bool transport_carries(enum transport transport, enum verb verb)
{
	switch (transport) {
	case TRANSPORT_UC:
		return verb == VERB_SEND || verb == VERB_WRITE;
	case TRANSPORT_UD:
	case TRANSPORT_RAW:
		return verb == VERB_SEND;
	case TRANSPORT_SRD:
		return verb != VERB_ATOMIC;
	default:
		return true;
	}
}

enum verb test_verb(enum test test)
{
	switch (test) {
	case TEST_WRITE_BW:
	case TEST_WRITE_LAT:
		return VERB_WRITE;
	case TEST_READ_BW:
	case TEST_READ_LAT:
		return VERB_READ;
	case TEST_ATOMIC_BW:
	case TEST_ATOMIC_LAT:
		return VERB_ATOMIC;
	default:
		return VERB_SEND;
	}
}

uint32_t workload_largest_size(const struct workload *workload)
{
	uint32_t largest = 0;

	for (uint32_t i = 0; i < workload->size_count; i++)
		if (workload->sizes[i] > largest)
			largest = workload->sizes[i];
	return largest;
}
