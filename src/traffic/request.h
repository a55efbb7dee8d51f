#pragma once

#include <stdint.h>

/* What varies from one message to the next. */
struct request {
	uint64_t local, remote;
	uint32_t immediate; /* in network order */
	uint64_t compare_or_add, swap;
};
