#include "report_fixture.h"

#include "base/log.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CAPTURE_BYTES (1 << 20)

struct fixture fixture;

static struct capture {
	int fd, saved_fd;
	char text[CAPTURE_BYTES];
} captures[] = { { .fd = STDOUT_FILENO }, { .fd = STDERR_FILENO } };

static void capture_start(struct capture *capture)
{
	int file = memfd_create("capture", 0);

	fflush(nullptr);
	capture->saved_fd = dup(capture->fd);
	dup2(file, capture->fd);
	close(file);
}

static char *capture_stop(struct capture *capture)
{
	ssize_t bytes = pread(capture->fd, capture->text, CAPTURE_BYTES - 1, 0);

	dup2(capture->saved_fd, capture->fd);
	close(capture->saved_fd);
	assert_in_range(bytes, 0, CAPTURE_BYTES - 2);
	capture->text[bytes] = '\0';
	return capture->text;
}

static void parse(enum test test, const char *options)
{
	static char words[512];
	static char *argv[64];
	int argc = 0;

	snprintf(words, sizeof(words), "program %s", options);
	for (char *word = strtok(words, " "); word; word = strtok(nullptr, " "))
		argv[argc++] = word;
	argv[argc] = nullptr;
	assert_int_equal(config_parse(&fixture.config, test, argc, argv), 0);
}

void fixture_open(enum test test, const char *options)
{
	failure_clear();
	log_set_name("program");
	parse(test, options);
	fixture.setting = (struct setting){
		.local = { .host = "here", .device = "dev0", .link_bits_per_s = 100000000000 },
		.queues = { .ethernet = true,
			    .relaxed_ordering = true,
			    .qp_count = 1,
			    .mtu_bytes = 4096,
			    .gid_index = { 1, -1 },
			    .outstanding_reads = 16,
			    .tx_depth = 128,
			    .rx_depth = 512 },
	};
	capture_start(&captures[0]);
	capture_start(&captures[1]);
	report_open(&fixture.report, &fixture.config);
}

void fixture_begin(enum test test, const char *options)
{
	fixture_open(test, options);
	report_banner(&fixture.report, &fixture.setting);
	capture_stop(&captures[0]);
	capture_start(&captures[0]);
	report_begin(&fixture.report, true);
}

void fixture_close(void)
{
	report_close(&fixture.report);
	fixture.out = capture_stop(&captures[0]);
	fixture.err = capture_stop(&captures[1]);
}

void fixture_report(enum test test, const char *options, const struct run *run)
{
	fixture_begin(test, options);
	report_run(&fixture.report, run);
	report_finish(&fixture.report);
	fixture_close();
}

struct run bandwidth_run(uint32_t size_bytes, double per_s)
{
	struct rate rate = { .messages = 5000, .per_s = per_s, .peak_per_s = 2 * per_s };

	return (struct run){ .size_bytes = size_bytes,
			     .finished = true,
			     .has_row = true,
			     .seconds = 1,
			     .total = rate,
			     .outbound = { .measured = true, .rate = rate } };
}

struct run latency_run(uint64_t *samples, uint64_t count)
{
	struct run run = {
		.size_bytes = 2,
		.finished = true,
		.has_row = true,
		.seconds = 1,
		.iterations = count,
		.distribution = { &fixture.histogram, 0.125, 4, samples, count },
	};

	histogram_reset(&fixture.histogram);
	for (uint64_t i = 0; i < count; i++)
		histogram_record(&fixture.histogram, samples[i]);
	run.latency = latency_summarise(&run.distribution);
	run.latency.exchanges_per_s = 1234.5;
	return run;
}

void check_contains(const char *text, const char *part, bool expected, const char *file, int line)
{
	if (!!strstr(text, part) == expected)
		return;
	print_error("\"%s\" is %s:\n%s\n", part, expected ? "not in" : "in", text);
	_fail(file, line);
}
