#include "resources/memory/library.h"

#include "base/failure.h"
#include "base/log.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void *library_find(const struct library *library)
{
	char first_reason[256] = "";

	for (const char *const *file = library->files; *file; file++) {
		void *handle = dlopen(*file, RTLD_NOW | RTLD_NODELETE);

		if (handle)
			return handle;
		if (file == library->files)
			snprintf(first_reason, sizeof(first_reason), "%s", dlerror());
	}
	fail(STATUS_SETUP, "%s: %s", library->option, first_reason);
	log_hint("install %s, or add its directory to LD_LIBRARY_PATH", library->provider);
	return nullptr;
}

int library_load(const struct library *library, void *table)
{
	void *handle = library_find(library);
	int result = 0;

	if (!handle)
		return -1;
	for (size_t i = 0; i < library->call_count && !result; i++) {
		const struct library_call *call = &library->calls[i];
		void *function = dlsym(handle, call->symbol);

		memcpy((char *)table + call->offset, &function, sizeof(function));
		if (!function && !call->optional)
			result = fail(STATUS_SETUP, "%s: %s is too old: it lacks %s",
				      library->option, library->provider, call->symbol);
	}
	dlclose(handle);
	return result;
}
