#pragma once

#include "report/json_node.h"

#include <sys/types.h>

/*
 * The entries of a JSON array, kept as text in a file without a name until their document is
 * written, so that memory does not grow with the run. Zeroed, it is empty.
 */
struct spool {
	struct sink sink;  /* without a name until the first entry */
	off_t whole_bytes; /* of the entries that were written in full */
};

/* `path` is where the document will go. */
int spool_add(struct spool *spool, const struct tree *entry, const char *path);

/* As tree_write(), for a document that ends in an empty array, into which the entries go. */
int spool_write_document(const struct spool *spool, const struct tree *document, struct sink *sink);

void spool_close(struct spool *spool);
