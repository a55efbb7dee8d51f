#include "report/json_run.h"

#include <math.h>

/* Bands are then at most 3% wide, and there are a few hundred at most. */
#define HISTOGRAM_JSON_STEP_BITS 5

static const char *direction_name(bool client_posts)
{
	return client_posts ? "client_to_server" : "server_to_client";
}

static const char *row_direction(const struct workload *workload)
{
	return workload->bidirectional ? "both" : direction_name(!workload->reversed);
}

static void put_case(struct node entry, const struct workload *workload, uint32_t size_bytes,
		     const char *direction)
{
	node_text(entry, "test", test_program_name(workload->test));
	node_text(entry, "transport", transport_name(workload->transport));
	node_count(entry, "size_bytes", size_bytes);
	node_text(entry, "direction", direction);
	node_count(entry, "qps", workload->qps);
}

static void put_identity(struct node entry, const struct run_record *record, const char *direction,
			 bool primary)
{
	put_case(entry, &record->config->workload, record->run->size_bytes, direction);
	node_count(entry, "repeat", record->run->repeat);
	node_count(entry, "run", record->index);
	node_flag(entry, "primary", primary);
	node_flag(entry, "finished", record->run->finished);
	node_number(entry, "seconds", record->run->seconds);
}

static void put_rate(struct node entry, const struct rate *rate, uint32_t size_bytes)
{
	node_count(entry, "messages", rate->messages);
	node_number(entry, "messages_per_s", rate->per_s);
	node_number(entry, "bytes_per_s", rate->per_s * size_bytes);
	if (rate->peak_per_s > 0)
		node_number(entry, "peak_bytes_per_s", rate->peak_per_s * size_bytes);
}

static void put_bandwidth(struct node entry, const struct run_record *record,
			  const struct rate *rate)
{
	const struct run *run = record->run;
	struct node bandwidth = node_object(entry, "bandwidth");
	double link = link_bytes_per_s(&record->config->workload, record->setting);

	put_rate(bandwidth, rate, run->size_bytes);
	if (rate != &run->total)
		link /= 2;
	if (link > 0)
		node_number(bandwidth, "link_share", rate->per_s * run->size_bytes / link);
}

static void put_spread(struct node entry, const struct spread *spread, double scale)
{
	node_number(entry, "min", spread->min * scale);
	node_number(entry, "median", spread->median * scale);
	node_number(entry, "max", spread->max * scale);
	node_number(entry, "spread_share", spread->share);
}

/* Those asked for, merged into a ladder that is the same in every document. */
static void put_percentiles(struct node latency, const struct run_record *record)
{
	static const double ladder[] = { 1, 10, 25, 50, 75, 90, 95, 99, 99.9, 99.99, 99.999 };
	const struct output_config *output = &record->config->output;
	struct node columns = node_object(latency, "percentiles");
	struct node percents = node_array(columns, "percent"), times = node_array(columns, "ns");

	for (double last = -1, next;; last = next) {
		next = INFINITY;
		for (size_t i = 0; i < ARRAY_LENGTH(ladder); i++)
			if (ladder[i] > last)
				next = fmin(next, ladder[i]);
		for (uint32_t i = 0; i < output->percentile_count; i++)
			if (output->percentiles[i] > last)
				next = fmin(next, output->percentiles[i]);
		if (isinf(next))
			return;
		node_number(percents, nullptr, next);
		node_number(times, nullptr, run_percentile_ns(record->run, next));
	}
}

static void put_histogram(struct node latency, const struct distribution *distribution)
{
	struct node columns = node_object(latency, "histogram");
	struct node lows = node_array(columns, "low_ns"), highs = node_array(columns, "high_ns");
	struct node samples = node_array(columns, "samples");

	for (struct band band = {}; band_next(&band, distribution, HISTOGRAM_JSON_STEP_BITS);) {
		node_formatted(lows, nullptr, band.low_ns, "%.6g");
		node_formatted(highs, nullptr, band.high_ns, "%.6g");
		node_count(samples, nullptr, band.samples);
	}
}

static struct node put_latency(struct node entry, const struct run_record *record)
{
	const struct latency *figures = &record->run->latency;
	struct node latency = node_object(entry, "latency");

	node_count(latency, "samples", figures->samples);
	node_flag(latency, "halved", workload_is_ping_pong(&record->config->workload));
	node_number(latency, "exchanges_per_s", figures->exchanges_per_s);
	node_number(latency, "min_ns", figures->min_ns);
	node_number(latency, "median_ns", figures->median_ns);
	node_number(latency, "mean_ns", figures->mean_ns);
	node_number(latency, "deviation_ns", figures->deviation_ns);
	node_number(latency, "p99_ns", figures->p99_ns);
	node_number(latency, "p999_ns", figures->p999_ns);
	node_number(latency, "max_ns", figures->max_ns);
	if (record->run->distribution.histogram)
		put_percentiles(latency, record);
	return latency;
}

/* Returns the latency's node, if there is one. */
static struct node put_figures(struct node entry, const struct run_record *record)
{
	const struct workload *workload = &record->config->workload;

	if (!run_has_figures(record->run, workload))
		return (struct node){};
	if (workload->latency)
		return put_latency(entry, record);
	put_bandwidth(entry, record, &record->run->total);
	return (struct node){};
}

static void put_delivery(struct node entry, const struct delivery *counts)
{
	struct node delivery = node_object(entry, "delivery");

	node_count(delivery, "sent", counts->sent);
	node_flag(delivery, "any_arrived", counts->arrived);
	if (!counts->counted)
		return;
	node_count(delivery, "arrived", counts->arrived);
	node_count(delivery, "lost", delivery_lost(counts));
	node_number(delivery, "loss_share", delivery_loss_share(counts));
}

static void put_sender(struct node entry, const struct run_record *record, const struct flow *flow)
{
	static const char *const names[] = {
		[BOTTLENECK_CPU] = "cpu",
		[BOTTLENECK_SEND_QUEUE] = "send_queue",
		[BOTTLENECK_RATE_LIMIT] = "rate_limit",
	};
	bool paced = flow == &record->run->outbound && record->config->pacing.kind != PACING_NONE;
	enum bottleneck bottleneck = flow_bottleneck(flow, paced);

	if (bottleneck == BOTTLENECK_UNKNOWN)
		return;

	struct node sender = node_object(entry, "sender");

	node_text(sender, "bottleneck", names[bottleneck]);
	node_number(sender, "queue_full_share", flow->queue_full_share);
}

static void put_cpu(struct node entry, const struct cpu_load *load)
{
	struct node cpu = node_object(entry, "cpu");

	node_number(cpu, "machine_percent", load->machine_percent);
	node_number(cpu, "process_percent", load->process_percent);
}

static void put_counters(struct node entry, const char *key, const struct counter_changes *changes)
{
	if (!changes)
		return;

	struct node list = node_array(entry, key);

	for (uint32_t i = 0; i < changes->count; i++) {
		struct node counter = node_object(list, nullptr);

		node_text(counter, "name", changes->items[i].name);
		node_count(counter, "change", changes->items[i].change);
	}
}

static void put_ports(struct node entry, const struct run *run)
{
	struct node list = node_array(entry, "per_port");

	for (size_t i = 0; i < ARRAY_LENGTH(run->ports); i++)
		put_rate(node_object(list, nullptr), &run->ports[i], run->size_bytes);
}

static void put_threads(struct node entry, const struct run *run)
{
	struct node list = node_array(entry, "per_thread");

	for (uint32_t i = 0; i < run->thread_count; i++) {
		struct node thread = node_object(list, nullptr);

		node_text(thread, "device", run->threads[i].device);
		if (run->threads[i].cpu >= 0)
			node_count(thread, "cpu", (uint64_t)run->threads[i].cpu);
		put_rate(thread, &run->threads[i].rate, run->size_bytes);
	}
}

static void put_qps(struct node entry, const struct run *run)
{
	struct node columns = node_object(entry, "per_qp");
	struct node numbers = node_array(columns, "number"), ports = node_array(columns, "port");
	struct node messages = node_array(columns, "messages");
	struct node rates = node_array(columns, "bytes_per_s");
	struct spread spread;

	for (uint32_t i = 0; i < run->qp_count; i++) {
		node_count(numbers, nullptr, run->qps[i].number);
		node_count(ports, nullptr, run->qps[i].port);
		node_count(messages, nullptr, run->qps[i].rate.messages);
		node_number(rates, nullptr, run->qps[i].rate.per_s * run->size_bytes);
	}
	if (!run_qp_spread(run, &spread))
		put_spread(node_object(entry, "qp_bytes_per_s"), &spread, run->size_bytes);
}

/* To an object under their keys, or to the ends of that object's columns. */
static void put_point_figure(struct node parent, bool in_columns, const char *key, double figure)
{
	if (in_columns)
		node_number(node_column(parent, key), nullptr, figure);
	else
		node_number(parent, key, figure);
}

static void put_point(struct node parent, bool in_columns, const struct run_record *record,
		      const struct series_point *point)
{
	double per_s = point->messages / point->seconds;
	uint32_t size_bytes = record->run->size_bytes;

	put_point_figure(parent, in_columns, "start_s", point->start_s);
	put_point_figure(parent, in_columns, "seconds", point->seconds);
	if (record->config->workload.latency) {
		bool any = point->samples > 0;

		put_point_figure(parent, in_columns, "exchanges_per_s", per_s);
		put_point_figure(parent, in_columns, "mean_ns", point->total_ns / point->samples);
		put_point_figure(parent, in_columns, "p99_ns", any ? point->p99_ns : NAN);
		put_point_figure(parent, in_columns, "max_ns", any ? point->max_ns : NAN);
		return;
	}
	put_point_figure(parent, in_columns, "bytes_per_s", per_s * size_bytes);
	put_point_figure(parent, in_columns, "messages_per_s", per_s);
	if (in_columns && record->series->merges)
		put_point_figure(parent, true, "lowest_bytes_per_s",
				 point->lowest_per_s * size_bytes);
}

static void put_series(struct node entry, const struct run_record *record)
{
	const struct series *series = record->series;
	struct node parent = node_object(entry, "series");

	node_count(parent, "intervals", series->interval_count);
	node_count(parent, "intervals_per_point", UINT64_C(1) << series->merges);
	put_point(node_object(parent, "lowest"), false, record, &series->lowest);
	if (record->config->workload.latency)
		put_point(node_object(parent, "slowest"), false, record, &series->slowest);

	struct node columns = node_object(parent, "points");

	for (uint32_t i = 0; i < series->point_count; i++)
		put_point(columns, true, record, &series->points[i]);
}

static void put_shares(struct node entry, const struct workload *workload, const struct run *run)
{
	if (workload->dual_port && !workload->latency)
		put_ports(entry, run);
	if (run->thread_count)
		put_threads(entry, run);
	if (run->qp_count)
		put_qps(entry, run);
}

void json_put_run(struct node entry, const struct run_record *record)
{
	const struct config *config = record->config;
	const struct workload *workload = &config->workload;
	const struct run *run = record->run;
	struct delivery delivery;

	put_identity(entry, record, row_direction(workload), true);
	node_flag(entry, "missed_limit", !record->met_limits);

	struct node latency = put_figures(entry, record);

	if (latency.tree && run->distribution.histogram)
		put_histogram(latency, &run->distribution);
	if (run_delivery(run, &delivery))
		put_delivery(entry, &delivery);
	if (!workload->bidirectional)
		put_sender(entry, record,
			   config_is_active(config) ? &run->outbound : &run->inbound);
	if (run->background.messages)
		put_rate(node_object(entry, "background"), &run->background,
			 workload->load_size_bytes);
	put_cpu(entry, &run->cpu);
	put_counters(entry, "local_counters", run->counters);
	put_counters(entry, "remote_counters", run->peer_counters);
	put_shares(entry, workload, run);
	if (record->series && record->series->interval_count)
		put_series(entry, record);
}

void json_put_direction(struct node entry, const struct run_record *record, const struct flow *flow)
{
	bool we_post = flow == &record->run->outbound;

	put_identity(entry, record, direction_name(we_post == config_is_client(record->config)),
		     false);
	put_bandwidth(entry, record, &flow->rate);
	if (flow->delivery_known)
		put_delivery(entry, &flow->delivery);
	put_sender(entry, record, flow);
}

void json_put_interval(struct node entry, const struct run_record *record, double start_s)
{
	const struct workload *workload = &record->config->workload;

	put_case(entry, workload, record->run->size_bytes, row_direction(workload));
	node_count(entry, "run", record->index);
	node_number(entry, "start_s", start_s);
	node_number(entry, "seconds", record->run->seconds);
	put_figures(entry, record);
	put_cpu(entry, &record->run->cpu);
}

void json_put_repeats(struct node list, const struct config *config, const struct repeats *repeats)
{
	const struct workload *workload = &config->workload;

	for (uint32_t i = 0; i < workload->size_count; i++) {
		if (!repeats->counts[i])
			continue;

		struct node entry = node_object(list, nullptr);
		struct spread spread = repeats_spread(repeats, i);

		put_case(entry, workload, workload->sizes[i], row_direction(workload));
		node_count(entry, "count", repeats->counts[i]);
		put_spread(node_object(entry, workload->latency ? "median_ns" : "bytes_per_s"),
			   &spread, 1);
	}
}
