#include "report/banner.h"

#include "report/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define TITLE_BYTES 96

/* The fields are listed once, for the terminal and the JSON; one of the two is written. */
struct banner {
	const struct config *config;
	const struct setting *setting;
	struct sink *sink;
	struct node info;
};

/* A field without a label is only in the JSON; one without a key is only printed. */
static void put_text(const struct banner *banner, const char *label, const char *key,
		     const char *text, const char *end)
{
	if (label)
		sink_print(banner->sink, "%s: %s%s", label, text, end);
	if (key && !banner->sink)
		node_text(banner->info, key, text);
}

static void put_number(const struct banner *banner, const char *label, const char *key,
		       uint64_t number, const char *end)
{
	if (label)
		sink_print(banner->sink, "%s: %" PRIu64 "%s", label, number, end);
	if (key && !banner->sink)
		node_count(banner->info, key, number);
}

static const char *on_off(bool on)
{
	return on ? "ON" : "OFF";
}

static const char *verb_words(const struct workload *workload)
{
	switch (workload->verb) {
	case VERB_WRITE:
		return workload->immediate ? "RDMA_Write_imm" : "RDMA_Write";
	case VERB_SEND:
		return workload->immediate ? "Send_imm" : "Send";
	case VERB_READ:
		return "RDMA_Read";
	default:
		return workload->atomic_kind == ATOMIC_FETCH_ADD ? "Atomic FETCH_AND_ADD"
								 : "Atomic CMP_AND_SWAP";
	}
}

static void write_title(const struct config *config, char title[TITLE_BYTES])
{
	const struct workload *workload = &config->workload;
	const char *kind = workload->latency ? " Latency" : " BW";

	if (workload->test == TEST_RAW_BURST_LAT || workload->test == TEST_RAW_FS_RATE)
		kind = "";
	snprintf(title, TITLE_BYTES, "%s%s%s%s%s%s Test", verb_words(workload),
		 workload->bidirectional ? " Bidirectional" : "",
		 config->queue.post_list > 1 ? " Post List" : "", kind,
		 config->raw.forward ? " forwarding" : "", workload->multicast ? " Multicast" : "");
}

static void put_modes(const struct banner *banner)
{
	const struct config *config = banner->config;

	if (config->queue.events) {
		char vector[FACT_BYTES + 32];

		snprintf(vector, sizeof(vector), "Using_%s_comp%" PRIu32,
			 banner->setting->local.device, config->queue.vector);
		sink_print(banner->sink, " Test with events. Using %s\n", strchr(vector, '_') + 1);
		put_text(banner, nullptr, "Test with events", vector, "");
	}
	if (config->workload.multicast) {
		sink_print(banner->sink, " MultiCast runs on UD!\n");
		put_text(banner, nullptr, "MultiCast_runs", "on_UD", "");
	}
}

static void put_device(const struct banner *banner)
{
	const struct workload *workload = &banner->config->workload;
	const struct queue_facts *queues = &banner->setting->queues;
	const char *transport = transport_name(workload->transport);

	put_text(banner, " Dual-port       ", "Dual_port", on_off(workload->dual_port), "\t\t");
	put_text(banner, "Device         ", "Device", banner->setting->local.device, "\n");
	put_number(banner, " Number of qps   ", "Number_of_qps", queues->qp_count, "\t\t");
	put_text(banner, "Transport type ", "Transport_type", queues->iwarp ? "IW" : "IB", "\n");
	put_text(banner, " Connection type ", "Connection_type", transport, "\t\t");
	put_text(banner, "Using SRQ      ", "Using_SRQ", on_off(queues->srq), "\n");
	put_text(banner, " PCIe relax order", "PCIe_relax_order", on_off(queues->relaxed_ordering),
		 "\t\t");
	put_text(banner, "Lock-free      ", nullptr, on_off(queues->lock_free), "\n");
	put_text(banner, " ibv_wr* API     ", "ibv_wr_API", on_off(queues->wr_api), "\t\t");
	put_text(banner, "Using Enhanced Reorder      ", nullptr, on_off(queues->enhanced_reorder),
		 "\n");
}

static void put_queues(const struct banner *banner)
{
	const struct config *config = banner->config;
	const struct queue_config *queue = &config->queue;
	const struct queue_facts *queues = &banner->setting->queues;
	bool active = config_is_active(config), both = config->workload.bidirectional;

	if (active || both)
		put_number(banner, " TX depth        ", "TX_depth", queues->tx_depth, "\n");
	if (queue->post_list > 1)
		put_number(banner, " Post List       ", "Post_List", queue->post_list, "\n");
	if (queue->recv_post_list > 1)
		put_number(banner, " Recv Post List  ", "Recv_Post_List", queue->recv_post_list,
			   "\n");
	if (workload_is_two_sided(&config->workload) && (!active || both))
		put_number(banner, " RX depth        ", "RX_depth", queues->rx_depth, "\n");
	if (config->workload.latency)
		return;
	put_number(banner, " CQ Moderation   ", "CQ_Moderation", queue->cq_moderation, "\n");
	if (queue->poll_batch)
		put_number(banner, " CQE Poll Batch  ", nullptr, queue->poll_batch, "\n");
	else
		put_text(banner, " CQE Poll Batch  ", nullptr, "Dynamic", "\n");
}

static void put_path(const struct banner *banner)
{
	const struct workload *workload = &banner->config->workload;
	const struct queue_facts *queues = &banner->setting->queues;

	put_number(banner, " Mtu             ", "Mtu", queues->mtu_bytes, "[B]\n");
	put_text(banner, " Link type       ", "Link_type", queues->ethernet ? "Ethernet" : "IB",
		 "\n");
	if (banner->config->raw.forward)
		put_number(banner, " Buffer size     ", "Buffer_size", queues->buffer_bytes,
			   "[B]\n");
	if (queues->gid_index[0] >= 0)
		put_number(banner, " GID index       ", "GID_index", (uint64_t)queues->gid_index[0],
			   "\n");
	if (workload->dual_port && queues->gid_index[1] >= 0)
		put_number(banner, " GID index2      ", "GID_index2",
			   (uint64_t)queues->gid_index[1], "\n");
	if (workload->verb == VERB_SEND || workload->verb == VERB_WRITE)
		put_number(banner, " Max inline data ", "Max_inline_data", queues->inline_bytes,
			   "[B]\n");
	else
		put_number(banner, " Outstand reads  ", "Outstand_reads", queues->outstanding_reads,
			   "\n");
}

static void put_exchange(const struct banner *banner)
{
	const struct config *config = banner->config;
	const struct control_config *control = &config->control;
	bool rocm = config->memory.kind == MEMORY_ROCM;
	bool has_tos = control->rdma_cm_qps && config->path.tos != UNSET;

	put_text(banner, " rdma_cm QPs\t ", "rdma_cm_QPs", on_off(control->rdma_cm_qps), "\n");
	if (config->memory.kind == MEMORY_CUDA && config->memory.gpu_index >= 0)
		put_number(banner, nullptr, "cuda_device", (uint64_t)config->memory.gpu_index, "");
	put_text(banner, rocm ? " Use ROCm memory " : nullptr, "Use_ROCm_memory", on_off(rocm),
		 "\n");
	put_text(banner, nullptr, "Use_MUSA_memory", "OFF", "");
	put_text(banner, " Data ex. method ", "Data_ex_method",
		 control->over_rdma_cm ? "rdma_cm" : "Ethernet", has_tos ? "" : "\n");
	if (has_tos)
		put_number(banner, " \tTOS    ", "TOS", (uint64_t)config->path.tos, "\n");
}

static void put_fields(const struct banner *banner)
{
	put_modes(banner);
	put_device(banner);
	put_queues(banner);
	put_path(banner);
	put_exchange(banner);
}

void banner_print_box(struct sink *sink)
{
	sink_print(sink, "\n************************************\n"
			 "* Waiting for client to connect... *\n"
			 "************************************\n");
}

static void print_flow_rule(struct sink *sink, const struct config *config)
{
	enum test test = config->workload.test;
	const uint8_t *mac = config->raw.source.mac;
	bool receives = config_is_target(config) || config->workload.latency;

	if (test_is_raw(test) && test != TEST_RAW_FS_RATE && receives)
		sink_print(sink, "MAC attached  : %02X:%02X:%02X:%02X:%02X:%02X\n", mac[0], mac[1],
			   mac[2], mac[3], mac[4], mac[5]);
}

void banner_print(struct sink *sink, const struct config *config, const struct setting *setting)
{
	int bound_node = setting->queues.numa_node;
	int node = bound_node >= 0 ? bound_node : setting->local.cpu_numa_node;
	char title[TITLE_BYTES];

	if (config->memory.kind == MEMORY_ROCM)
		sink_print(sink, "allocated %" PRIu64 " bytes of GPU buffer at %#" PRIx64 "\n",
			   setting->queues.buffer_bytes, setting->queues.buffer_address);
	write_title(config, title);
	sink_print(sink, TABLE_RULE "%20s%s\n", "", title);
	put_fields(&(struct banner){ .config = config, .setting = setting, .sink = sink });
	if (config->control.rdma_cm_qps && !config_is_active(config))
		sink_print(sink, TABLE_RULE
			   " Waiting for client rdma_cm QP to connect\n"
			   " Please run the same command with the IB/RoCE interface IP\n");
	if (node >= 0 && !test_is_raw(config->workload.test))
		sink_print(sink, " NUMA node       : %d\n", node);
	sink_print(sink, TABLE_RULE);
	print_flow_rule(sink, config);
}

void banner_put_json(struct node info, const struct config *config, const struct setting *setting)
{
	char title[TITLE_BYTES];

	write_title(config, title);
	for (char *space = title; (space = strchr(space, ' '));)
		*space = '_';
	node_text(info, "test", title);
	put_fields(&(struct banner){ .config = config, .setting = setting, .info = info });
}

static void print_gid(struct sink *sink, const struct qp_address *address)
{
	const uint8_t *gid = address->gid;

	sink_print(sink, " %s: %02d", address->qpn == GROUP_QPN ? "MGID" : "GID", gid[0]);
	for (int i = 1; i < 16; i++)
		sink_print(sink, ":%02d", gid[i]);
	sink_print(sink, "\n");
}

static void print_queue_pair(struct sink *sink, const struct config *config,
			     const struct qp_address *address, bool local)
{
	const struct workload *workload = &config->workload;
	bool reads = workload->verb == VERB_READ;
	bool plain_writes = workload->verb == VERB_WRITE && !workload->immediate;

	sink_print(sink, " %s address: LID %#04x QPN %#06" PRIx32 " PSN %#06" PRIx32,
		   local ? "local" : "remote", address->lid, address->qpn, address->psn);
	if (reads && !config->control.over_rdma_cm)
		sink_print(sink, " OUT %#04" PRIx32, address->outstanding_reads);
	if ((reads || plain_writes) && !config->control.over_rdma_cm)
		sink_print(sink, " RKey %#08" PRIx32 " VAddr %#016" PRIx64, address->rkey,
			   address->address);
	if (workload->transport == TRANSPORT_XRC || workload->transport == TRANSPORT_DC)
		sink_print(sink, " SRQn %#08" PRIx32, address->srqn);
	sink_print(sink, "\n");
	if (address->has_gid)
		print_gid(sink, address);
}

void banner_print_address(struct sink *sink, const struct config *config,
			  const struct qp_address *address, bool local)
{
	struct qp_address target = *address;

	print_queue_pair(sink, config, address, local);
	/* With XRC and DC, a side that both sends and receives has a QP for each. */
	if (address->target_qpn && address->target_qpn != address->qpn) {
		target.qpn = address->target_qpn;
		target.psn = address->target_psn;
		print_queue_pair(sink, config, &target, local);
	}
}
