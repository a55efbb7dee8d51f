#include "report/spool.h"

#include "base/failure.h"
#include "report/destination.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

int spool_add(struct spool *spool, const struct tree *entry, const char *path)
{
	struct sink *sink = &spool->sink;
	const char *text = tree_text(entry);

	if (!text || (!sink->name && destination_open_scratch(sink, path)))
		return -1;
	if (spool->whole_bytes)
		sink_print(sink, ",\n");
	tree_text_write(text, strlen(text), sink);
	if (sink_flush(sink))
		return -1;
	spool->whole_bytes = lseek(sink->fd, 0, SEEK_CUR);
	return 0;
}

static int copy_entries(const struct spool *spool, struct sink *sink)
{
	char piece[65536];
	ssize_t bytes;

	for (off_t at = 0; at < spool->whole_bytes; at += bytes) {
		bytes = pread(spool->sink.fd, piece,
			      MIN(sizeof(piece), (size_t)(spool->whole_bytes - at)), at);
		if (bytes <= 0)
			return fail(STATUS_SETUP, "cannot read back the runs for %s: %s",
				    sink->name, strerror(bytes ? errno : EIO));
		sink_write(sink, piece, (size_t)bytes);
	}
	return 0;
}

int spool_write_document(const struct spool *spool, const struct tree *document, struct sink *sink)
{
	if (!spool->whole_bytes)
		return tree_write(document, sink);

	const char *text = tree_text(document);

	if (!text)
		return -1;
	tree_text_write(text, (size_t)(strrchr(text, '[') - text), sink);
	sink_print(sink, "[\n");
	if (copy_entries(spool, sink))
		return -1;
	sink_print(sink, "\n]\n}\n");
	return sink_flush(sink);
}

void spool_close(struct spool *spool)
{
	if (spool->sink.name)
		close(spool->sink.fd);
	*spool = (struct spool){};
}
