#include "tools/commands.h"

#include "base/failure.h"
#include "base/log.h"
#include "report/destination.h"
#include "tools/compare/output.h"
#include "tools/compare/request.h"

#include <stdio.h>

static void present(const struct request *request)
{
	const struct comparison *comparison = &request->comparison;

	if (!destination_is_stdout(request->output)) {
		comparison_print(comparison);
		fflush(stdout);
	}
	if (comparison->status)
		fail(comparison->status, "%s", comparison->reason);
	if (comparison->missing.count && comparison->changes.count &&
	    !comparison->criteria.allow_missing)
		log_hint("if the missing cases were left out on purpose, add --allow-missing");
}

int compare_main(int argc, char **argv)
{
	struct request request = { .for_report = false };

	if (request_open(&request, argc, argv))
		return request_close(&request);

	bool loaded = !request_load(&request);

	if (loaded)
		present(&request);
	if (request.output)
		comparison_save_json(loaded ? &request.comparison : nullptr, request.output);
	return request_close(&request);
}
