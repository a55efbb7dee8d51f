#include "tools/compare/output.h"

#include "base/units.h"
#include "report/destination.h"
#include "report/json_document.h"

#define READER_TIMEOUT_NS (10 * NS_PER_S)

static struct node put_case(struct node list, const struct test_case *test_case)
{
	struct node entry = node_object(list, nullptr);

	node_text(entry, "name", test_case->label);
	node_text(entry, "workload", test_case->workload);
	node_count(entry, "size_bytes", test_case->size_bytes);
	return entry;
}

static void put_change(struct node list, const struct change *change)
{
	struct node entry = put_case(list, change->current);

	node_text(entry, "figure", figure_info[change->figure].name);
	node_text(entry, "unit", change->current->latency ? "ns" : "bytes_per_s");
	node_number(entry, "baseline", change->before.typical);
	node_number(entry, "new", change->after.typical);
	node_count(entry, "baseline_repeats", change->before.count);
	node_count(entry, "new_repeats", change->after.count);
	node_number(entry, "change_share", change->share);
	node_number(entry, "low_share", change->low);
	node_number(entry, "high_share", change->high);
	node_text(entry, "outcome", outcome_names[change->outcome]);
}

static void put_findings(struct node list, const struct results *results)
{
	LIST_EACH (finding, results->findings) {
		struct node entry = node_object(list, nullptr);

		node_text(entry, "outcome", finding_names[finding->kind]);
		node_text(entry, "name", finding->name);
		node_text(entry, "reason", finding->reason);
	}
}

static void put_difference(struct node list, const struct difference *difference)
{
	struct node entry = node_object(list, nullptr);

	node_text(entry, "name", difference->name);
	if (difference->before)
		node_text(entry, "baseline", difference->before);
	if (difference->after)
		node_text(entry, "new", difference->after);
}

static void put_comparison(struct node root, const struct comparison *comparison)
{
	struct node list;

	node_number(root, "threshold_share", comparison->criteria.threshold);
	list = node_array(root, "changes");
	LIST_EACH (change, comparison->changes)
		put_change(list, change);
	list = node_array(root, "missing");
	LIST_EACH (test_case, comparison->missing)
		put_case(list, *test_case);
	list = node_array(root, "added");
	LIST_EACH (test_case, comparison->added)
		put_case(list, *test_case);
	put_findings(node_array(root, "baseline_findings"), comparison->baseline);
	put_findings(node_array(root, "new_findings"), comparison->current);
	list = node_array(root, "differences");
	LIST_EACH (difference, comparison->differences)
		put_difference(list, difference);
}

int comparison_save_json(const struct comparison *comparison, const char *path)
{
	struct tree tree;
	struct node root = tree_open_object(&tree);

	node_count(root, "schema", 1);
	node_text(root, "kind", "comparison");
	json_put_verdict(node_object(root, "verdict"));
	if (comparison)
		put_comparison(root, comparison);

	int result = destination_save(path, &tree, READER_TIMEOUT_NS);

	tree_close(&tree);
	return result;
}
