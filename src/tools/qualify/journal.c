#include "tools/qualify/journal.h"

#include "base/failure.h"
#include "base/units.h"
#include "report/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIFO_READER_NS (10 * NS_PER_S)

static int fail_to_write(struct journal *journal)
{
	if (!journal->broken)
		fail(STATUS_SETUP, "cannot write to %s: %s", journal->path, strerror(errno));
	journal->broken = true;
	return -1;
}

int journal_open(struct journal *journal, const char *path)
{
	struct stat file;

	if (destination_open(&journal->destination, path, false, FIFO_READER_NS))
		return -1;
	journal->path = path;
	journal->fd = journal->destination.fd;
	/* Without O_APPEND, which would send every write to the end. */
	if (journal->fd <= STDERR_FILENO || fstat(journal->fd, &file) || !S_ISREG(file.st_mode) ||
	    fcntl(journal->fd, F_SETFL, 0))
		journal->fd = memfd_create("results", MFD_CLOEXEC);
	if (journal->fd >= 0)
		journal->draft = open_memstream(&journal->text, &journal->bytes);
	return journal->draft ? 0 : fail_to_write(journal);
}

void journal_end_entry(struct journal *journal)
{
	fflush(journal->draft);
	journal->entry_bytes = journal->bytes;
}

/* Leaves the draft empty, and `bytes` as it was. */
static int write_draft(struct journal *journal, size_t from, off_t at)
{
	bool whole = !fflush(journal->draft) && !ferror(journal->draft);
	size_t bytes = journal->bytes;

	while (whole && from < bytes) {
		ssize_t written = pwrite(journal->fd, journal->text + from, bytes - from, at);

		whole = written > 0;
		from += (size_t)written;
		at += written;
	}
	if (!whole)
		fail_to_write(journal);
	rewind(journal->draft);
	journal->bytes = bytes;
	return whole ? 0 : -1;
}

int journal_commit(struct journal *journal)
{
	size_t dropped = journal->broken ? journal->entry_bytes : 0;

	if (write_draft(journal, dropped, journal->ending_at))
		return -1;

	off_t length = journal->ending_at + (off_t)(journal->bytes - dropped);

	journal->ending_at += (off_t)(journal->entry_bytes - dropped);
	return ftruncate(journal->fd, length) ? fail_to_write(journal) : 0;
}

int journal_sync(struct journal *journal)
{
	if (journal->draft && fdatasync(journal->fd) && errno != EINVAL)
		return fail_to_write(journal);
	return 0;
}

int journal_commit_start(struct journal *journal)
{
	return write_draft(journal, 0, 0);
}

static void deliver(struct journal *journal)
{
	char text[BUFSIZ];
	ssize_t bytes;

	for (off_t at = 0; (bytes = pread(journal->fd, text, sizeof(text), at)) > 0; at += bytes)
		sink_write(&journal->destination, text, (size_t)bytes);
	close(journal->fd);
}

void journal_close(struct journal *journal)
{
	if (!journal->path)
		return;
	journal_sync(journal);
	if (journal->draft)
		fclose(journal->draft);
	free(journal->text);
	if (journal->fd >= 0 && journal->fd != journal->destination.fd)
		deliver(journal);
	destination_close(&journal->destination);
	*journal = (struct journal){};
}
