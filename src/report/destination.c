#include "report/destination.h"

#include "base/failure.h"
#include "base/units.h"
#include "base/wait.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* A FIFO cannot be polled for a reader, and a blocking open would not see signals. */
#define READER_POLL_NS (10 * NS_PER_MS)

#define SCRATCH_NAME "a temporary file in " P_tmpdir

struct replacement {
	char target[PATH_MAX];
	char draft[PATH_MAX];
};

bool destination_is_stdout(const char *path)
{
	return path && !strcmp(path, "-");
}

static int fail_for_path(const char *path, int error)
{
	return fail(STATUS_SETUP, "cannot write to %s: %s", path, strerror(error));
}

/* Stdout or stderr if the path names it, as /dev/stdout does, so that it is not overwritten. */
static int standard_stream(const char *path)
{
	struct stat file, stream;

	if (destination_is_stdout(path))
		return STDOUT_FILENO;
	if (stat(path, &file))
		return -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (!fstat(fd, &stream) && stream.st_dev == file.st_dev &&
		    stream.st_ino == file.st_ino)
			return fd;
	return -1;
}

int destination_open(struct sink *sink, const char *path, bool keep_contents, uint64_t timeout_ns)
{
	int flags = O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	uint64_t start_ns = monotonic_ns();
	int fd = standard_stream(path);
	struct stat file;

	while (fd < 0 && (fd = open(path, flags | (keep_contents ? 0 : O_TRUNC), 0600)) < 0) {
		int error = errno;

		if (error != ENXIO || stat(path, &file) || !S_ISFIFO(file.st_mode))
			return fail_for_path(path, error);
		if (monotonic_ns() - start_ns >= timeout_ns)
			return fail(STATUS_SETUP, "cannot write to %s: nothing reads that FIFO",
				    path);
		if (wait_for(nullptr, 0, monotonic_ns() + READER_POLL_NS))
			return -1;
	}
	sink_open(sink, fd, fd == STDOUT_FILENO ? "standard output" : path);
	return 0;
}

int destination_close(struct sink *sink)
{
	int result = sink_flush(sink);

	/* NFS reports a full disk only now. */
	if (sink->fd > STDERR_FILENO && close(sink->fd) && !result)
		result = fail_for_path(sink->name, errno);
	*sink = (struct sink){};
	return result;
}

/* Puts `name` in place of the path's last part, or of all of it if `name` is absolute. */
static int rename_last_part(char path[PATH_MAX], const char *name)
{
	const char *slash = strrchr(path, '/');
	size_t kept = slash && *name != '/' ? (size_t)(slash - path) + 1 : 0;

	if (kept + strlen(name) >= PATH_MAX) {
		errno = ENAMETOOLONG;
		return -1;
	}
	memcpy(path + kept, name, strlen(name) + 1);
	return 0;
}

/* Not realpath(), which refuses a link to a file that is yet to be made. */
static int follow_links(char target[PATH_MAX], const char *path)
{
	char link[PATH_MAX];

	*target = '\0';
	for (int depth = 0; depth <= MAXSYMLINKS; depth++) {
		if (rename_last_part(target, path))
			return -1;

		ssize_t bytes = readlink(target, link, sizeof(link) - 1);

		if (bytes < 0)
			return 0;
		link[bytes] = '\0';
		path = link;
	}
	errno = ELOOP;
	return -1;
}

/* Returns the descriptor of a new file beside the one that the path leads to, or -1 and errno. */
static int open_draft(struct replacement *replacement, const char *path)
{
	if (follow_links(replacement->target, path))
		return -1;
	memcpy(replacement->draft, replacement->target, strlen(replacement->target) + 1);
	if (rename_last_part(replacement->draft, ".rdmaperf-XXXXXX"))
		return -1;
	return mkostemp(replacement->draft, O_CLOEXEC);
}

int destination_check(const char *path)
{
	struct replacement replacement;
	struct stat file;

	if (standard_stream(path) >= 0)
		return 0;
	if (!stat(path, &file)) {
		if (S_ISDIR(file.st_mode) || S_ISSOCK(file.st_mode))
			return fail_for_path(path, S_ISDIR(file.st_mode) ? EISDIR : ENXIO);
		return eaccess(path, W_OK) ? fail_for_path(path, errno) : 0;
	}

	int fd = errno == ENOENT && *path ? open_draft(&replacement, path) : -1;

	if (fd < 0)
		return fail_for_path(path, errno);
	close(fd);
	unlink(replacement.draft);
	return 0;
}

/* Whether a new file can take the path's place. One without a name is one that /dev/fd leads to. */
static bool is_replaceable(const char *path)
{
	struct stat file;

	return standard_stream(path) < 0 &&
	       (stat(path, &file) || (S_ISREG(file.st_mode) && file.st_nlink));
}

int destination_open_scratch(struct sink *sink, const char *path)
{
	struct replacement replacement;
	int fd = is_replaceable(path) ? open_draft(&replacement, path) : -1;

	if (fd >= 0) {
		unlink(replacement.draft);
		sink_open(sink, fd, path);
		return 0;
	}
	fd = open(P_tmpdir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	/* A container may have nowhere to write. */
	if (fd < 0 && (fd = memfd_create("runs", MFD_CLOEXEC)) < 0)
		return fail_for_path(SCRATCH_NAME, errno);
	sink_open(sink, fd, SCRATCH_NAME);
	return 0;
}

static int write_and_close(struct sink *sink, const struct tree *tree, const struct spool *spool)
{
	int result = spool_write_document(spool, tree, sink);

	return destination_close(sink) ? -1 : result;
}

/* Returns 1 if the directory does not allow it, or the file is a mount point. */
static int replace(const char *path, const struct stat *old, const struct tree *tree,
		   const struct spool *spool)
{
	struct replacement replacement;
	int fd = open_draft(&replacement, path);
	struct sink sink;
	int result;

	if (fd < 0)
		return old ? 1 : fail_for_path(path, errno);
	sink_open(&sink, fd, path);
	if (old && (fchown(fd, old->st_uid, old->st_gid) || fchmod(fd, old->st_mode & 0777))) {
		close(fd);
		result = 1;
	} else {
		result = write_and_close(&sink, tree, spool);
	}
	if (!result && rename(replacement.draft, replacement.target))
		result = old ? 1 : fail_for_path(path, errno);
	if (result)
		unlink(replacement.draft);
	return result;
}

int destination_save_spooled(const char *path, const struct tree *tree, const struct spool *spool,
			     uint64_t timeout_ns)
{
	struct stat file;
	struct sink sink;

	if (is_replaceable(path)) {
		int result = replace(path, stat(path, &file) ? nullptr : &file, tree, spool);

		if (result <= 0)
			return result;
	}
	if (destination_open(&sink, path, false, timeout_ns))
		return -1;
	return write_and_close(&sink, tree, spool);
}

int destination_save(const char *path, const struct tree *tree, uint64_t timeout_ns)
{
	return destination_save_spooled(path, tree, &(struct spool){}, timeout_ns);
}
