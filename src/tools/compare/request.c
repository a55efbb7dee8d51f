#include "tools/compare/request.h"

#include "base/failure.h"
#include "options/values.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_THRESHOLD 0.05
#define PATH_ARGUMENT 1 /* getopt's key for what is no option */

#define CRITERIA_HELP                                                                               \
	"  --threshold=PERCENT  the least change that counts (default 5%)\n"                        \
	"  --latency=FIGURE     judge latency by its median (default), mean, p99 or p99.9\n"        \
	"  --allow-missing      let cases of the baseline be absent from the new results\n"         \
	"  -h, --help           show this text\n"                                                   \
	"\nResults are the JSON or the printed tables of the ib_* programs or of stock perftest,\n" \
	"the JSON of rdmaperf qualify or rdmaperf-fabric, or directories of those.\n"               \
	"Runs of the same case are its repeats.\n"

static const char compare_help[] =
	"Usage: rdmaperf compare [OPTION]... BASELINE NEW\n"
	"       rdmaperf compare [OPTION]... BASELINE... --vs NEW...\n\n"
	"Shows how each case changed, and whether that is more than noise.\n\n"
	"  --vs                 ends the baseline's files\n"
	"  --json=FILE          also write the comparison as JSON; - is stdout, in place of the table\n" CRITERIA_HELP
	"\nExit status: 0 no regression, 3 a regression, 2 bad usage, and 1 if a new case failed,\n"
	"is missing or could not be judged.\n";

static const char report_help[] =
	"Usage: rdmaperf report [OPTION]... RESULTS... -o FILE.html [--baseline RESULTS...]\n\n"
	"Writes the results as one self-contained HTML page.\n\n"
	"  -o, --output=FILE    where to write the page; - is stdout\n"
	"  --baseline=RESULTS   overlay and compare with these, and the files straight after\n"
	"  --title=TEXT         the page's heading\n" CRITERIA_HELP;

#define SHARED_OPTIONS                                                                             \
	{ "threshold", required_argument, nullptr, 't' },                                          \
		{ "latency", required_argument, nullptr, 'l' },                                    \
		{ "allow-missing", no_argument, nullptr, 'm' },                                    \
		{ "allow_missing", no_argument, nullptr, 'm' },                                    \
		{ "help", no_argument, nullptr, 'h' }

static const struct option compare_options[] = {
	SHARED_OPTIONS,
	{ "vs", no_argument, nullptr, 'v' },
	{ "json", required_argument, nullptr, 'o' },
	{},
};

static const struct option report_options[] = {
	SHARED_OPTIONS,
	{ "output", required_argument, nullptr, 'o' },
	{ "baseline", required_argument, nullptr, 'b' },
	{ "title", required_argument, nullptr, 'T' },
	{},
};

static int read_threshold(const char *text, double *threshold)
{
	char trimmed[VALUE_BYTES];
	double percent = 0;
	const char *suffix =
		value_trim(text, strlen(text), trimmed) ? read_decimal(trimmed, &percent) : nullptr;

	if (!suffix || (*suffix && strcmp(suffix, "%")) || percent >= 100)
		return fail(STATUS_USAGE,
			    "--threshold takes a percentage below 100, such as 5%%, not '%.80s'",
			    text);
	if (!*suffix && percent > 0 && percent < 1)
		return fail(STATUS_USAGE, "--threshold=%g is ambiguous: write %g%% or %g%%",
			    percent, percent * 100, percent);
	*threshold = percent / 100;
	return 0;
}

static int read_latency_figure(const char *text, enum figure *figure)
{
	static const struct choice choices[] = {
		{ "median", FIGURE_MEDIAN }, { "p50", FIGURE_MEDIAN }, { "mean", FIGURE_MEAN },
		{ "avg", FIGURE_MEAN },	     { "p99", FIGURE_P99 },    { "p99.9", FIGURE_P999 },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(choices); i++) {
		if (name_equals(choices[i].name, text)) {
			*figure = choices[i].value;
			return 0;
		}
	}
	return fail(STATUS_USAGE, "--latency takes median, mean, p99 or p99.9, not '%.80s'", text);
}

static int add_path(struct request *request, bool baseline, char *path)
{
	return baseline ? LIST_ADD(request->baseline_paths, path)
			: LIST_ADD(request->current_paths, path);
}

/* `in_baseline` says which side the next path belongs to. */
static int take_option(struct request *request, int key, bool *in_baseline)
{
	struct criteria *criteria = &request->comparison.criteria;

	if (key != PATH_ARGUMENT && request->for_report)
		*in_baseline = key == 'b';
	switch (key) {
	case PATH_ARGUMENT:
	case 'b':
		return add_path(request, *in_baseline, optarg);
	case 't':
		return read_threshold(optarg, &criteria->threshold);
	case 'l':
		return read_latency_figure(optarg, &criteria->latency);
	case 'v':
		*in_baseline = false;
		break;
	case 'm':
		criteria->allow_missing = true;
		break;
	case 'o':
		request->output = optarg;
		break;
	case 'T':
		request->title = texts_keep(&request->texts, optarg);
		break;
	default:
		request->help = true;
	}
	return 0;
}

static int check_paths(struct request *request, bool in_baseline)
{
	if (request->for_report) {
		/* As in "report --baseline old.json new.json". */
		if (!request->current_paths.count && request->baseline_paths.count == 2 &&
		    add_path(request, false,
			     request->baseline_paths.items[--request->baseline_paths.count]))
			return -1;
		if (!request->current_paths.count)
			return fail(STATUS_USAGE,
				    "name the results to report, before any --baseline");
		return request->output ? 0 : fail(STATUS_USAGE, "name the page with -o FILE.html");
	}
	if (in_baseline && request->baseline_paths.count == 2)
		return add_path(request, false,
				request->baseline_paths.items[--request->baseline_paths.count]);
	if (request->baseline_paths.count && request->current_paths.count)
		return 0;
	return fail(
		STATUS_USAGE,
		"name a baseline and new results; with several files, put --vs between the two");
}

static int parse(struct request *request, int argc, char **argv)
{
	const struct option *options = request->for_report ? report_options : compare_options;
	bool in_baseline = !request->for_report;
	int key;

	request->comparison.criteria = (struct criteria){ DEFAULT_THRESHOLD, FIGURE_MEDIAN, false };
	for (int at = 1; (key = getopt_long(argc, argv, request->for_report ? "-:ho:" : "-:h",
					    options, nullptr)) != -1;
	     at = optind) {
		if (key == ':')
			return fail(STATUS_USAGE, "%.80s needs a value", argv[at]);
		if (key == '?')
			return fail(STATUS_USAGE, "%s has no option '%.80s'", argv[0], argv[at]);
		if (take_option(request, key, &in_baseline))
			return -1;
	}
	while (optind < argc)
		if (add_path(request, in_baseline, argv[optind++]))
			return -1;
	return request->help ? 0 : check_paths(request, in_baseline);
}

static int check_output(const struct request *request, char *const *paths, size_t count)
{
	for (size_t i = 0; request->output && i < count; i++)
		if (results_path_includes(paths[i], request->output))
			return fail(STATUS_USAGE,
				    "%s is among the results, so it cannot take the output",
				    request->output);
	return 0;
}

int request_open(struct request *request, int argc, char **argv)
{
	if (parse(request, argc, argv))
		return -1;
	if (request->help) {
		fputs(request->for_report ? report_help : compare_help, stdout);
		return -1;
	}
	if (check_output(request, request->baseline_paths.items, request->baseline_paths.count))
		return -1;
	return check_output(request, request->current_paths.items, request->current_paths.count);
}

int request_load(struct request *request)
{
	request->baseline =
		(struct results){ .texts = &request->texts, .keep_runs = request->for_report };
	request->current = request->baseline;
	if (results_load(&request->baseline, request->baseline_paths.items,
			 request->baseline_paths.count) ||
	    results_load(&request->current, request->current_paths.items,
			 request->current_paths.count))
		return -1;
	request->comparison.baseline = &request->baseline;
	request->comparison.current = &request->current;
	return request->baseline_paths.count ? comparison_open(&request->comparison) : 0;
}

int request_close(struct request *request)
{
	if (fflush(stdout) || ferror(stdout))
		fail(STATUS_SETUP, "cannot write to standard output: %s", strerror(errno));
	comparison_close(&request->comparison);
	results_close(&request->baseline);
	results_close(&request->current);
	texts_close(&request->texts);
	free(request->baseline_paths.items);
	free(request->current_paths.items);
	return failure_status();
}
