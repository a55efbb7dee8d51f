/* Finding a plan, and the memory that it lives in. */
#include "tools/qualify/plan.h"

#include "base/failure.h"
#include "base/log.h"
#include "tools/shell.h"

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PLAN_SUFFIX ".ini"

struct plan_block {
	struct plan_block *next;
	max_align_t data[];
};

static void *fail_for_memory(void)
{
	fail(STATUS_SETUP, "out of memory for the plan");
	return nullptr;
}

void *plan_allocate(struct plan *plan, size_t count, size_t element_bytes)
{
	struct plan_block *block = calloc(1, sizeof(*block) + count * element_bytes);

	if (!block)
		return fail_for_memory();
	block->next = plan->blocks;
	plan->blocks = block;
	return block->data;
}

char *plan_format(struct plan *plan, const char *format, ...)
{
	va_list arguments;
	char *text, *kept;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return fail_for_memory();
	kept = plan_allocate(plan, (size_t)length + 1, 1);
	if (kept)
		memcpy(kept, text, (size_t)length);
	free(text);
	return kept;
}

struct plan_key *plan_add_key(struct plan *plan, struct plan_section *section,
			      const struct option_row *row, unsigned int line)
{
	struct plan_key **end = &section->keys;

	while (*end)
		end = &(*end)->next;
	*end = plan_allocate(plan, 1, sizeof(**end));
	if (*end)
		**end = (struct plan_key){ .row = row, .line = line };
	return *end;
}

int plan_key_append(struct plan_key *key, const char *text)
{
	size_t length = strlen(text);
	char *longer = realloc(key->text, key->text_length + length + 1);

	if (!longer) {
		fail_for_memory();
		return -1;
	}
	memcpy(longer + key->text_length, text, length + 1);
	key->text = longer;
	key->text_length += length;
	return 0;
}

void plan_point_at(const struct plan *plan, unsigned int line)
{
	static char place[PATH_MAX + 16];

	snprintf(place, sizeof(place), "%s:%u", plan->path, line);
	log_set_name(line ? place : nullptr);
}

char *plan_case_command(const struct plan_case *one)
{
	char *command = nullptr;
	size_t bytes;
	FILE *to = open_memstream(&command, &bytes);
	bool whole = to;

	for (int i = 0; whole && i < one->argc; i++) {
		char *word = shell_quote(one->argv[i]);

		whole = word && fprintf(to, "%s%s", i ? " " : "", word) >= 0;
		free(word);
	}
	if (to && !fclose(to) && whole && command)
		return command;
	free(command);
	return fail_for_memory();
}

/* Beside the program in a build tree, then in a moved installation, then where it was installed. */
static void list_shipped(glob_t *found)
{
	char self[PATH_MAX] = "", pattern[2 * PATH_MAX];
	const char *directory =
		readlink("/proc/self/exe", self, sizeof(self) - 1) > 0 ? dirname(self) : "";
	const char *places[][2] = { { directory, "/shipped-plans" },
				    { directory, "/../share/" PACKAGE "/plans" },
				    { PLAN_DIRECTORY, "" } };

	for (size_t i = 0; i < ARRAY_LENGTH(places) && !found->gl_pathc; i++) {
		snprintf(pattern, sizeof(pattern), "%s%s/*" PLAN_SUFFIX, places[i][0],
			 places[i][1]);
		glob(pattern, 0, nullptr, found);
	}
}

static const char *name_of_file(struct plan *plan, const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	const char *dot = strrchr(name, '.');

	return plan_format(plan, "%.*s", dot && dot != name ? (int)(dot - name) : INT_MAX, name);
}

static int find_shipped(struct plan *plan, const char *name)
{
	glob_t found = {};
	const char *known = "";

	list_shipped(&found);
	for (size_t i = 0; known && !plan->name && i < found.gl_pathc; i++) {
		const char *shipped = name_of_file(plan, found.gl_pathv[i]);

		known = shipped ? plan_format(plan, "%s%s%s", known, i ? ", " : "", shipped)
				: nullptr;
		if (shipped && !strcasecmp(shipped, name)) {
			plan->name = shipped;
			snprintf(plan->path, sizeof(plan->path), "%s", found.gl_pathv[i]);
		}
	}
	globfree(&found);
	if (!known || plan->name)
		return known ? 0 : -1;
	return fail(STATUS_USAGE, "'%.80s' is neither a file nor a shipped plan (%s)", name,
		    *known ? known : "none is installed in " PLAN_DIRECTORY);
}

int plan_find(struct plan *plan, const char *name)
{
	struct stat file;

	if (!strchr(name, '/') && (stat(name, &file) || S_ISDIR(file.st_mode)))
		return find_shipped(plan, name);
	if (snprintf(plan->path, sizeof(plan->path), "%s", name) >= (int)sizeof(plan->path))
		return fail(STATUS_USAGE, "cannot read %.80s: %s", name, strerror(ENAMETOOLONG));
	plan->name = name_of_file(plan, name);
	return plan->name ? 0 : -1;
}

static void release_keys(const struct plan_section *section)
{
	for (const struct plan_key *key = section->keys; key; key = key->next)
		free(key->text);
}

void plan_close(struct plan *plan)
{
	for (const struct plan_section *section = plan->sections; section; section = section->next)
		release_keys(section);
	release_keys(&plan->overrides);
	while (plan->blocks) {
		struct plan_block *block = plan->blocks;

		plan->blocks = block->next;
		free(block);
	}
	*plan = (struct plan){};
}
