/*
 * Preloaded between a program on rdmaperf-sim and libibumad on ibsim, whose one adapter has another
 * name. MAD_FAULTS has a letter for each request in turn: "r" loses the request, "a" its answer,
 * "b" makes the answer "busy", and any other leaves it alone. Each request is a line of the file
 * mads.
 */
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NEXT(function) ((typeof(function) *)dlsym(RTLD_NEXT, #function))

static size_t requests;
static char fault;

/* ibsim has one agent for each class in a process, and crashes on an answer to one that is gone. */
int umad_open_port(const char *, int portnum)
{
	static int port = -1;

	if (port < 0)
		port = NEXT(umad_open_port)("ibsim0", portnum);
	return port;
}

int umad_unregister(int, int)
{
	return 0;
}

int umad_close_port(int)
{
	return 0;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	const struct umad_hdr *header = umad_get_mad(umad);
	const char *faults = getenv("MAD_FAULTS");
	FILE *log = fopen("mads", "ae");

	if (log) {
		fprintf(log, "%s %u\n", header->method == UMAD_METHOD_SET ? "join" : "leave",
			(unsigned int)be64toh(header->tid));
		fclose(log);
	}
	fault = '.';
	if (faults && requests < strlen(faults))
		fault = faults[requests++];
	return fault == 'r' ? 0
			    : NEXT(umad_send)(portid, agentid, umad, length, timeout_ms, retries);
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	int agent = NEXT(umad_recv)(portid, umad, length, timeout_ms);
	struct umad_hdr *header = umad_get_mad(umad);

	if (agent >= 0 && fault == 'a')
		return -ETIMEDOUT;
	if (agent >= 0 && fault == 'b')
		header->status = htobe16(UMAD_STATUS_BUSY);
	return agent;
}
