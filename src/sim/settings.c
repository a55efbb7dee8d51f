#include "settings.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct unit {
	const char *suffix;
	double scale;
};

static const struct unit counts[] = { { "", 1 },
				      { "k", 0x1p10 },
				      { "m", 0x1p20 },
				      { "g", 0x1p30 },
				      { "kb", 0x1p10 },
				      { "mb", 0x1p20 },
				      { "gb", 0x1p30 },
				      { "kib", 0x1p10 },
				      { "mib", 0x1p20 },
				      { "gib", 0x1p30 },
				      {} };
static const struct unit times[] = { { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 }, {} };
static const struct unit rates[] = { { "kbps", 1e-6 },
				     { "mbps", 1e-3 },
				     { "gbps", 1 },
				     { "k", 1e-6 },
				     { "m", 1e-3 },
				     { "g", 1 },
				     {} };
static const struct unit shares[] = { { "", 1 }, { "%", 0.01 }, {} };

/* Reads a number and its unit, which must take up all of the first `length` characters. */
static bool quantity_read(const char *text, size_t length, const struct unit *units, double *value)
{
	char *end;
	double number = strtod(text, &end);
	size_t rest = text + length - end;

	if (!isdigit((unsigned char)*text))
		return false;
	for (; units->suffix; units++) {
		if (strlen(units->suffix) == rest && !strncasecmp(end, units->suffix, rest)) {
			*value = number * units->scale;
			return *value <= 0x1p53;
		}
	}
	return false;
}

static bool count_read(const char *text, size_t length, uint64_t *count)
{
	double value;

	if (!quantity_read(text, length, counts, &value))
		return false;
	*count = value;
	return *count == value;
}

static bool time_read(const char *text, size_t length, uint64_t *ns)
{
	double value;

	if (!quantity_read(text, length, times, &value))
		return false;
	*ns = llround(value);
	return true;
}

/* Reads the "N:" that starts `text`, and returns what follows it. */
static const char *ordinal_read(const char *text, uint64_t *ordinal)
{
	const char *colon = strchr(text, ':');

	return colon && count_read(text, colon - text, ordinal) && *ordinal ? colon + 1 : nullptr;
}

#define PARSER(name)                                                                               \
	static bool name([[maybe_unused]] const struct setting *row,                               \
			 [[maybe_unused]] const char *text, void *field)

PARSER(parse_switch)
{
	*(bool *)field = true;
	return true;
}

PARSER(parse_count)
{
	uint64_t *count = field;

	return count_read(text, strlen(text), count) && *count >= row->min && *count <= row->max;
}

PARSER(parse_text)
{
	return *text && !strchr(text, '\n') &&
	       (uint64_t)snprintf(field, row->max, "%s", text) < row->max;
}

/* Stores the position of `text` among the row's "a|b|c". */
PARSER(parse_choice)
{
	const char *word = row->argument;

	for (int index = 0; *word; index++) {
		size_t length = strcspn(word, "|");

		if (strlen(text) == length && !strncasecmp(text, word, length)) {
			*(int *)field = index;
			return true;
		}
		word += length + (word[length] == '|');
	}
	return false;
}

PARSER(parse_scope)
{
	if (!parse_choice(row, text, field))
		return false;
	--*(int *)field;
	return true;
}

PARSER(parse_mtu)
{
	uint64_t *bytes = field;

	return parse_count(row, text, field) && !(*bytes & (*bytes - 1));
}

PARSER(parse_port_down)
{
	bool *down = field;
	int choice;

	if (!parse_choice(row, text, &choice))
		return false;
	for (int port = 0; port < PORTS; port++)
		down[port] |= choice == port || choice == PORTS;
	return true;
}

PARSER(parse_pci_id)
{
	struct device_settings *device = field;
	uint64_t vendor, part;

	text = ordinal_read(text, &vendor);
	if (!text || !count_read(text, strlen(text), &part))
		return false;
	device->vendor_id = vendor;
	device->part_id = part;
	return vendor <= 0xffffff && part <= 0xffff;
}

PARSER(parse_latency)
{
	struct device_settings *device = field;

	for (device->latencies = 0; device->latencies < MAX_LATENCIES;) {
		size_t length = strcspn(text, ",");

		if (!time_read(text, length, &device->latency_ns[device->latencies++]))
			return false;
		if (!text[length])
			return true;
		text += length + 1;
	}
	return false;
}

PARSER(parse_rate)
{
	return quantity_read(text, strlen(text), rates, field) && *(double *)field >= 1e-6;
}

PARSER(parse_stall)
{
	struct device_settings *device = field;

	text = ordinal_read(text, &device->stall_request);
	return text && time_read(text, strlen(text), &device->stall_ns);
}

PARSER(parse_drop)
{
	struct device_settings *device = field;

	if (!strcasecmp(text, "all"))
		device->drop_chance = 1;
	else if (!quantity_read(text, strlen(text), shares, &device->drop_chance))
		return false;
	device->drop_all = device->drop_chance == 1;
	return device->drop_chance <= 1;
}

PARSER(parse_corrupt)
{
	struct device_settings *device = field;

	text = ordinal_read(text, &device->corrupt_request);
	return text && count_read(text, strlen(text), &device->corrupt_offset);
}

PARSER(parse_link_down)
{
	struct device_settings *device = field;

	if (time_read(text, strlen(text), &device->down_after_ns))
		return device->down_after_ns;
	return count_read(text, strlen(text), &device->down_after_requests) &&
	       device->down_after_requests;
}

PARSER(parse_fail_call)
{
	struct settings *settings = field;
	const char *colon = strchr(text, ':');
	int name_length = colon ? colon - text : 0;

	if (name_length >= MAX_NAME)
		return false;
	snprintf(settings->fail_name, MAX_NAME, "%.*s", name_length, text);
	text = colon ? colon + 1 : text;
	return count_read(text, strlen(text), &settings->fail_call) && settings->fail_call;
}

#define GLOBAL(field) .offset = offsetof(struct settings, field)
#define DEVICE(field) .per_device = true, .offset = offsetof(struct device_settings, field)
#define FAULT .per_device = true, .disturbs = true

const struct setting setting_table[] = {
	{ "null", nullptr, "complete requests at once, without moving data", parse_switch,
	  GLOBAL(null) },
	{ "fabric", "NAME", "talk only to commands given the same name", parse_text, GLOBAL(fabric),
	  .max = MAX_NAME },
	{ "no-devices", nullptr, "list no devices", parse_switch, GLOBAL(no_devices) },
	{ "memlock", "BYTES", "limit the memory that a process may register", parse_count,
	  GLOBAL(memlock_bytes), .max = 1ULL << 53 },
	{ "fail-call", "[FUNCTION:]N", "fail the N-th verbs call, or the N-th of one function",
	  parse_fail_call, .offset = 0 },
	{ "seed", "N", "seed for --drop (1)", parse_count, GLOBAL(seed), .max = UINT32_MAX },
	{ "stats", "FILE", "append a line of JSON as each process exits", parse_text,
	  GLOBAL(stats_path), .max = PATH_MAX },
	{ "pcap", "FILE", "append the raw Ethernet frames sent", parse_text, GLOBAL(pcap_path),
	  .max = PATH_MAX },
	{ "sysfs", "DIR", "use DIR/sim0 and DIR/sim1 as the devices' sysfs directories", parse_text,
	  GLOBAL(sysfs_path), .max = 200 },
	{ "device", "all|sim0|sim1", "apply the options below, where they follow, to this device",
	  parse_scope, GLOBAL(scope) },
	{ "link", "ib|roce|iwarp", "what the ports pose as", parse_choice, DEVICE(link) },
	{ "model", "generic|connectx|efa|bnxt_re|irdma", "what the adapter poses as (generic)",
	  parse_choice, DEVICE(model) },
	{ "pci-id", "VENDOR:PART", "report these ids, as in 0x02c9:4099", parse_pci_id,
	  .per_device = true },
	{ "mtu", "BYTES", "active MTU, a power of two (4096)", parse_mtu, DEVICE(mtu_bytes),
	  .min = 256, .max = 4096 },
	{ "require-grh", nullptr, "InfiniBand addresses need a GRH", parse_switch,
	  DEVICE(require_grh) },
	{ "port-down", "1|2|all", "a port is down from the start", parse_port_down,
	  DEVICE(port_down) },
	{ "max-qp", "N", "QPs in a process (49152)", parse_count, DEVICE(max_qp), .min = 1,
	  .max = 49152 },
	{ "max-cqe", "N", "entries in a CQ", parse_count, DEVICE(max_cqe), .min = 1,
	  .max = 4194303 },
	{ "max-qp-wr", "N", "requests in a queue", parse_count, DEVICE(max_qp_wr), .min = 1,
	  .max = 1 << 20 },
	{ "max-qp-rd-atom", "N", "outstanding reads and atomics", parse_count, DEVICE(max_rd_atom),
	  .max = 255 },
	{ "max-inline", "BYTES", "inline data", parse_count, DEVICE(max_inline_bytes),
	  .max = 4096 },
	{ "no-thread-domains", nullptr, "no thread or parent domains, whatever the model",
	  parse_switch, DEVICE(no_thread_domains) },
	{ "no-odp", nullptr, "no on-demand paging", parse_switch, DEVICE(no_odp) },
	{ "no-relaxed-ordering", nullptr, "ibv_reg_mr refuses IBV_ACCESS_RELAXED_ORDERING",
	  parse_switch, DEVICE(no_relaxed_ordering) },
	{ "no-peer-memory", nullptr, "ibv_reg_mr refuses GPU memory", parse_switch,
	  DEVICE(no_peer_memory) },
	{ "no-dmabuf", nullptr, "ibv_reg_dmabuf_mr is not supported", parse_switch,
	  DEVICE(no_dmabuf) },
	{ "latency", "TIME[,TIME...]",
	  "time from a post to its arrival and completion, as in 1us,2us", parse_latency, FAULT },
	{ "rate", "RATE", "payload rate of each port each way, as in 100Mbps or 2.5Gbps",
	  parse_rate, DEVICE(bits_per_ns), .disturbs = true },
	{ "stall", "N:TIME", "hold up the N-th request, as in 500:50ms", parse_stall, FAULT },
	{ "drop", "SHARE|all", "lose messages at random, as in 5% or 0.05", parse_drop, FAULT },
	{ "drop-every", "N", "lose every N-th message", parse_count, DEVICE(drop_every),
	  .disturbs = true, .min = 1, .max = UINT32_MAX },
	{ "corrupt", "N:OFFSET", "invert one byte of the N-th request's data", parse_corrupt,
	  FAULT },
	{ "link-down", "N|TIME", "take the ports down after N requests, or TIME after connecting",
	  parse_link_down, FAULT },
	{},
};

void settings_init(struct settings *settings)
{
	*settings = (struct settings){ .scope = -1, .seed = 1, .memlock_bytes = UINT64_MAX };
	for (int i = 0; i < DEVICES; i++)
		settings->devices[i] = (struct device_settings){
			.mtu_bytes = 4096,
			.max_qp = 49152,
			.link = LINK_UNSET,
			.max_cqe = LIMIT_UNSET,
			.max_qp_wr = LIMIT_UNSET,
			.max_rd_atom = LIMIT_UNSET,
			.max_inline_bytes = LIMIT_UNSET,
		};
}

bool settings_apply(struct settings *settings, const struct setting *row, const char *text)
{
	settings->disturbed |= row->disturbs;
	if (!row->per_device)
		return row->parse(row, text, (char *)settings + row->offset);
	for (int i = 0; i < DEVICES; i++) {
		if (settings->scope >= 0 && settings->scope != i)
			continue;
		if (!row->parse(row, text, (char *)&settings->devices[i] + row->offset))
			return false;
	}
	return true;
}

void settings_load(struct settings *settings)
{
	const char *next = getenv(SETTINGS_VARIABLE);

	settings_init(settings);
	while (next && *next) {
		char line[MAX_NAME + PATH_MAX];
		char *value = line;
		int length = strcspn(next, "\n");

		snprintf(line, sizeof(line), "%.*s", length, next);
		next += length + (next[length] == '\n');
		strsep(&value, "=");
		for (const struct setting *row = setting_table; value && row->name; row++)
			if (!strcmp(row->name, line))
				settings_apply(settings, row, value);
	}
}
