#pragma once

#include "report/spool.h"

/* Where JSON goes. A FIFO is given `timeout_ns` to find a reader. */

/* Whether the path, which may be nullptr, is "-". */
bool destination_is_stdout(const char *path);

/* Fails if it can be known that destination_save() would. Leaves nothing behind. */
int destination_check(const char *path);

/*
 * Replaces a regular file atomically, following symbolic links and keeping its mode; a new one has
 * mode 0600. Devices, FIFOs and files that cannot be replaced are written in place.
 */
int destination_save(const char *path, const struct tree *tree, uint64_t timeout_ns);

/* Opens the path for writing as the run goes on. Release it with destination_close(). */
int destination_open(struct sink *sink, const char *path, bool keep_contents, uint64_t timeout_ns);
int destination_close(struct sink *sink);

/* The same, with the spool's entries in the tree's last array. */
int destination_save_spooled(const char *path, const struct tree *tree, const struct spool *spool,
			     uint64_t timeout_ns);

/* A file without a name, for what will go to the path: beside that, or else among the temporary. */
int destination_open_scratch(struct sink *sink, const char *path);
