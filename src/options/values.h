#pragma once

#include "options/option.h"

/* Turning an option's text into its field. */

/* Parses into `base` + row->at, or fails with the option and what it takes. */
int value_store(const struct option_row *row, const char *text, void *base);

void value_describe(const struct option_row *row, char text[VALUE_BYTES]);

/* Copies `length` bytes less the white space around them. False if too long or not plain text. */
bool value_trim(const char *text, size_t length, char trimmed[VALUE_BYTES]);

/* Whether `text` starts `name`, in any letter case and with - for _. */
bool name_starts_with(const char *name, const char *text, size_t length);
bool name_equals(const char *name, const char *text);

/* Each of these takes the whole of `text`. */
bool read_integer(const char *text, double min, double max, int64_t *value);
bool read_size(const char *text, double min, double max, int64_t *bytes);
bool read_time(const char *text, uint64_t unit_ns, double *ns);
bool read_percentile(const char *text, double *percent); /* 99.9, p99.9 or 99.9% */

/* Reads a number that is not negative. Returns its suffix, or nullptr. */
const char *read_decimal(const char *text, double *value);

/* Calls `take` with each trimmed item. False as soon as one is empty or not taken. */
bool read_list(const char *text, char separator, bool (*take)(char *item, void *field),
	       void *field);

#define MAX_MESSAGE_BYTES INT32_MAX

/* A limit as text, for the words that say what an option takes. */
#define NUMBER(macro) NUMBER_TEXT(macro)
#define NUMBER_TEXT(number) #number

struct rate_threshold {
	double number;
	enum {
		THRESHOLD_AS_REPORTED,
		THRESHOLD_STRAY_LETTER, /* as reported too: stock reads 100M as 100 */
		THRESHOLD_GBITS,
		THRESHOLD_MIB,
		THRESHOLD_PERCENT,
	} unit;
};

struct ip_address {
	int family; /* 0 when not given */
	uint8_t bytes[16];
};

extern const struct value_type value_sizes;	      /* struct workload */
extern const struct value_type value_devices;	      /* struct device_config */
extern const struct value_type value_flow_labels;     /* struct path_config */
extern const struct value_type value_cpus;	      /* cpu_set_t */
extern const struct value_type value_percentiles;     /* struct output_config */
extern const struct value_type value_per_second;      /* double */
extern const struct value_type value_bandwidth_limit; /* struct rate_threshold */
extern const struct value_type value_rate_limit;      /* struct rate_threshold */
extern const struct value_type value_latency_limits;  /* struct limit_config */
extern const struct value_type value_loss_limit;      /* struct limit_config */
extern const struct value_type value_mac;	      /* struct raw_address */
extern const struct value_type value_ip;	      /* struct ip_address */
extern const struct value_type value_ip_text;	      /* const char * */
extern const struct value_type value_gid;	      /* uint8_t[16] */

/* In any letter case. nullptr ends the names. */
bool text_is_one_of(const char *text, const char *const *names);
