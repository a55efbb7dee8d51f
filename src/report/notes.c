#include "report/notes.h"

#include "base/log.h"
#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#define HISTOGRAM_LINES 24
#define FINEST_STEP_BITS 6

static double usec(double ns)
{
	return ns / NS_PER_US;
}

static void log_flow_delivery(const struct workload *workload, uint32_t size_bytes,
			      const struct flow *flow, const char *way)
{
	const struct delivery *delivery = &flow->delivery;
	const char *things = workload->latency ? "pings" : "messages";

	if (!flow->delivery_known)
		return;
	if (delivery->counted)
		log_note("size %" PRIu32 ": %" PRIu64 " of %" PRIu64
			 " %s %s the peer arrived, %" PRIu64 " lost (%.4g%%)",
			 size_bytes, delivery->arrived, delivery->sent, things, way,
			 delivery_lost(delivery), 100 * delivery_loss_share(delivery));
	else if (delivery->arrived)
		log_note("size %" PRIu32
			 ": data %s the peer arrived; plain writes cannot be counted "
			 "there, so the figures are those of the sender",
			 size_bytes, way);
	else
		log_note("size %" PRIu32 ": none of %" PRIu64 " %s %s the peer arrived", size_bytes,
			 delivery->sent, things, way);
}

void notes_log_delivery(const struct workload *workload, const struct run *run)
{
	log_flow_delivery(workload, run->size_bytes, &run->outbound, "to");
	log_flow_delivery(workload, run->size_bytes, &run->inbound, "from");
}

void notes_log_unfinished(const struct config *config, const struct run *run)
{
	struct bandwidth_unit unit = bandwidth_unit(&config->output);
	const struct latency *latency = &run->latency;

	if (!run_has_figures(run, &config->workload))
		log_note("size %" PRIu32 " did not finish, and this side has no figures for it",
			 run->size_bytes);
	else if (config->workload.latency && !(latency->max_ns > 0))
		log_note("size %" PRIu32 " did not finish; so far %" PRIu64
			 " exchanges: mean %.2f usec",
			 run->size_bytes, latency->samples, usec(latency->mean_ns));
	else if (config->workload.latency)
		log_note("size %" PRIu32 " did not finish; so far %" PRIu64
			 " samples: min %.2f, median %.2f, mean %.2f, max %.2f usec",
			 run->size_bytes, latency->samples, usec(latency->min_ns),
			 usec(latency->median_ns), usec(latency->mean_ns), usec(latency->max_ns));
	else
		log_note("size %" PRIu32 " did not finish; so far %" PRIu64
			 " messages in %.3f s, %.2f %s",
			 run->size_bytes, run->total.messages, run->seconds,
			 run->total.per_s * run->size_bytes / unit.bytes_per_s, unit.name);
}

static void print_period(struct sink *sink, const char *label, double start_s, double seconds)
{
	sink_print(sink, " %-8s %8.3f to %8.3f s:", label, start_s, start_s + seconds);
}

static void print_rate(struct sink *sink, const struct config *config, uint32_t size_bytes,
		       double per_s)
{
	struct bandwidth_unit unit = bandwidth_unit(&config->output);

	sink_print(sink, " %10.2f %s, %.6f Mpps\n", per_s * size_bytes / unit.bytes_per_s,
		   unit.name, per_s / MESSAGES_PER_MPPS);
}

void notes_print_interval(struct sink *sink, const struct config *config,
			  const struct run *interval, double start_s)
{
	const struct latency *latency = &interval->latency;

	print_period(sink, "interval", start_s, interval->seconds);
	if (!config->workload.latency)
		print_rate(sink, config, interval->size_bytes, interval->total.per_s);
	else if (!latency->samples)
		sink_print(sink, " no samples\n");
	else
		sink_print(sink,
			   " %" PRIu64
			   " samples, median %.2f, mean %.2f, p99 %.2f, max %.2f usec\n",
			   latency->samples, usec(latency->median_ns), usec(latency->mean_ns),
			   usec(latency->p99_ns), usec(latency->max_ns));
}

static void print_worst_interval(struct sink *sink, const struct config *config,
				 const struct run *run, const struct series *series)
{
	if (config->workload.latency) {
		print_period(sink, "slowest", series->slowest.start_s, series->slowest.seconds);
		sink_print(sink, " max %.2f usec\n", usec(series->slowest.max_ns));
	} else {
		print_period(sink, "lowest", series->lowest.start_s, series->lowest.seconds);
		print_rate(sink, config, run->size_bytes, series->lowest.lowest_per_s);
	}
}

static void print_percentiles(struct sink *sink, const struct output_config *output,
			      const struct run *run)
{
	sink_print(sink, " percentiles:");
	for (uint32_t i = 0; i < output->percentile_count; i++)
		sink_print(sink, "%s p%.10g %.2f", i ? "," : "", output->percentiles[i],
			   usec(run_percentile_ns(run, output->percentiles[i])));
	sink_print(sink, " usec\n");
}

static uint32_t count_bands(const struct distribution *distribution, unsigned int step_bits,
			    uint64_t *most_samples)
{
	uint32_t count = 0;

	*most_samples = 1;
	for (struct band band = {}; band_next(&band, distribution, step_bits); count++)
		*most_samples = MAX(*most_samples, band.samples);
	return count;
}

/* The bars are logarithmic, as the tail is what one looks for. Empty bands are left out. */
static void draw_histogram(struct sink *sink, const struct distribution *distribution)
{
	static const char bar[] = "========================================";
	unsigned int step_bits = FINEST_STEP_BITS;
	uint64_t most_samples, below = 0;

	while (count_bands(distribution, step_bits, &most_samples) > HISTOGRAM_LINES && step_bits)
		step_bits--;
	sink_print(sink, " %29s %12s %11s  log scale\n", "latency[usec]", "samples", "cumulative");
	for (struct band band = {}; band_next(&band, distribution, step_bits);) {
		double length = log1p((double)band.samples) / log1p((double)most_samples);

		below += band.samples;
		sink_print(sink, " %12.3f to %13.3f %12" PRIu64 " %10.4f%%  %.*s\n",
			   usec(band.low_ns), usec(band.high_ns), band.samples,
			   100 * (double)below / (double)distribution->histogram->count,
			   (int)ceil(length * (sizeof(bar) - 1)), bar);
	}
}

void notes_print_run(struct sink *sink, const struct config *config, const struct run *run,
		     const struct series *series)
{
	const struct output_config *output = &config->output;
	bool has_samples = run->latency.samples && run->distribution.histogram;

	if (series->interval_count && config->workload.end != END_NEVER)
		print_worst_interval(sink, config, run, series);
	if (has_samples && output->percentile_count)
		print_percentiles(sink, output, run);
	if (has_samples && output->draw_histogram)
		draw_histogram(sink, &run->distribution);
	if (run->background.messages) {
		sink_print(sink, " background load:");
		print_rate(sink, config, config->workload.load_size_bytes, run->background.per_s);
	}
}

void notes_print_repeats(struct sink *sink, const struct config *config,
			 const struct repeats *repeats)
{
	const struct workload *workload = &config->workload;
	struct bandwidth_unit unit = bandwidth_unit(&config->output);
	double scale = workload->latency ? NS_PER_US : unit.bytes_per_s;

	for (uint32_t i = 0; i < workload->size_count; i++) {
		if (!repeats->counts[i])
			continue;

		struct spread spread = repeats_spread(repeats, i);

		sink_print(sink,
			   " size %" PRIu32 ", %" PRIu32
			   " repeats: median %.2f %s, from %.2f to %.2f",
			   workload->sizes[i], repeats->counts[i], spread.median / scale,
			   workload->latency ? "usec" : unit.name, spread.min / scale,
			   spread.max / scale);
		if (!isnan(spread.share))
			sink_print(sink, ", spread %.1f%%", 100 * spread.share);
		sink_print(sink, "\n");
	}
}
