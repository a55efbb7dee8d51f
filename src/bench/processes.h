#pragma once

#include <stdint.h>
#include <sys/types.h>

struct bench;

/* The other process of a fork, and a socket to it that shows when it has gone. */
struct partner {
	bool open;
	pid_t child; /* 0 in the child itself */
	int fd;
};

/*
 * Opens the channel to the peer. --loopback and --keep-serving fork, and close the devices before
 * they do; the process that runs a test returns 0.
 */
int processes_reach_peer(struct bench *bench);

/* Lets --keep-serving hold its next client for this one's place, which is about to be free. */
void processes_announce_leaving(const struct bench *bench);

/* Waits for a child, whose failure is ours too. One that outlasts the timeout is killed. */
void partner_close(struct partner *partner, uint64_t timeout_ns);

/* For the files that implement this. */

int partner_fork(struct partner *partner);

int partner_await_port(const struct partner *partner, uint16_t *port);

/* Waits until the child has gone, and returns its exit status. */
int partner_reap(struct partner *partner, uint64_t deadline_ns);

/* Returns 0 in a new process for each client, and -1 in the server once that is stopped. */
int serve_clients(struct bench *bench);

/* Opens a listener and takes one client. A partner is told the port, and then of the client. */
int accept_one_client(struct bench *bench);
