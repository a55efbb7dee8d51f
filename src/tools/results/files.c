#include "tools/results/results.h"

#include "base/failure.h"
#include "base/log.h"
#include "tools/paths.h"
#include "tools/results/collect.h"
#include "tools/results/parse.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static int fail_to_read(const char *path)
{
	return fail(STATUS_SETUP, "cannot read %s: %s", path, strerror(errno));
}

/* FNV-1a */
static uint64_t fingerprint(const char *text)
{
	uint64_t hash = UINT64_C(14695981039346656037);

	while (*text)
		hash = (hash ^ (unsigned char)*text++) * UINT64_C(1099511628211);
	return hash;
}

static bool is_copy(struct results *results, const char *text)
{
	return results->several_files &&
	       !collect_is_new(results,
			       texts_format(results->texts, "file %" PRIx64, fingerprint(text)));
}

static int load_text(struct results *results, struct scanner *scanner, const char *path,
		     const char *text, size_t bytes)
{
	if (bytes != strlen(text))
		return fail(STATUS_SETUP, "%s is not text in UTF-8: it has a zero byte", path);

	/* Taken for a repeat, a copy would make the noise look like none. */
	if (is_copy(results, text)) {
		log_note("%s is a copy of an earlier file, so it is not counted as a repeat", path);
		return 0;
	}
	results->file_count++;
	return parse_file(results, scanner, path, text, bytes);
}

static int load_file(struct results *results, struct scanner *scanner, const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = nullptr;
	size_t room = 0;
	int result;

	if (!file)
		return fail_to_read(path);

	ssize_t bytes = getdelim(&text, &room, '\0', file);

	if (bytes >= 0 && !ferror(file))
		result = load_text(results, scanner, path, text, (size_t)bytes);
	else
		result = feof(file) ? load_text(results, scanner, path, "", 0) : fail_to_read(path);
	free(text);
	fclose(file);
	return result;
}

static bool has_suffix(const struct dirent *entry, const char *wanted)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return *entry->d_name != '.' && suffix && !strcasecmp(suffix, wanted);
}

static int is_json(const struct dirent *entry)
{
	return has_suffix(entry, ".json");
}

static int is_printout(const struct dirent *entry)
{
	return has_suffix(entry, ".txt") || has_suffix(entry, ".log");
}

/* The results in a directory. */
struct listing {
	const char *directory;
	struct dirent **entries;
	int count; /* -1 if it cannot be read */
	char path[PATH_MAX + NAME_MAX + 2];
};

/* Beside JSON, printouts would be the same runs again. */
static void listing_open(struct listing *listing, const char *directory)
{
	listing->directory = directory;
	listing->entries = nullptr;
	listing->count = scandir(directory, &listing->entries, is_json, versionsort);
	if (listing->count)
		return;
	free(listing->entries);
	listing->entries = nullptr;
	listing->count = scandir(directory, &listing->entries, is_printout, versionsort);
}

static const char *listing_path(struct listing *listing, int index)
{
	const char *directory = listing->directory;

	snprintf(listing->path, sizeof(listing->path), "%s%s%s", directory,
		 directory[strlen(directory) - 1] == '/' ? "" : "/",
		 listing->entries[index]->d_name);
	return listing->path;
}

static void listing_close(struct listing *listing)
{
	for (int i = 0; i < listing->count; i++)
		free(listing->entries[i]);
	free(listing->entries);
}

static int load_directory(struct results *results, struct scanner *scanner, const char *path)
{
	struct listing listing;
	int result = 0;

	listing_open(&listing, path);
	if (listing.count < 0)
		result = fail_to_read(path);
	else if (!listing.count)
		result = fail(STATUS_SETUP, "there is no .json, .txt or .log file in %s", path);
	for (int i = 0; !result && i < listing.count; i++)
		result = load_file(results, scanner, listing_path(&listing, i));
	listing_close(&listing);
	return result;
}

static int load_path(struct results *results, struct scanner *scanner, const char *path, bool alone)
{
	struct stat file;

	if (stat(path, &file))
		return fail_to_read(path);
	results->several_files = !alone || S_ISDIR(file.st_mode);
	return (S_ISDIR(file.st_mode) ? load_directory : load_file)(results, scanner, path);
}

int results_load(struct results *results, char *const *paths, size_t path_count)
{
	struct scanner scanner = {};
	int result = 0;

	for (size_t i = 0; !result && i < path_count; i++)
		result = load_path(results, &scanner, paths[i], path_count == 1);
	scanner_close(&scanner);
	if (!result)
		collect_finish(results);
	return failure_status() ? -1 : 0;
}

bool results_path_includes(const char *path, const char *file)
{
	bool found = paths_are_one_file(path, file);
	struct listing listing;

	listing_open(&listing, path);
	for (int i = 0; !found && i < listing.count; i++)
		found = paths_are_one_file(listing_path(&listing, i), file);
	listing_close(&listing);
	return found;
}
