/* Multiplying the sections out, and checking each case with its program's own parser. */
#include "tools/qualify/plan.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/units.h"
#include "options/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_KEYS (MAX_OPTIONS + 2)

/* The programs' own --timeout ends a stall. This is for a process that cannot even do that. */
#define SPARE_TIME_NS (600 * NS_PER_S)
#define LONGEST_LIMIT_NS 2e18

struct key_set {
	size_t count;
	struct plan_key *keys[MAX_KEYS];
};

struct expansion {
	struct plan *plan;
	struct plan_case **end;
	const struct plan_section *section;
	bool several_tests;
	enum test test;
	struct key_set set; /* those that apply to the test */
	size_t picks[MAX_KEYS];
};

static struct plan_key **slot_of(struct key_set *set, const struct option_row *row)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->keys[i]->row == row)
			return &set->keys[i];
	return nullptr;
}

/* A failure is recorded, and leaves the set as it was. */
static void put_key(struct plan *plan, struct key_set *set, struct plan_key *key)
{
	struct plan_key **slot = slot_of(set, key->row);

	if (!slot)
		set->keys[set->count++] = key;
	else if ((key = plan_override(plan, *slot, key)))
		*slot = key;
}

static bool key_applies(const struct plan_key *key, enum test test)
{
	/* Atomics have one size, and so can share a section with tests that take a list. */
	if (test_verb(test) == VERB_ATOMIC && key->row->type == &value_sizes)
		return key->choice_count == 1 && !strcmp(key->choices[0].text, "8");
	return option_applies(key->row, test);
}

static void drop_key(struct key_set *set, const char *name)
{
	struct plan_key **slot = slot_of(set, option_find(name));

	if (slot)
		memmove(slot, slot + 1, (size_t)(set->keys + --set->count - slot) * sizeof(*slot));
}

static bool always_sets(const struct plan_key *key, const char *name)
{
	for (size_t i = 0; i < key->choice_count; i++)
		if (!key->choices[i].word)
			return false;
	return !strcmp(key->row->name, name);
}

/* The programs prefer --duration to --iters and --all to --size, whichever comes last. */
static void drop_overridden(struct expansion *expansion, const struct plan_section *section)
{
	for (const struct plan_key *key = section->keys; key; key = key->next) {
		if (always_sets(key, "iters")) {
			drop_key(&expansion->set, "duration");
			drop_key(&expansion->set, "margin");
		}
		if (always_sets(key, "size"))
			drop_key(&expansion->set, "all");
	}
}

static void take_if_it_applies(struct expansion *expansion, struct plan_key *key)
{
	if (!key_applies(key, expansion->test))
		return;
	for (struct plan_key *part = key; part && !part->applies; part = part->earlier) {
		part->applies = true;
		if (part->later)
			part->later->applies = true;
	}
	if (key->row != &plan_test_key)
		put_key(expansion->plan, &expansion->set, key);
}

static void take_section(struct expansion *expansion, const struct plan_section *section)
{
	drop_overridden(expansion, section);
	for (struct plan_key *key = section->keys; key; key = key->next)
		take_if_it_applies(expansion, key);
}

static uint64_t default_limit_ns(const struct workload *workload)
{
	double pace_ns = workload->schedule_per_s > 0 ? NS_PER_S / workload->schedule_per_s
						      : (double)workload->gap_ns;
	double size_ns = workload->end == END_BY_TIME ? (double)workload->duration_ns
						      : pace_ns * (double)workload->iterations;

	return (uint64_t)fmin(workload->size_count * (size_ns + SPARE_TIME_NS), LONGEST_LIMIT_NS);
}

static void pass_on_remarks(struct expansion *expansion, const struct config *config)
{
	for (size_t i = 0; i < expansion->set.count; i++) {
		struct plan_key *key = expansion->set.keys[i];

		if (key->warned || plan_key_is_own(key->row))
			continue;

		const char *remark = config->given.options[option_index(key->row->name)].remark;

		if (!remark)
			continue;
		key->warned = true;
		plan_point_at(expansion->plan, key->line);
		log_note("warning: in [%s], --%s %s", expansion->section->name, key->row->name,
			 remark);
	}
}

static int check_case(struct expansion *expansion, struct plan_case *one)
{
	struct config config;

	plan_point_at(expansion->plan, one->section->line);
	if (config_parse_quietly(&config, one->test, one->argc, one->argv)) {
		char *command = plan_case_command(one);

		if (command)
			log_note("that case is %s", command);
		free(command);
		return -1;
	}
	pass_on_remarks(expansion, &config);
	one->control = config.control;
	if (!one->limit_ns)
		one->limit_ns = default_limit_ns(&config.workload);
	return 0;
}

/* rdma_cm connects only RC and UD, so -R for a whole plan is -z for its other transports. */
static bool needs_only_control_over_cm(const struct expansion *expansion,
				       const struct plan_key *key)
{
	if (key->line || strcmp(key->row->name, "rdma_cm") != 0)
		return false;
	for (size_t i = 0; i < expansion->set.count; i++) {
		enum transport transport =
			expansion->set.keys[i]->choices[expansion->picks[i]].transport;

		if (transport != TRANSPORT_RC && transport != TRANSPORT_UD)
			return true;
	}
	return false;
}

static void take_choice(const struct expansion *expansion, struct plan_case *one, size_t index)
{
	const struct plan_key *key = expansion->set.keys[index];
	const struct plan_choice *choice = &key->choices[expansion->picks[index]];
	struct plan *plan = expansion->plan;

	if (key->row == &plan_timeout_key)
		one->limit_ns = choice->number;
	else if (plan_key_is_own(key->row))
		one->repeats = (uint32_t)MAX(choice->number, 1);
	else if (needs_only_control_over_cm(expansion, key))
		one->argv[one->argc++] = "--comm_rdma_cm";
	else if (choice->word)
		one->argv[one->argc++] = choice->word;
	if (key->choice_count > 1 && one->name)
		one->name = plan_format(plan, "%s %s=%s", one->name, key->row->name, choice->text);
}

static int add_case(struct expansion *expansion)
{
	const char *program = test_program_name(expansion->test);
	const struct key_set *set = &expansion->set;
	struct plan *plan = expansion->plan;
	struct plan_case *one = plan_allocate(plan, 1, sizeof(*one));
	char **argv = plan_allocate(plan, set->count + 4, sizeof(*argv));

	if (!one || !argv)
		return -1;
	*one = (struct plan_case){ .section = expansion->section,
				   .name = expansion->section->name,
				   .test = expansion->test,
				   .argv = argv,
				   .repeats = 1 };
	if (expansion->several_tests)
		one->name = plan_format(plan, "%s %s", one->name, program + strlen("ib_"));
	argv[one->argc++] = (char *)program;
	for (size_t i = 0; i < set->count; i++)
		take_choice(expansion, one, i);
	if (plan->loopback)
		argv[one->argc++] = "--loopback";
	if (plan->host)
		argv[one->argc++] = (char *)plan->host;
	if (!one->name || check_case(expansion, one))
		return -1;
	*expansion->end = one;
	expansion->end = &one->next;
	plan->case_count++;
	plan->run_count += one->repeats;
	plan->rounds = MAX(plan->rounds, one->repeats);
	return 0;
}

/* The last key changes fastest. False once every combination has had its turn. */
static bool pick_next(struct expansion *expansion)
{
	for (size_t i = expansion->set.count; i--;) {
		if (++expansion->picks[i] < expansion->set.keys[i]->choice_count)
			return true;
		expansion->picks[i] = 0;
	}
	return false;
}

static int expand_test(struct expansion *expansion, const struct key_set *globals)
{
	struct plan *plan = expansion->plan;
	double count = 1;

	expansion->set.count = 0;
	memset(expansion->picks, 0, sizeof(expansion->picks));
	for (size_t i = 0; i < globals->count; i++)
		take_if_it_applies(expansion, globals->keys[i]);
	take_section(expansion, expansion->section);
	take_section(expansion, &plan->overrides);

	for (size_t i = 0; i < expansion->set.count; i++)
		count *= (double)expansion->set.keys[i]->choice_count;
	plan_point_at(plan, expansion->section->line);
	if ((double)plan->case_count + count > MAX_CASES)
		return fail(STATUS_USAGE, "with this section the plan has more than %d cases",
			    MAX_CASES);
	do {
		if (add_case(expansion))
			return -1;
	} while (pick_next(expansion));
	return 0;
}

static int expand_section(struct expansion *expansion, struct key_set *globals)
{
	struct plan_key **inherited = slot_of(globals, &plan_test_key);
	const struct plan_key *tests = inherited ? *inherited : nullptr;
	uint64_t done = 0;

	for (const struct plan_key *key = expansion->section->keys; key; key = key->next)
		if (key->row == &plan_test_key)
			tests = key;
	plan_point_at(expansion->plan, expansion->section->line);
	if (!tests)
		return fail(STATUS_USAGE, "[%s] needs a line such as test = write_bw",
			    expansion->section->name);
	expansion->several_tests = tests->choice_count > 1 || !powerof2(tests->choices[0].number);
	for (size_t i = 0; i < tests->choice_count; i++) {
		for (enum test test = TEST_WRITE_BW; test <= TEST_ATOMIC_LAT; test++) {
			if (!(tests->choices[i].number & ~done & TEST_BIT(test)))
				continue;
			done |= TEST_BIT(test);
			expansion->test = test;
			if (expand_test(expansion, globals))
				return -1;
		}
	}
	return 0;
}

/* A limit that holds for no case would pass them all. */
static void refuse_idle_keys(const struct plan *plan, const struct plan_section *section)
{
	for (const struct plan_key *key = section->keys; key; key = key->next) {
		if (key->applies)
			continue;
		plan_point_at(plan, key->line);
		fail(STATUS_USAGE, "%s applies to none of the tests that it is set for",
		     key->row->name);
	}
}

static int compare_cases(const void *first, const void *second)
{
	const struct plan_case *a = *(void *const *)first, *b = *(void *const *)second;
	int by_name = strcmp(a->name, b->name);

	return by_name ? by_name : (int)a->section->line - (int)b->section->line;
}

/* Results are matched by name. */
static int refuse_twins(struct plan *plan)
{
	void **sorted = plan_allocate(plan, plan->case_count, sizeof(*sorted));
	size_t count = 0;

	if (!sorted)
		return -1;
	for (struct plan_case *one = plan->cases; one; one = one->next)
		sorted[count++] = one;
	qsort(sorted, count, sizeof(*sorted), compare_cases);
	for (size_t i = 1; i < count; i++) {
		const struct plan_case *earlier = sorted[i - 1], *later = sorted[i];

		if (strcmp(earlier->name, later->name) != 0)
			continue;
		plan_point_at(plan, later->section->line);
		if (earlier->section == later->section)
			return fail(STATUS_USAGE, "a list has a value twice, so two cases are '%s'",
				    later->name);
		return fail(STATUS_USAGE, "the section on line %u also has a case named '%s'",
			    earlier->section->line, later->name);
	}
	return 0;
}

static void check_as_a_whole(struct plan *plan)
{
	plan_point_at(plan, 0);
	if (!plan->case_count) {
		fail(STATUS_USAGE, "%s has no case: it needs a section other than [global]",
		     plan->path);
		return;
	}
	refuse_idle_keys(plan, &plan->overrides);
	for (const struct plan_section *section = plan->sections; section; section = section->next)
		refuse_idle_keys(plan, section);
	refuse_twins(plan);
}

int plan_expand(struct plan *plan)
{
	struct expansion expansion = { .plan = plan, .end = &plan->cases };
	struct key_set globals = {};

	for (const struct plan_section *section = plan->sections; section;
	     section = section->next) {
		expansion.section = section;
		if (strcasecmp(section->name, "global") != 0)
			expand_section(&expansion, &globals);
		else
			for (struct plan_key *key = section->keys; key; key = key->next)
				put_key(plan, &globals, key);
	}
	if (!failure_status())
		check_as_a_whole(plan);
	plan_point_at(plan, 0);
	return failure_status() ? -1 : 0;
}
