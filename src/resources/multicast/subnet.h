#pragma once

#include "resources/device.h"

#include <arpa/inet.h>
#include <infiniband/umad_sa_mcm.h>

/* A line to an InfiniBand port's subnet administrator, for multicast member records. */
struct subnet {
	int fd, agent;
	uint32_t next_transaction;
	void *packet; /* libibumad's header, then the MAD */
	uint16_t lid, pkey_index;
	uint8_t service_level;
	bool needs_grh;
	__be64 prefix;
};

struct subnet_query {
	uint8_t method;
	uint64_t components;
	struct umad_sa_mcmember_record record; /* becomes the answer's */
	unsigned int attempts;		       /* each waits twice as long as the last */
	bool interruptible;		       /* by a signal, or another thread's failure */
};

#define PKEY_FULL_MEMBER 0x8000
#define SUBNET_ATTEMPTS 4

/* What subnet_ask() gives in place of the status of an answer, which is 0 or above. */
enum {
	SUBNET_SILENT = -1,
	SUBNET_UNSENT = -2,
	SUBNET_INTERRUPTED = -3,
};

/* On failure there is nothing to close. */
int subnet_open(struct subnet *subnet, const struct port *port);

int subnet_ask(struct subnet *subnet, struct subnet_query *query);

/* A phrase that has the administrator as its subject. */
const char *subnet_describe(int outcome);

void subnet_close(struct subnet *subnet);
