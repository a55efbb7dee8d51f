#include "tools/results/fields.h"

#include <stdlib.h>
#include <string.h>

static bool is_word(const struct json_value *value, const char *word)
{
	return value && value->kind == JSON_WORD && !strcmp(value->text, word);
}

const struct json_value *field(const struct json_value *object, const char *key)
{
	for (size_t i = 0; is_object(object) && i < object->count; i++) {
		const struct json_value *member = &object->items[i];

		if (*member->key == *key && !strcmp(member->key, key))
			return is_word(member, "null") ? NULL : member;
	}
	return NULL;
}

const struct json_value *element(const struct json_value *array, size_t index)
{
	return index < length_of(array) ? &array->items[index] : NULL;
}

size_t length_of(const struct json_value *array)
{
	return is_array(array) ? array->count : 0;
}

const char *text_of(const struct json_value *value)
{
	return value && !is_object(value) && !is_array(value) ? value->text : "";
}

double number_of(const struct json_value *value)
{
	if (!value || value->kind != JSON_WORD)
		return NAN;

	char *end;
	double number = strtod(value->text, &end);

	return !*end && (number == 0 || (number > 1e-12 && number < 1e18)) ? number : NAN;
}

const char *field_text(const struct json_value *object, const char *key)
{
	return text_of(field(object, key));
}

double field_number(const struct json_value *object, const char *key)
{
	return number_of(field(object, key));
}

bool field_is_true(const struct json_value *object, const char *key)
{
	return is_word(field(object, key), "true");
}
