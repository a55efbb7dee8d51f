#include "tools/check/probes.h"

#include "base/allocate.h"
#include "base/log.h"
#include "base/units.h"
#include "base/wait.h"
#include "options/table.h"
#include "resources/gid_table.h"
#include "tools/trial.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define SMALL_BYTES 64
#define SMALLEST_MTU_BYTES 256
#define STANDARD_ETHERNET_MTU_BYTES 1024 /* the largest that fits a 1,500-byte frame */
#define SPARE_TIME_NS (10 * NS_PER_S)

struct probe {
	const struct route *route; /* nullptr leaves the choice to the program, as a user would */
	uint32_t mtu_bytes;
	uint32_t lost_bytes; /* the MTU at which only the small message arrived, or 0 */
	bool over_srd;	     /* for EFA, which has no RC */
	enum {
		PROBE_DUE,
		PROBE_RUNNING,
		PROBE_DONE
	} state;
	struct trial_outcome outcome;
};

struct prober {
	const struct config *config;
	size_t count, at_once;
	struct probe *probes;
	const struct probe *unanswered;
	struct trial trials[MAX_TRIALS_AT_ONCE];
	struct probe *running[MAX_TRIALS_AT_ONCE];
};

struct command {
	int argc;
	char *argv[MAX_OPTIONS + 20];
};

static PRINTF_LIKE(2, 3) void add_word(struct command *command, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&command->argv[command->argc], format, arguments) < 0)
		fail(STATUS_SETUP, "out of memory for a command");
	else
		command->argc++;
	va_end(arguments);
}

/* The last repeat of an option wins: first what the user may change, and last what they may not. */
static void compose(struct command *command, const struct config *config, const struct probe *probe)
{
	add_word(command, "%s", test_program_name(PROBE_TEST));
	add_word(command, "--timeout=1s");
	add_word(command, "--connect-timeout=300ms");
	for (size_t i = 0; i < option_count(); i++) {
		const char *text = config->given.options[i].own;

		if (text)
			add_word(command, "--%s%s%s", option_at(i)->name, *text ? "=" : "", text);
	}
	add_word(command, "--bidirectional");
	add_word(command, "--data_validation");
	add_word(command, "--iters=1");
	add_word(command, "--size=%u,%u", SMALL_BYTES, probe->mtu_bytes);
	if (probe->lost_bytes)
		add_word(command, "--mtu=%u", probe->mtu_bytes);
	if (probe->over_srd)
		add_word(command, "--connection=SRD");
	if (probe->route) {
		add_word(command, "--ib-dev=%s", probe->route->device);
		add_word(command, "--ib-port=%u", probe->route->port);
	}
	if (probe->route && probe->route->has_gid)
		add_word(command, "--gid-index=%u", probe->route->gid.index);
	if (config->given.options[option_index("loopback")].own && !config->control.over_rdma_cm)
		return;
	add_word(command, "%s", config->control.host);
}

static void start(struct prober *prober, struct probe *probe, size_t slot)
{
	const struct control_config *control = &prober->config->control;
	struct command command = {};

	compose(&command, prober->config, probe);
	if (!failure_status() &&
	    !trial_start(&prober->trials[slot], PROBE_TEST, command.argv,
			 control->timeout_ns + control->connect_timeout_ns + SPARE_TIME_NS)) {
		probe->state = PROBE_RUNNING;
		prober->running[slot] = probe;
	}
	while (command.argc)
		free(command.argv[--command.argc]);
}

static void finish(struct prober *prober, struct probe *probe, const struct trial_outcome *outcome)
{
	bool only_small_arrived = outcome->status == STATUS_TRAFFIC && outcome->finished_a_size;
	uint32_t used_bytes = outcome->queues.mtu_bytes;

	/* If SRD is no use either, the first reason is the one to give. */
	if (!probe->over_srd || !outcome->unsupported)
		probe->outcome = *outcome;
	probe->state = outcome->unsupported && !probe->over_srd ? PROBE_DUE : PROBE_DONE;
	probe->over_srd |= outcome->unsupported;
	if (outcome->unreachable)
		prober->unanswered = probe;
	if (!only_small_arrived || used_bytes <= SMALLEST_MTU_BYTES)
		return;
	probe->lost_bytes = MAX(probe->lost_bytes, used_bytes);
	probe->mtu_bytes = used_bytes > STANDARD_ETHERNET_MTU_BYTES ? STANDARD_ETHERNET_MTU_BYTES
								    : SMALLEST_MTU_BYTES;
	probe->state = PROBE_DUE;
}

static struct probe *next_due(const struct prober *prober)
{
	for (size_t i = 0; i < prober->count && !prober->unanswered && !failure_status(); i++)
		if (prober->probes[i].state == PROBE_DUE)
			return &prober->probes[i];
	return nullptr;
}

/* A dead route takes its timeout to find, so they are all waited for together. */
static void run_all(struct prober *prober)
{
	for (bool busy = true; busy;) {
		busy = false;
		for (size_t slot = 0; slot < prober->at_once; slot++) {
			struct trial *trial = &prober->trials[slot];

			if (prober->running[slot] && !trial->running) {
				finish(prober, prober->running[slot], &trial->outcome);
				prober->running[slot] = nullptr;
			}
			if (!trial->running && next_due(prober))
				start(prober, next_due(prober), slot);
			busy |= trial->running;
		}
		if (busy)
			trials_attend(prober->trials, prober->at_once, NO_DEADLINE);
	}
}

struct options_text {
	char text[160];
};

static struct options_text options_of(const struct probe *probe)
{
	const struct route *route = probe->route;
	struct options_text options;
	char way[128] = "the default device and GID", gid[16] = "", mtu[16] = "";
	bool works = !probe->outcome.status;

	if (route && route->has_gid)
		snprintf(gid, sizeof(gid), " -x %u", route->gid.index);
	if (route)
		snprintf(way, sizeof(way), "-d %s -i %u%s", route->device, route->port, gid);
	if (works && probe->lost_bytes)
		snprintf(mtu, sizeof(mtu), " -m %u", probe->mtu_bytes);
	snprintf(options.text, sizeof(options.text), "%s%s%s%s", way,
		 !route && works && (*mtu || probe->over_srd) ? ", and" : "", mtu,
		 works && probe->over_srd ? " -c SRD" : "");
	return options;
}

static void print_probe(struct sink *out, const struct probe *probe)
{
	const struct trial_outcome *outcome = &probe->outcome;
	const struct qp_address *remote = &outcome->remote_address;

	sink_print(out, "  %-5s  %s: ", outcome->status ? "no" : "works", options_of(probe).text);
	if (outcome->status) {
		sink_print(out, "%s\n", outcome->reason);
		return;
	}
	sink_print(out, "%s to %s port %u", outcome->local.device, outcome->remote.device,
		   outcome->remote.port);
	if (remote->has_gid && !outcome->queues.iwarp)
		sink_print(out, " at %s", gid_address_text(remote->gid).text);
	else if (remote->lid)
		sink_print(out, " at LID %#x", remote->lid);
	sink_print(out, ", MTU %u\n", outcome->queues.mtu_bytes);
	if (probe->lost_bytes)
		sink_print(out,
			   "    warning: packets of %u bytes are lost on the way: raise the MTU of "
			   "the switches and routers, or lower the ports'\n",
			   probe->lost_bytes);
}

/* The program's own choice comes first, and so is advised if it works as well as any. */
static const struct probe *print_all(const struct prober *prober, struct sink *out)
{
	const struct probe *best = nullptr;

	for (const struct probe *probe = prober->probes; probe < prober->probes + prober->count;
	     probe++) {
		if (probe->state != PROBE_DONE)
			continue;
		print_probe(out, probe);
		if (!probe->outcome.status && (!best || probe->lost_bytes < best->lost_bytes))
			best = probe;
	}
	return best;
}

static int fail_as_unanswered(const struct prober *prober)
{
	fail(STATUS_SETUP, "%s", prober->unanswered->outcome.reason);
	log_hint("run 'rdmaperf serve' on %s", prober->config->control.host);
	return -1;
}

static int conclude(const struct prober *prober, struct sink *out)
{
	const struct control_config *control = &prober->config->control;
	const char *host = control->loopback ? "this host" : control->host;
	const struct probe *best, *end = prober->probes + prober->count;
	int status = STATUS_SETUP;
	bool answered = false;

	for (const struct probe *probe = prober->probes; probe < end; probe++) {
		answered |= *probe->outcome.remote.device != '\0';
		if (status != STATUS_DATA && (probe->outcome.status == STATUS_DATA ||
					      probe->outcome.status == STATUS_TRAFFIC))
			status = probe->outcome.status;
	}
	if (prober->unanswered && !answered)
		return fail_as_unanswered(prober);
	sink_print(out, "To %.255s, a small and an MTU-sized message each way:\n", host);
	best = print_all(prober, out);
	if (best && status != STATUS_DATA)
		sink_print(out, "RDMA to %.255s works, with %s\n", host, options_of(best).text);
	if (sink_flush(out))
		return -1;
	if (status == STATUS_DATA)
		return fail(status, "data was corrupted on the way to or from %s", host);
	return best ? 0 : fail(status, "no device and GID reaches %s", host);
}

int probes_run(const struct survey *survey, const struct config *config, struct sink *out)
{
	/* A server on rdma_cm takes its clients in turn. */
	struct prober prober = { .config = config,
				 .at_once = config->control.over_rdma_cm ? 1 : MAX_TRIALS_AT_ONCE };
	bool chosen = config->device.count || config_has(config, "ib-port") ||
		      config->device.gid_index != UNSET;

	prober.probes = allocate(survey->route_count + 1, sizeof(*prober.probes), "the probes");
	if (!prober.probes)
		return -1;
	/* With --rdma_cm the route to the host decides, whatever is asked for. */
	if (!chosen || config->control.rdma_cm_qps)
		prober.probes[prober.count++].mtu_bytes = mtu_to_bytes(IBV_MTU_4096);
	for (uint32_t i = 0; i < survey->route_count && !config->control.rdma_cm_qps; i++)
		prober.probes[prober.count++] =
			(struct probe){ .route = &survey->routes[i],
					.mtu_bytes = survey->routes[i].mtu_bytes };
	run_all(&prober);

	int result = failure_status() ? -1 : conclude(&prober, out);

	free(prober.probes);
	return result;
}
