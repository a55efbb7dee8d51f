#pragma once

#include "tools/results/json_reader.h"

#include <math.h>

/* Reading JSON that anyone may have written: null, and what has the wrong type, count as absent. */

/* These give NULL, "" or 0 for what is absent, and all take NULL. */
const struct json_value *field(const struct json_value *object, const char *key);
const struct json_value *element(const struct json_value *array, size_t index);
size_t length_of(const struct json_value *array);
const char *text_of(const struct json_value *value); /* of a number too */

/* NAN unless it is a number from 0 to a bound that keeps sums and casts safe. */
double number_of(const struct json_value *value);

const char *field_text(const struct json_value *object, const char *key);
double field_number(const struct json_value *object, const char *key);
bool field_is_true(const struct json_value *object, const char *key);

static inline bool is_object(const struct json_value *value)
{
	return value && value->kind == JSON_OBJECT;
}

static inline bool is_array(const struct json_value *value)
{
	return value && value->kind == JSON_ARRAY;
}
