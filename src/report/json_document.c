#include "report/json_document.h"

#include "base/failure.h"
#include "base/version.h"

#define SCHEMA_VERSION 1

void json_put_preamble(struct node document, const struct config *config, time_t started)
{
	struct node versions;
	char time_text[32];
	struct tm utc;

	node_count(document, "schema", SCHEMA_VERSION);
	versions = node_object(document, "versions");
	node_text(versions, "rdmaperf", PACKAGE_VERSION);
	node_text(versions, "perftest", STOCK_LEVEL);
	strftime(time_text, sizeof(time_text), "%FT%TZ", gmtime_r(&started, &utc));
	node_text(document, "started", time_text);
	node_text(document, "role", config_is_client(config) ? "client" : "server");
}

static void put_known_text(struct node entry, const char *key, const char *text)
{
	if (text && *text)
		node_text(entry, key, text);
}

static void put_known_count(struct node entry, const char *key, uint64_t count)
{
	if (count)
		node_count(entry, key, count);
}

static void put_known_index(struct node entry, const char *key, int index)
{
	if (index >= 0)
		node_count(entry, key, (uint64_t)index);
}

static void put_host(struct node entry, const struct host_facts *host)
{
	put_known_text(entry, "host", host->host);
	put_known_text(entry, "version", host->version);
	put_known_text(entry, "kernel", host->kernel);
	if (!*host->device)
		return;
	node_text(entry, "device", host->device);
	put_known_text(entry, "driver", host->driver);
	put_known_text(entry, "firmware", host->firmware);
	put_known_count(entry, "vendor_id", host->vendor_id);
	put_known_count(entry, "part_id", host->part_id);
	put_known_count(entry, "port", host->port);
	put_known_count(entry, "link_bits_per_s", host->link_bits_per_s);
	put_known_count(entry, "pcie_bits_per_s", host->pcie_bits_per_s);
	put_known_count(entry, "pcie_lanes", host->pcie_lanes);
	put_known_count(entry, "pcie_max_lanes", host->pcie_max_lanes);
	put_known_index(entry, "device_numa_node", host->device_numa_node);
	put_known_index(entry, "cpu_numa_node", host->cpu_numa_node);
}

void json_put_setting(struct node document, const struct setting *setting)
{
	const struct queue_facts *queues = &setting->queues;
	struct node hosts = node_object(document, "hosts");
	struct node entry = node_object(document, "setting");

	put_host(node_object(hosts, "local"), &setting->local);
	put_host(node_object(hosts, "remote"), &setting->remote);
	node_flag(entry, "native_peer", setting->native_peer);
	node_count(entry, "mtu_bytes", queues->mtu_bytes);
	node_count(entry, "inline_bytes", queues->inline_bytes);
	node_count(entry, "tx_depth", queues->tx_depth);
	node_count(entry, "rx_depth", queues->rx_depth);
	node_flag(entry, "wr_api", queues->wr_api);
	node_flag(entry, "lock_free", queues->lock_free);
	node_flag(entry, "relaxed_ordering", queues->relaxed_ordering);
	node_flag(entry, "enhanced_reorder", queues->enhanced_reorder);
	put_known_text(entry, "memory_method", queues->memory_method);
	node_count(entry, "buffer_bytes", queues->buffer_bytes);
	put_known_index(entry, "numa_node", queues->numa_node);
}

struct option_nodes {
	struct node values, given;
};

static void put_option(void *context, const char *name, const char *value, bool given)
{
	const struct option_nodes *nodes = context;

	node_text(nodes->values, name, value);
	if (given)
		node_text(nodes->given, nullptr, name);
}

void json_put_options(struct node document, const struct config *config)
{
	struct option_nodes nodes;

	nodes.values = node_object(document, "options");
	nodes.given = node_array(document, "options_given");
	config_each_option(config, put_option, &nodes);
}

static const char *outcome_name(int status)
{
	switch (status) {
	case STATUS_PASSED:
		return "passed";
	case STATUS_USAGE:
		return "usage";
	case STATUS_LIMIT:
		return "limit";
	case STATUS_DATA:
		return "data";
	case STATUS_TRAFFIC:
		return "traffic";
	default:
		return status > STATUS_SIGNAL ? "signal" : "setup";
	}
}

void json_put_verdict(struct node verdict)
{
	int status = failure_status();

	node_flag(verdict, "passed", status == STATUS_PASSED);
	node_count(verdict, "status", (uint64_t)status);
	node_text(verdict, "outcome", outcome_name(status));
	node_text(verdict, "reason", failure_reason());
}
