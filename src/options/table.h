#pragma once

#include "options/tool.h"
#include "options/values.h"

/*
 * The table is made of groups, one file each. A group has its rows, and the function that derives
 * what depends on them and says which combinations cannot be.
 */

enum rate_unit {
	RATE_IN_MIB,
	RATE_IN_GBITS,
	RATE_IN_MESSAGES
};

enum verdict {
	VERDICT_NONE,
	VERDICT_REFUSE,
	VERDICT_DROP
};

/* A config being resolved, with the values that only serve to derive others. */
struct draft {
	struct config config;
	bool endless;
	uint32_t mtu_bytes;
	double rate;
	enum rate_unit rate_unit;
	struct rate_threshold least_bandwidth, least_rate;
	struct raw_end {
		struct ip_address ip;
		uint16_t port;
	} raw_client, raw_server, raw_local, raw_remote;

	enum verdict verdict;
	size_t culprit;
	const char *reason;
};

#define CONFIG(member) OPTION_FIELD(struct draft, config.member)
#define DRAFT(member) OPTION_FIELD(struct draft, member)
#define FLAG(member) .type = &value_flag, CONFIG(member)
#define INTEGER(member, low, high)                                                                 \
	.type = &value_integer, CONFIG(member), .min = (low), .max = (high)
#define SECONDS(member, low_ns)                                                                    \
	.argument = "TIME", .type = &value_time, CONFIG(member), .min = (low_ns), .max = 2e18,     \
	.unit_ns = NS_PER_S
#define CHOICES(...)                                                                               \
	.type = &value_choice, .choices = (const struct choice[])                                  \
	{                                                                                          \
		__VA_ARGS__, { 0 }                                                                 \
	}

struct option_group {
	const char *title;
	const struct option_row *rows;
	size_t row_count;
	void (*resolve)(struct draft *draft); /* sees what the groups before it have derived */
};

extern const struct option_group workload_options, control_options, device_options, queue_options,
	pacing_options, memory_options, placement_options, serving_options, output_options,
	trace_options, limit_options, raw_options, unsupported_options;

/* In the order of the help, and of resolving. nullptr ends it. */
extern const struct option_group *const option_groups[];

/* Rows are numbered through all the groups. */
size_t option_count(void);
const struct option_row *option_at(size_t index);
size_t option_index(const char *exact_name);

/* The text that decides the option, typed here or offered; nullptr if there is none. */
const char *option_in_force(const struct config *config, size_t index);
bool config_has(const struct config *config, const char *exact_name);

/* Whether the two texts, which must be valid, mean the same. */
bool option_values_match(const struct option_row *row, const char *first, const char *second);

/*
 * For a group's resolve(). Each does nothing unless the option is in force and `condition` holds.
 * The reason completes a sentence that starts with the option's name.
 */
void refuse_if(struct draft *draft, const char *name, bool condition, const char *reason);

/* Refuses too, but a server's own option gives way to its client's workload. */
void yield_if(struct draft *draft, const char *name, bool condition, const char *reason);

/* Goes on as if the option had not been given, with a warning. */
void drop_if(struct draft *draft, const char *name, bool condition, const char *reason);
void warn_if(struct draft *draft, const char *name, bool condition, const char *reason);

/* Refuses if the option is missing and `condition` holds. */
void require(struct draft *draft, const char *name, bool condition, const char *reason);

/* Resolves config->given, and control.host, into all the rest. Prints no warning. */
int config_resolve(struct config *config, enum test test);
void config_warn(const struct config *config);

/* What the queues of a run take, roughly. */
uint64_t config_queue_bytes(const struct config *config);

/* Whether config_offer() has room for everything. */
bool config_offer_fits(const struct config *config);

/* The row's value in this config, as one would type it. False if it has none. */
bool option_format(const struct config *config, size_t index, char text[VALUE_BYTES]);
