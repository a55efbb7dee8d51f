#include "tools/results/collect.h"

#include "tools/results/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* One table indexes cases, curves, limits and the rest; a key's first word says which it is. */
static void *index_find(const struct results *results, const char *key)
{
	void *value = nullptr;

	if (results->index)
		lh_table_lookup_ex(results->index, key, &value);
	return value;
}

static int index_add(struct results *results, const char *key, const void *value)
{
	if (!results->index)
		results->index = lh_kchar_table_new(1024, nullptr);
	if (!*key || !results->index || lh_table_insert(results->index, key, value))
		return fail_for_room();
	return 0;
}

bool collect_is_new(struct results *results, const char *key)
{
	return !index_find(results, key) && !index_add(results, key, key);
}

void source_close(struct source *source)
{
	LIST_EACH (digest, source->runs) {
		json_object_put(digest->suspects);
		json_object_put(digest->run);
	}
	free(source->runs.items);
	json_object_put(source->document);
}

const char *workload_text(struct texts *texts, const struct workload_words *words)
{
	bool reversed = !strcmp(words->direction, "server_to_client");
	bool both = !strcmp(words->direction, "both");
	const char *qps = "", *fabric = "";

	if (words->qps > 1)
		qps = texts_format(texts, ", %.0f QPs", words->qps);
	if (*words->pattern)
		fabric = texts_format(texts, ", %s of %.0f ranks%s", words->pattern,
				      fmax(words->ranks, 0), words->rail ? " by rail" : "");
	return texts_format(texts, "%s %s%s%s%s%s%s%s%s", words->test, words->transport,
			    words->immediate ? ", immediate" : "",
			    words->compare_swap ? ", compare-and-swap" : "",
			    words->multicast ? ", multicast" : "", qps, both ? ", two-way" : "",
			    reversed ? ", reversed" : "", fabric);
}

static int open_setup(struct source *source)
{
	struct setup *setup = texts_allocate(source->results->texts, sizeof(*setup));

	if (!setup)
		return -1;
	source->setup = setup;
	setup->command = source->command ? source->command : "";
	return source->describe(source, setup);
}

static const char *name_key(const struct results *results, const char *name)
{
	return texts_format(results->texts, "name %p", (const void *)name);
}

void collect_name(struct results *results, const char *name)
{
	collect_is_new(results, name_key(results, name));
}

bool results_have_name(const struct results *results, const char *name)
{
	return index_find(results, name_key(results, name));
}

/* A family is the cases of one workload and name. */
static const char *family_key(struct results *results, const char *word,
			      const struct test_case *test_case)
{
	return texts_format(results->texts, "%s %p %p", word, (const void *)test_case->workload,
			    (const void *)test_case->name);
}

/* Joins the curve of the cases that differ only in size, or starts one. */
static int join_curve(struct results *results, struct test_case *test_case)
{
	const char *family = family_key(results, "family", test_case);
	const char *key = texts_format(results->texts, "curve %p %p", (const void *)family,
				       (const void *)test_case->variant);
	const struct test_case *first = index_find(results, key);

	test_case->curve = first ? first->curve : results->cases.count;
	if (first)
		return 0;
	if (!collect_is_new(results, family))
		collect_is_new(results, family_key(results, "varied", test_case));
	return index_add(results, key, test_case);
}

struct test_case *collect_case(struct source *source, const char *workload, double size_bytes,
			       bool latency)
{
	struct results *results = source->results;
	const char *key =
		texts_format(results->texts, "case %p %p %p %" PRIu64 " %d", (const void *)workload,
			     (const void *)source->curve_name, (const void *)source->variant,
			     (uint64_t)size_bytes, latency);
	struct test_case *test_case = index_find(results, key);

	if (test_case)
		return test_case;
	if (!source->setup && open_setup(source))
		return nullptr;
	test_case = texts_allocate(results->texts, sizeof(*test_case));
	if (!test_case || LIST_ADD(results->cases, test_case))
		return nullptr;
	*test_case = (struct test_case){ .workload = workload,
					 .variant = source->variant,
					 .size_bytes = (uint64_t)size_bytes,
					 .name = source->curve_name,
					 .latency = latency,
					 .from_server = source->from_server,
					 .setup = source->setup };
	return index_add(results, key, test_case) || join_curve(results, test_case) ? nullptr
										    : test_case;
}

/* list_make_room(), in the memory of the texts. */
static void *make_room(const struct source *source, void *items, size_t count, size_t item_bytes)
{
	if (count & (count - 1))
		return items;

	void *more = texts_allocate(source->results->texts, (count ? 2 * count : 1) * item_bytes);

	return more && count ? memcpy(more, items, count * item_bytes) : more;
}

int collect_sample(const struct source *source, struct test_case *test_case,
		   const struct sample *sample)
{
	if (!(sample->figures[test_case->latency ? FIGURE_MEAN : FIGURE_BANDWIDTH] > 0))
		return collect_finding(
			source, FINDING_FAILED, source->name ? source->name : source->path,
			texts_format(source->results->texts, "%s has no figure at %s",
				     test_case->workload, size_words(test_case->size_bytes).text));

	/* A server's figures are of the same traffic as its client's, so they are no repeat. */
	if (source->from_server && !test_case->from_server)
		return 0;
	if (!source->from_server && test_case->from_server) {
		test_case->from_server = false;
		test_case->samples.count = 0;
	}

	struct sample *items = make_room(source, test_case->samples.items, test_case->samples.count,
					 sizeof(*items));

	if (!items)
		return -1;
	items[test_case->samples.count++] = *sample;
	test_case->samples.items = items;
	return 0;
}

int collect_finding(const struct source *source, enum finding_kind kind, const char *name,
		    const char *reason)
{
	struct results *results = source->results;
	struct finding finding = { kind, texts_keep(results->texts, name),
				   texts_keep(results->texts, reason),
				   source->command ? source->command : "" };
	const char *key = texts_format(results->texts, "finding %d %p %p", kind,
				       (const void *)finding.name, (const void *)finding.reason);

	return collect_is_new(results, key) ? LIST_ADD(results->findings, finding) : 0;
}

int collect_limit(struct results *results, const struct judged_limit *limit)
{
	const char *key = texts_format(results->texts, "limit %p %p %a", (const void *)limit->label,
				       (const void *)limit->name, limit->bound);
	struct judged_limit *kept = index_find(results, key);

	if (kept) {
		kept->worst = (limit->at_least ? fmin : fmax)(kept->worst, limit->worst);
		kept->missed |= limit->missed;
		return 0;
	}
	kept = texts_allocate(results->texts, sizeof(*kept));
	if (!kept || LIST_ADD(results->limits, kept))
		return -1;
	*kept = *limit;
	return index_add(results, key, kept);
}

int collect_setting(const struct source *source, struct setup *setup, const char *name,
		    const char *value)
{
	struct texts *texts = source->results->texts;
	struct fact setting = { texts_keep(texts, name), texts_keep(texts, value) };
	struct fact *items =
		make_room(source, setup->settings.items, setup->settings.count, sizeof(*items));

	if (!items)
		return -1;
	items[setup->settings.count++] = setting;
	setup->settings.items = items;
	return 0;
}

void collect_value(struct results *results, struct value_set *set, const char *value)
{
	size_t place = 0;

	if (!*value)
		return;
	value = texts_keep(results->texts, value);
	while (place < set->count && strcmp(set->values[place], value) < 0)
		place++;
	if (place < set->count && set->values[place] == value)
		return;
	if (set->count == ARRAY_LENGTH(set->values))
		set->has_more = true;
	else
		set->count++;
	if (place == set->count)
		return;
	memmove(set->values + place + 1, set->values + place,
		(set->count - place - 1) * sizeof(value));
	set->values[place] = value;
}

static int by_curve_and_size(const void *first, const void *second)
{
	const struct test_case *a = *(struct test_case *const *)first;
	const struct test_case *b = *(struct test_case *const *)second;

	if (a->curve != b->curve)
		return a->curve < b->curve ? -1 : 1;
	return (a->size_bytes > b->size_bytes) - (a->size_bytes < b->size_bytes);
}

static void label_case(struct results *results, struct test_case *test_case)
{
	test_case->label = test_case->name ? test_case->name : test_case->workload;
	if (*test_case->variant && index_find(results, family_key(results, "varied", test_case)))
		test_case->label =
			texts_format(results->texts, "%s %s", test_case->label, test_case->variant);
	if (test_case->name)
		test_case->variant = test_case->label;
}

static const char *traffic_key(struct results *results, const struct test_case *test_case)
{
	return texts_format(results->texts, "traffic %p %" PRIu64,
			    (const void *)test_case->workload, test_case->size_bytes);
}

/* A server has options of its own, such as its device, which make its record a case apart. */
static void drop_servers_figures(struct results *results)
{
	LIST_EACH (test_case, results->cases)
		if (!(*test_case)->from_server && (*test_case)->samples.count)
			collect_is_new(results, traffic_key(results, *test_case));
	LIST_EACH (test_case, results->cases)
		if ((*test_case)->from_server &&
		    index_find(results, traffic_key(results, *test_case)))
			(*test_case)->samples.count = 0;
}

void collect_finish(struct results *results)
{
	drop_servers_figures(results);
	LIST_EACH (test_case, results->cases)
		label_case(results, *test_case);
	if (results->cases.count)
		qsort(results->cases.items, results->cases.count, sizeof(struct test_case *),
		      by_curve_and_size);
}
