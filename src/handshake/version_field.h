#pragma once

#include "options/config.h"

/* The first message in each direction, on both protocols. */

#define VERSION_FIELD_BYTES 16

/* Raised only for a change that an older rdmaperf could not skip. */
#define NATIVE_REVISION 2

struct version_field {
	uint32_t level;		  /* stock's version in hundredths: 606 for "6.06" */
	uint32_t native_revision; /* 0 from stock */
};

/* What this side announces. */
struct version_field version_field_ours(const struct control_config *control);

void version_field_encode(uint8_t data[VERSION_FIELD_BYTES], const struct version_field *field);

/* Whether the data is one. */
bool version_field_parse(struct version_field *field, const uint8_t data[VERSION_FIELD_BYTES]);
