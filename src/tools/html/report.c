#include "tools/commands.h"

#include "base/failure.h"
#include "report/destination.h"
#include "tools/compare/request.h"
#include "tools/html/page.h"

#include <errno.h>
#include <string.h>

static int fail_to_write(const char *path)
{
	return fail(STATUS_SETUP, "cannot write to %s: %s", path, strerror(errno));
}

static int write_page(const struct request *request, bool loaded)
{
	struct page page = {
		.out = destination_is_stdout(request->output) ? stdout
							      : fopen(request->output, "we"),
		.title = request->title,
		.results = &request->current,
		.comparison = request->baseline_paths.count ? &request->comparison : nullptr,
	};

	if (!page.out)
		return fail_to_write(request->output);

	int result = loaded ? page_write(&page) : page_write_failure(&page);

	if (page.out == stdout)
		return result;

	bool lost = ferror(page.out);

	return fclose(page.out) || lost ? fail_to_write(request->output) : result;
}

int report_main(int argc, char **argv)
{
	struct request request = { .for_report = true };

	if (!request_open(&request, argc, argv))
		write_page(&request, !request_load(&request));
	return request_close(&request);
}
