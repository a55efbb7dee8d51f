#include "handshake/version_field.h"

#include "base/version.h"

#include <ctype.h>
#include <string.h>

/* Stock reads no further than the NUL at byte 4, and sends only zeros after it. */
#define MARKER "rdmaperf"
#define MARKER_AT 5
#define MARKER_BYTES (sizeof(MARKER) - 1)
#define REVISION_AT (MARKER_AT + MARKER_BYTES)

/* The newest release without the parameter block. */
#define LEVEL_WITHOUT_BLOCK 627

struct version_field version_field_ours(const struct control_config *control)
{
	static const uint8_t newest[VERSION_FIELD_BYTES] = STOCK_LEVEL;
	struct version_field field;

	version_field_parse(&field, newest);
	field.native_revision = NATIVE_REVISION;
	/* The block's length depends on stock's build, and a TCP client would have to guess it. */
	if (control->host && !control->over_rdma_cm)
		field.level = LEVEL_WITHOUT_BLOCK;
	return field;
}

void version_field_encode(uint8_t data[VERSION_FIELD_BYTES], const struct version_field *field)
{
	memset(data, 0, VERSION_FIELD_BYTES);
	data[0] = (uint8_t)('0' + field->level / 100);
	data[1] = '.';
	data[2] = (uint8_t)('0' + field->level / 10 % 10);
	data[3] = (uint8_t)('0' + field->level % 10);
	memcpy(data + MARKER_AT, MARKER, MARKER_BYTES);
	data[REVISION_AT] = (uint8_t)field->native_revision;
}

bool version_field_parse(struct version_field *field, const uint8_t data[VERSION_FIELD_BYTES])
{
	size_t at = 0;

	*field = (struct version_field){};
	for (; at < 2 && isdigit(data[at]); at++)
		field->level = 10 * field->level + 100 * (uint32_t)(data[at] - '0');
	if (!at || data[at++] != '.' || !isdigit(data[at]))
		return false;
	/* Stock compares versions as decimal fractions: "6.3" is above "6.28". */
	for (uint32_t weight = 10; at < VERSION_FIELD_BYTES - 1 && isdigit(data[at]); weight /= 10)
		field->level += weight * (uint32_t)(data[at++] - '0');
	if (!memcmp(data + MARKER_AT, MARKER, MARKER_BYTES))
		field->native_revision = data[REVISION_AT];
	return !data[at];
}
