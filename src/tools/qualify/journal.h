#pragma once

#include "report/sink.h"

#include <stdio.h>
#include <sys/types.h>

/*
 * A document that is whole after each entry, at a cost that does not grow with it: one
 * write puts the entry and a new ending over the old ending. What is not a regular file gets the
 * document when it is closed. Zeroed, it is closed.
 */
struct journal {
	const char *path;
	struct sink destination;
	int fd; /* the destination's, or a file in memory */
	off_t ending_at;
	bool broken; /* a write has failed, so it takes only endings from then on */

	FILE *draft;
	char *text;
	size_t bytes, entry_bytes;
};

int journal_open(struct journal *journal, const char *path);

/* Print an entry to `draft`, or none; mark its end; print the ending; and commit. */
void journal_end_entry(struct journal *journal);
int journal_commit(struct journal *journal);

/* Puts what has been printed to `draft` over the document's first bytes. */
int journal_commit_start(struct journal *journal);

/* Waits until it is on the disk, as closing does. */
int journal_sync(struct journal *journal);

void journal_close(struct journal *journal);
