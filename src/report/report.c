#include "report/report.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "report/banner.h"
#include "report/destination.h"
#include "report/explain.h"
#include "report/json_document.h"
#include "report/json_run.h"
#include "report/notes.h"
#include "report/table.h"

#include <unistd.h>

static bool is_silent(const struct report *report)
{
	return report->config->output.silent;
}

static bool is_endless(const struct report *report)
{
	return report->config->workload.end == END_NEVER;
}

static bool json_takes_stdout(const struct output_config *output)
{
	return (output->json && destination_is_stdout(output->json_path)) ||
	       destination_is_stdout(output->json_lines_path);
}

/* For the rows, or the bare numbers of --output. nullptr if they are not printed. */
static struct sink *row_sink(struct report *report)
{
	return is_silent(report) || json_takes_stdout(&report->config->output) ? nullptr
									       : &report->out;
}

struct sink *report_frame_sink(struct report *report)
{
	return report->config->output.bare == OUTPUT_TABLE ? row_sink(report) : nullptr;
}

struct sink *report_note_sink(struct report *report)
{
	if (is_silent(report))
		return nullptr;
	return report_frame_sink(report) ? &report->out : &report->err;
}

static int flush(struct report *report)
{
	int result = sink_flush(&report->out);

	return sink_flush(&report->err) ? -1 : result;
}

int report_open(struct report *report, const struct config *config)
{
	const struct output_config *output = &config->output;

	*report = (struct report){ .config = config, .started = time(nullptr) };
	sink_open(&report->out, STDOUT_FILENO, "standard output");
	sink_open(&report->err, STDERR_FILENO, "standard error");
	if (output->silent)
		return 0;
	if (output->json && destination_check(output->json_path))
		return -1;
	report->writes_json = output->json;
	if (!output->json_lines_path)
		return 0;
	return destination_open(&report->lines, output->json_lines_path,
				config->serving.keep_serving, config->control.timeout_ns);
}

int report_waiting(struct report *report, uint16_t port)
{
	banner_print_box(report_frame_sink(report));
	if (!report->config->control.port)
		sink_print(report_note_sink(report), " Listening on port %u\n", port);
	return flush(report);
}

int report_take_setting(struct report *report, const struct setting *setting)
{
	const struct config *config = report->config;
	const struct memory_config *memory = &config->memory;

	report->setting = setting;
	report->started = time(nullptr);
	if (is_silent(report))
		return 0;
	if ((memory->kind != MEMORY_HOST || memory->odp) && setting->queues.memory_method)
		log_note("buffers are registered as: %s", setting->queues.memory_method);
	if (flush(report) || limits_open(&report->limits, config, setting))
		return -1;
	return repeats_open(&report->repeats, &config->workload);
}

int report_banner(struct report *report, const struct setting *setting)
{
	if (report_frame_sink(report))
		banner_print(report_frame_sink(report), report->config, setting);
	return report_take_setting(report, setting);
}

int report_address(struct report *report, const struct qp_address *address, bool local)
{
	banner_print_address(report_frame_sink(report), report->config, address, local);
	return flush(report);
}

static void print_header_if_due(struct report *report)
{
	if (report->header_due)
		table_print_header(report_frame_sink(report), report->config);
	report->header_due = false;
}

int report_begin(struct report *report, bool has_rows)
{
	const struct config *config = report->config;

	report->has_rows = has_rows;
	report->header_due = has_rows;
	table_print_rule(report_frame_sink(report), config);
	/* Scripts take the line under the header for the row, so intervals go above it. */
	if (!config->output.interval_ns || is_endless(report))
		print_header_if_due(report);
	if (!is_silent(report))
		progress_start(&report->progress);
	return flush(report);
}

void report_progress(struct report *report, uint32_t size_bytes, double share_done, double per_s)
{
	progress_draw(&report->progress, report->config, size_bytes, share_done, per_s);
}

static void print_row(struct report *report, const struct run *run)
{
	print_header_if_due(report);
	if (row_sink(report))
		table_print_row(row_sink(report), report->config, run);
	table_print_counters(report_note_sink(report), report->config, run);
	report->last_row = *run;
	report->has_last_row = true;
}

static struct run_record record_of(const struct report *report, const struct run *run)
{
	return (struct run_record){ .config = report->config,
				    .setting = report->setting,
				    .run = run,
				    .index = report->run_count,
				    .series = &report->series,
				    .met_limits = true };
}

/* Writes {"KIND": entry} to --json-lines, if given, and releases the entry. */
static int stream_and_close(struct report *report, const char *kind, struct tree *entry)
{
	struct tree line;
	int result = 0;

	if (report->lines.name) {
		node_share(tree_open_object(&line), kind, entry);
		result = tree_write_line(&line, &report->lines);
		tree_close(&line);
	}
	tree_close(entry);
	return result;
}

int report_interval(struct report *report, const struct interval *interval)
{
	const struct config *config = report->config;
	struct run run = run_of_interval(interval);
	struct run_record record = record_of(report, &run);
	/* A run's last period may be too short to stand comparison with the others. */
	bool stub = !is_endless(report) &&
		    interval->seconds < seconds_from_ns(config->output.interval_ns) / 2;
	struct tree entry;

	if (is_silent(report))
		return 0;
	progress_erase(&report->progress);
	series_add(&report->series, &run, interval->start_s, stub);
	if (!stub)
		limits_judge_interval(&report->limits, &run);
	if (!is_endless(report)) {
		notes_print_interval(report_note_sink(report), config, &run, interval->start_s);
		report->header_due = report->has_rows;
	} else if (report->has_rows) {
		print_row(report, &run);
	}
	if (flush(report))
		return -1;
	if (!report->lines.name)
		return 0;
	json_put_interval(tree_open_object(&entry), &record, interval->start_s);
	return stream_and_close(report, "interval", &entry);
}

static int keep_entry(struct report *report, struct tree *entry)
{
	const struct output_config *output = &report->config->output;
	int result = report->writes_json ? spool_add(&report->runs, entry, output->json_path) : 0;

	return stream_and_close(report, "run", entry) ? -1 : result;
}

static int keep_run(struct report *report, const struct run_record *record)
{
	const struct flow *flows[] = { &record->run->outbound, &record->run->inbound };
	struct tree entry;
	int result;

	if (!report->writes_json && !report->lines.name)
		return 0;
	struct node root = tree_open_object(&entry);

	json_put_run(root, record);
	if (report->extend_run)
		report->extend_run(report->context, root);
	result = keep_entry(report, &entry);
	for (size_t i = 0; report->config->workload.bidirectional && i < ARRAY_LENGTH(flows); i++) {
		if (!flows[i]->measured)
			continue;
		json_put_direction(tree_open_object(&entry), record, flows[i]);
		result |= keep_entry(report, &entry);
	}
	return result;
}

static int print_finished(struct report *report, const struct run *run)
{
	const struct config *config = report->config;

	if (run->has_row)
		print_row(report, run);
	else if (!is_endless(report))
		return 0;
	notes_print_run(report_note_sink(report), config, run, &report->series);
	if (config->output.explain &&
	    explain_run(report_note_sink(report), config, report->setting, run))
		return -1;
	return flush(report);
}

int report_run(struct report *report, const struct run *run)
{
	struct run_record record = record_of(report, run);
	int result = 0;

	if (is_silent(report))
		return 0;
	progress_erase(&report->progress);
	if (run->finished) {
		record.met_limits = limits_judge_run(&report->limits, run);
		repeats_add(&report->repeats, run);
		result = print_finished(report, run);
	} else {
		notes_log_unfinished(report->config, run);
	}
	notes_log_delivery(&report->config->workload, run);
	result |= keep_run(report, &record);
	series_reset(&report->series);
	report->run_count++;
	return result;
}

static bool receives_data(const struct config *config)
{
	enum verb verb = config->workload.verb;

	return verb == VERB_READ || verb == VERB_ATOMIC ? config_sends(config)
							: config_is_target(config);
}

int report_finish(struct report *report)
{
	const struct config *config = report->config;

	if (is_silent(report))
		return 0;
	progress_erase(&report->progress);
	if (report->has_rows && !is_endless(report))
		table_print_rule(report_frame_sink(report), config);
	if (config->workload.validate && receives_data(config) && !failure_status())
		sink_print(report_note_sink(report), "VALIDATION: PASSED\n");
	notes_print_repeats(report_note_sink(report), config, &report->repeats);
	if (config->output.explain)
		explain_placement(report_note_sink(report), report->setting);
	if (flush(report))
		return -1;
	return limits_conclude(&report->limits);
}

/* Scripts take `results` for a pass, so a run that broke off has none. */
static bool has_results(const struct report *report)
{
	int status = failure_status();

	return report->has_last_row && (status == STATUS_PASSED || status == STATUS_LIMIT ||
					(is_endless(report) && status > STATUS_SIGNAL));
}

static void build_json(const struct report *report, struct tree *document)
{
	const struct config *config = report->config;
	struct node root = tree_open_object(document);

	if (report->setting)
		banner_put_json(node_object(root, "test_info"), config, report->setting);
	if (has_results(report))
		table_put_json(node_object(root, "results"), config, &report->last_row);
	json_put_preamble(root, config, report->started);
	json_put_verdict(node_object(root, "verdict"));
	limits_put_json(node_array(root, "limits"), &report->limits);
	if (report->setting)
		json_put_setting(root, report->setting);
	json_put_options(root, config);
	if (report->repeats.figures)
		json_put_repeats(node_array(root, "repeats"), config, &report->repeats);
	if (report->extend_document)
		report->extend_document(report->context, root);
	node_array(root, "runs");
}

static void write_json(struct report *report)
{
	const struct config *config = report->config;
	struct tree tree;

	if (report->lines.name) {
		json_put_verdict(tree_open_object(&tree));
		stream_and_close(report, "verdict", &tree);
	}
	if (report->writes_json) {
		build_json(report, &tree);
		destination_save_spooled(config->output.json_path, &tree, &report->runs,
					 config->control.timeout_ns);
		tree_close(&tree);
	}
}

void report_close(struct report *report)
{
	if (!report->config)
		return;
	progress_erase(&report->progress);
	if (!is_silent(report)) {
		if (failure_status() == STATUS_DATA)
			log_plain("VALIDATION: FAILED");
		write_json(report);
	}
	if (report->lines.name)
		destination_close(&report->lines);
	spool_close(&report->runs);
	repeats_close(&report->repeats);
	report->config = nullptr;
}
