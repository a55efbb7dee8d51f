#include "handshake/stock/format.h"
#include "handshake/wire.h"

#include <ctype.h>
#include <string.h>

size_t record_bytes(enum record_form form)
{
	static const size_t bytes[] = {
		[RECORD_TEXT] = 59,
		[RECORD_TEXT_WITH_GID] = 108,
		[RECORD_BINARY] = 56,
		[RECORD_BINARY_LONG] = 64,
	};

	return bytes[form];
}

static void wire_character(struct wire *wire, char expected)
{
	char found = expected;

	wire_bytes(wire, &found, 1);
	wire->bad |= found != expected;
}

static uint64_t wire_hex(struct wire *wire, uint64_t value, int digits, char separator)
{
	static const char alphabet[16] = { '0', '1', '2', '3', '4', '5', '6', '7',
					   '8', '9', 'a', 'b', 'c', 'd', 'e', 'f' };
	uint64_t result = 0;

	while (digits--) {
		unsigned char digit = (unsigned char)alphabet[value >> 4 * digits & 15];
		const char *found;

		wire_bytes(wire, &digit, 1);
		found = memchr(alphabet, tolower(digit), sizeof(alphabet));
		wire->bad |= !found;
		result = result << 4 | (found ? (uint64_t)(found - alphabet) : 0);
	}
	wire_character(wire, separator);
	return result;
}

static void wire_text_record(struct wire *wire, struct record *record, bool with_gid)
{
	record->lid = (uint32_t)wire_hex(wire, record->lid, 4, ':');
	record->outstanding_reads = (uint32_t)wire_hex(wire, record->outstanding_reads, 4, ':');
	record->qpn = (uint32_t)wire_hex(wire, record->qpn, 6, ':');
	record->psn = (uint32_t)wire_hex(wire, record->psn, 6, ':');
	record->rkey = (uint32_t)wire_hex(wire, record->rkey, 8, ':');
	record->address = wire_hex(wire, record->address, 16, ':');
	for (size_t i = 0; with_gid && i < sizeof(record->gid); i++)
		record->gid[i] = (uint8_t)wire_hex(wire, record->gid[i], 2, ':');
	record->srqn = (uint32_t)wire_hex(wire, record->srqn, 8, with_gid ? ':' : '\0');
	if (with_gid)
		wire_character(wire, '\0');
}

static void wire_binary_record(struct wire *wire, struct record *record, bool is_long)
{
	wire_u32_within(wire, &record->lid, 0, UINT16_MAX);
	wire_u32_within(wire, &record->outstanding_reads, 0, UINT16_MAX);
	wire_u32(wire, &record->qpn);
	wire_u32(wire, &record->psn);
	wire_u32(wire, &record->rkey);
	wire_padding(wire, 4);
	wire_u64(wire, &record->address);
	wire_padding(wire, is_long ? 8 : 0);
	wire_bytes(wire, record->gid, sizeof(record->gid));
	wire_u32(wire, &record->srqn);
	wire_u32(wire, &record->gid_index);
}

static void wire_record(struct wire *wire, enum record_form form, struct record *record)
{
	if (form == RECORD_TEXT || form == RECORD_TEXT_WITH_GID)
		wire_text_record(wire, record, form == RECORD_TEXT_WITH_GID);
	else
		wire_binary_record(wire, record, form == RECORD_BINARY_LONG);
}

void record_encode(uint8_t data[RECORD_MAX_BYTES], enum record_form form,
		   const struct record *record)
{
	struct wire wire = wire_writer(data, record_bytes(form));
	struct record copy = *record;

	wire_record(&wire, form, &copy);
}

bool record_parse(struct record *record, enum record_form form, const uint8_t *data)
{
	struct wire wire = wire_reader(data, record_bytes(form));

	*record = (struct record){};
	wire_record(&wire, form, record);
	return !wire.bad;
}
