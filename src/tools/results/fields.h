#pragma once

#include <json.h>
#include <math.h>

/* Reading JSON that anyone may have written: what has the wrong type counts as absent. */

static inline struct json_object *field(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static inline bool is_object(struct json_object *value)
{
	return json_object_is_type(value, json_type_object);
}

static inline bool is_array(struct json_object *value)
{
	return json_object_is_type(value, json_type_array);
}

/* NAN unless it is a number from 0 to a bound that keeps sums and casts safe. */
static inline double number_of(struct json_object *value)
{
	if (!json_object_is_type(value, json_type_double) &&
	    !json_object_is_type(value, json_type_int))
		return NAN;

	double number = json_object_get_double(value);

	return number == 0 || (number > 1e-12 && number < 1e18) ? number : NAN;
}

/* A string, a number or a boolean, as text; else "". */
static inline const char *text_of(struct json_object *value)
{
	return value && !is_object(value) && !is_array(value) ? json_object_get_string(value) : "";
}

static inline double field_number(struct json_object *object, const char *key)
{
	return number_of(field(object, key));
}

static inline const char *field_text(struct json_object *object, const char *key)
{
	return text_of(field(object, key));
}

static inline bool field_is_true(struct json_object *object, const char *key)
{
	struct json_object *value = field(object, key);

	return json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value);
}

static inline size_t length_of(struct json_object *array)
{
	return is_array(array) ? json_object_array_length(array) : 0;
}

static inline struct json_object *element(struct json_object *array, size_t index)
{
	return index < length_of(array) ? json_object_array_get_idx(array, index) : nullptr;
}
