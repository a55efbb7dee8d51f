#include "resources/counters.h"

#include "base/allocate.h"
#include "base/failure.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One name, summed over the ports in use. */
struct counter {
	char name[sizeof(((struct counter_change *)nullptr)->name)];
	uint32_t file_count;
	int files[MAX_DEVICES * 2];
	uint64_t last;
};

/* Those that stand still on a healthy, idle path. Each driver has only some. */
static const char *const standard_paths[] = {
	"counters/symbol_error",
	"counters/link_error_recovery",
	"counters/link_downed",
	"counters/port_rcv_errors",
	"counters/port_xmit_discards",
	"counters/port_xmit_wait",
	/* mlx5, and in part bnxt_re */
	"hw_counters/out_of_buffer",
	"hw_counters/out_of_sequence",
	"hw_counters/packet_seq_err",
	"hw_counters/duplicate_request",
	"hw_counters/implied_nak_seq_err",
	"hw_counters/local_ack_timeout_err",
	"hw_counters/rnr_nak_retry_err",
	"hw_counters/roce_adp_retrans",
	"hw_counters/np_cnp_sent",
	"hw_counters/np_ecn_marked_roce_packets",
	"hw_counters/rp_cnp_handled",
	"hw_counters/rx_icrc_encapsulated",
	/* bnxt_re */
	"hw_counters/to_retransmits",
	"hw_counters/seq_err_naks_rcvd",
	"hw_counters/rnr_naks_rcvd",
	/* irdma */
	"hw_counters/cnpHandled",
	"hw_counters/cnpSent",
	"hw_counters/RetransSegs",
	/* efa */
	"hw_counters/rx_drops",
	"hw_counters/retrans_pkts",
	/* Soft-RoCE */
	"hw_counters/out_of_seq_request",
	"hw_counters/rcvd_rnr_err",
	"hw_counters/send_rnr_err",
	"hw_counters/rcvd_seq_err",
	"hw_counters/completer_retry_err",
};

static void counter_close(struct counter *counter)
{
	while (counter->file_count)
		close(counter->files[--counter->file_count]);
}

static int counter_total(const struct counter *counter, uint64_t *total)
{
	*total = 0;
	for (uint32_t i = 0; i < counter->file_count; i++) {
		char text[32] = "", *end;

		if (pread(counter->files[i], text, sizeof(text) - 1, 0) < 0)
			return -1;
		*total += strtoull(text, &end, 10);
		if (end == text) {
			errno = ENODATA;
			return -1;
		}
	}
	return 0;
}

/* Returns the first port on which it cannot be opened, with errno set, or nullptr. */
static const struct port *counter_open(struct counter *counter, const struct adapters *adapters,
				       const char *relative_path)
{
	const struct port *lacking = nullptr;
	int err = 0;

	for (const struct device *device = adapters->devices;
	     device < adapters->devices + adapters->count; device++) {
		for (uint32_t i = 0; i < device->port_count; i++) {
			char path[PATH_MAX];
			int file;

			snprintf(path, sizeof(path), "%s/ports/%u/%s",
				 device->context->device->ibdev_path, device->ports[i].number,
				 relative_path);
			file = open(path, O_RDONLY | O_CLOEXEC);
			if (file >= 0) {
				counter->files[counter->file_count++] = file;
			} else if (!lacking) {
				lacking = &device->ports[i];
				err = errno;
			}
		}
	}
	errno = err;
	return lacking;
}

static int fail_to_read(const struct counter *counter)
{
	return fail(STATUS_SETUP, "cannot read the counter %s: %s", counter->name, strerror(errno));
}

static int add_named(struct counters *counters, const struct adapters *adapters, const char *name,
		     size_t length)
{
	struct counter *counter = &counters->items[counters->count];
	const struct port *lacking;

	if (counters->count == MAX_COUNTERS || length >= sizeof(counter->name))
		return fail(STATUS_USAGE,
			    "--report-counters takes at most %d names of %zu characters",
			    MAX_COUNTERS, sizeof(counter->name) - 1);
	counters->named_count = ++counters->count;
	memcpy(counter->name, name, length);

	lacking = counter_open(counter, adapters, counter->name);
	if (lacking) {
		fail_to_read(counter);
		log_hint(
			"name a file below %s/ports/%u, with its directory: counters/ or hw_counters/",
			lacking->device->context->device->ibdev_path, lacking->number);
		return -1;
	}
	return counter_total(counter, &counter->last) ? fail_to_read(counter) : 0;
}

static void add_standard(struct counters *counters, const struct adapters *adapters,
			 const char *path)
{
	struct counter *counter = &counters->items[counters->count];

	for (uint32_t i = 0; i < counters->named_count; i++)
		if (!strcmp(counters->items[i].name, path))
			return;
	snprintf(counter->name, sizeof(counter->name), "%s", path);
	counter_open(counter, adapters, path);
	if (counter->file_count && !counter_total(counter, &counter->last))
		counters->count++;
	else
		counter_close(counter);
}

int counters_open(struct counters *counters, const struct adapters *adapters,
		  const struct config *config, bool standard)
{
	const char *names = config->device.counters ? config->device.counters : "";

	*counters = (struct counters){};
	if (!*names && !standard)
		return 0;
	counters->items = allocate(MAX_COUNTERS, sizeof(*counters->items), "the counters");
	if (!counters->items)
		return -1;

	while (*(names += strspn(names, COUNTER_SEPARATORS))) {
		size_t length = strcspn(names, COUNTER_SEPARATORS);

		if (add_named(counters, adapters, names, length))
			return -1;
		names += length;
	}
	for (size_t i = 0; standard && i < ARRAY_LENGTH(standard_paths); i++)
		if (counters->count < MAX_COUNTERS)
			add_standard(counters, adapters, standard_paths[i]);
	return 0;
}

int counters_read(struct counters *counters, struct counter_changes *changes)
{
	changes->count = 0;
	for (uint32_t i = 0; i < counters->count; i++) {
		struct counter_change *change = &changes->items[changes->count];
		struct counter *counter = &counters->items[i];
		bool named = i < counters->named_count;
		uint64_t total;

		if (counter_total(counter, &total)) {
			if (named)
				return fail_to_read(counter);
			continue;
		}
		/* One that fell was reset, so all that it shows came since. */
		change->change = total >= counter->last ? total - counter->last : total;
		counter->last = total;
		if (named || change->change) {
			memcpy(change->name, counter->name, sizeof(change->name));
			changes->count++;
		}
	}
	return 0;
}

const char *counters_name(const struct counters *counters, uint32_t index)
{
	return counters->items[index].name;
}

void counters_close(struct counters *counters)
{
	for (uint32_t i = 0; i < counters->count; i++)
		counter_close(&counters->items[i]);
	free(counters->items);
	*counters = (struct counters){};
}
