/* Every string written here is one of our own, so none needs escaping. */
#include "sim.h"

#include <fcntl.h>
#include <inttypes.h>

enum {
	QPS,
	AHS,
	MRS,
	LISTS
};

static struct list {
	FILE *stream;
	char *text;
	size_t length;
} lists[LISTS];

/* Where the next element goes, or nullptr if no statistics are kept. */
static FILE *list_extend(struct list *list)
{
	if (list->stream)
		fputc(',', list->stream);
	else if (*sim.settings.stats_path)
		list->stream = open_memstream(&list->text, &list->length);
	return list->stream;
}

static void number_write(FILE *out, const char *key, uint64_t value)
{
	fprintf(out, ",\"%s\":%" PRIu64, key, value);
}

#define FIELD(out, object, field) number_write(out, #field, (object)->field)

static void path_write(FILE *out, const struct ibv_ah_attr *path)
{
	fprintf(out, "{\"dlid\":%u", path->dlid);
	FIELD(out, path, sl);
	FIELD(out, path, static_rate);
	FIELD(out, path, port_num);
	FIELD(out, path, is_global);
	FIELD(out, &path->grh, sgid_index);
	FIELD(out, &path->grh, traffic_class);
	FIELD(out, &path->grh, flow_label);
	FIELD(out, &path->grh, hop_limit);
	fputc('}', out);
}

static void attributes_write(FILE *out, const struct qp *qp)
{
	const struct ibv_qp_attr *attr = &qp->shared->attr;

	number_write(out, "mtu", attr->path_mtu ? mtu_bytes(attr->path_mtu) : 0);
	FIELD(out, attr, port_num);
	FIELD(out, attr, dest_qp_num);
	FIELD(out, attr, qp_access_flags);
	FIELD(out, attr, pkey_index);
	FIELD(out, attr, qkey);
	FIELD(out, attr, timeout);
	FIELD(out, attr, retry_cnt);
	FIELD(out, attr, rnr_retry);
	FIELD(out, attr, min_rnr_timer);
	FIELD(out, attr, max_rd_atomic);
	FIELD(out, attr, max_dest_rd_atomic);
	FIELD(out, attr, rate_limit);
	FIELD(out, &qp->cap, max_send_wr);
	FIELD(out, &qp->cap, max_recv_wr);
	FIELD(out, &qp->cap, max_inline_data);
	fputs(",\"ah_attr\":", out);
	path_write(out, &attr->ah_attr);
}

static void counts_write(FILE *out, const struct qp_counts *counts)
{
	static const char *const opcodes[] = { "write", "write_imm", "send",	 "send_imm",
					       "read",	"cmp_swap",  "fetch_add" };
	const char *separator = "";

	FIELD(out, counts, signalled);
	number_write(out, "inline", counts->inlined);
	FIELD(out, counts, bytes);
	FIELD(out, counts, completions);
	FIELD(out, counts, errors);
	FIELD(out, counts, dropped);
	FIELD(out, counts, rnr_waits);
	FIELD(out, counts, receives_posted);
	FIELD(out, counts, received_bytes);
	fputs(",\"opcodes\":{", out);
	for (size_t i = 0; i < sizeof(opcodes) / sizeof(*opcodes); i++) {
		if (counts->opcodes[i]) {
			fprintf(out, "%s\"%s\":%" PRIu64, separator, opcodes[i],
				counts->opcodes[i]);
			separator = ",";
		}
	}
	fputc('}', out);
}

void stats_note_qp(const struct qp *qp)
{
	static const char *const transports[] = { "RC",	      "UC",  "UD",  "RAW", "XRC_SEND",
						  "XRC_RECV", "DCI", "DCT", "SRD" };
	const struct pd *pd = (struct pd *)qp->verbs.pd;
	bool null = sim.settings.null;
	FILE *out = list_extend(&lists[QPS]);

	if (!out)
		return;
	fprintf(out,
		"{\"device\":\"%s\",\"type\":\"%s\",\"api\":\"%s\",\"srq\":%s,\"thread_domain\":%s",
		qp->device->verbs.name, transports[qp->transport],
		qp->extended ? "wr" : "post_send", qp->verbs.srq ? "true" : "false",
		pd && pd->td ? "true" : "false");
	FIELD(out, &qp->verbs, qp_num);
	number_write(out, "posted", null ? qp->null.posted : qp->sq.posted);
	number_write(out, "completed", null ? qp->null.retired : qp->sq.retired);
	number_write(out, "received", null ? qp->null.received : qp->counts.received);
	if (!null)
		counts_write(out, &qp->counts);
	attributes_write(out, qp);
	fputc('}', out);
}

void stats_note_ah(const struct ibv_ah_attr *attr)
{
	FILE *out = list_extend(&lists[AHS]);

	if (out)
		path_write(out, attr);
}

void stats_note_mr(const char *kind, const struct shared_mr *mr)
{
	FILE *out = list_extend(&lists[MRS]);

	if (!out)
		return;
	fprintf(out, "{\"kind\":\"%s\"", kind);
	FIELD(out, mr, length);
	FIELD(out, mr, access);
	fputc('}', out);
}

void stats_forget(void)
{
	for (struct list *list = lists; list < lists + LISTS; list++) {
		if (list->stream)
			fclose(list->stream);
		free(list->text);
		*list = (struct list){};
	}
}

static void process_write(FILE *out, uint64_t calls, const char *failed)
{
	static const char *const list_names[LISTS] = { "qps", "ahs", "mrs" };
	static const char *const kinds[OBJECT_KINDS] = { "context", "pd",   "td",	"mr", "dm",
							 "channel", "cq",   "srq",	"qp", "ah",
							 "xrcd",    "flow", "multicast" };
	const char *separator = "";

	fprintf(out, "{\"pid\":%d,\"calls\":%" PRIu64, getpid(), calls);
	fprintf(out, failed ? ",\"failed_call\":\"%s\"" : ",\"failed_call\":%s", failed ?: "null");
	fputs(",\"alive\":{", out);
	for (int kind = 0; kind < OBJECT_KINDS; kind++) {
		if (sim.alive[kind]) {
			fprintf(out, "%s\"%s\":%u", separator, kinds[kind], sim.alive[kind]);
			separator = ",";
		}
	}
	fputc('}', out);
	for (int i = 0; i < LISTS; i++) {
		if (lists[i].stream)
			fflush(lists[i].stream);
		fprintf(out, ",\"%s\":[%s]", list_names[i], lists[i].text ?: "");
	}
	fputs("}\n", out);
}

/* One write, so that the lines of several processes do not mix. */
static bool line_append(const struct list *line)
{
	int fd = open(sim.settings.stats_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	bool written = fd >= 0 && write(fd, line->text, line->length) == (ssize_t)line->length;

	return fd >= 0 && !close(fd) && written;
}

[[gnu::destructor]] static void stats_write(void)
{
	struct list line = {};
	const char *failed;
	uint64_t calls = calls_made(&failed);
	/* The program may be exiting from a signal handler, with the lock held. */
	bool locked = sim_trylock();

	if (list_extend(&line)) {
		for (uint32_t i = 0; sim.alive[OBJECT_QP] && i < TABLE_SIZE; i++)
			if (sim.qps.objects[i])
				stats_note_qp(sim.qps.objects[i]);
		process_write(line.stream, calls, failed);
		if (fclose(line.stream) || !line_append(&line))
			sim_log("cannot write %s: %m", sim.settings.stats_path);
		free(line.text);
		stats_forget();
	}
	if (locked)
		sim_unlock(nullptr);
}
