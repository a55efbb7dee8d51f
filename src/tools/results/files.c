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

static int load_text(struct results *results, const char *path, const char *text, size_t bytes)
{
	if (bytes != strlen(text))
		return fail(STATUS_SETUP, "%s is not JSON in UTF-8: it has a zero byte", path);

	/* Taken for a repeat, a copy would make the noise look like none. */
	if (is_copy(results, text)) {
		log_note("%s is a copy of an earlier file, so it is not counted as a repeat", path);
		return 0;
	}
	results->file_count++;
	return parse_documents(results, path, text, bytes);
}

static int load_file(struct results *results, const char *path)
{
	if (paths_are_one_file(results->output, path))
		return fail(STATUS_USAGE, "%s is among the results, so it cannot take the output",
			    path);

	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t room = 0;
	int result;

	if (!file)
		return fail_to_read(path);

	ssize_t bytes = getdelim(&text, &room, '\0', file);

	if (bytes >= 0 && !ferror(file))
		result = load_text(results, path, text, (size_t)bytes);
	else
		result = feof(file) ? load_text(results, path, "", 0) : fail_to_read(path);
	free(text);
	fclose(file);
	return result;
}

static int is_json(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return *entry->d_name != '.' && suffix && !strcasecmp(suffix, ".json");
}

static int load_directory(struct results *results, const char *path)
{
	const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
	struct dirent **entries;
	int count = scandir(path, &entries, is_json, versionsort);
	int result = count ? 0 : fail(STATUS_SETUP, "there is no .json file in %s", path);

	if (count < 0)
		return fail_to_read(path);
	for (int i = 0; i < count; i++) {
		char file[PATH_MAX + NAME_MAX + 2];

		snprintf(file, sizeof(file), "%s%s%s", path, slash, entries[i]->d_name);
		if (!result)
			result = load_file(results, file);
		free(entries[i]);
	}
	free(entries);
	return result;
}

int results_load(struct results *results, char *const *paths, size_t path_count)
{
	for (size_t i = 0; i < path_count; i++) {
		struct stat file;

		if (stat(paths[i], &file))
			return fail_to_read(paths[i]);
		results->several_files = path_count > 1 || S_ISDIR(file.st_mode);
		if ((S_ISDIR(file.st_mode) ? load_directory : load_file)(results, paths[i]))
			return -1;
	}
	collect_finish(results);
	return failure_status() ? -1 : 0;
}
